"""What a real evaluation has: locked keys and a large archive. Against `docker load`, `run` and `rmi`."""

import gzip
import hashlib
import io
import json
import os
import random
import shutil
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import workload
from timing import BARE_RUN, Failed, measure, measure_harness

import harness
from harness.custody.received_agreement import read_agreement_folder
from harness.sandbox.compression import GZIP
from harness.sandbox.engine import connect
from harness.sandbox.images import archive_content
from harness.trust.bundle import Subject
from harness.trust.statements import Submission, today
from support.images import parts_of

MIB = 1 << 20
PASSPHRASE = "a passphrase for the benchmark"
TAG = "holdout-harness-bench:loaded"


class RealPath:
    """A custodian with locked keys, and an inbox in which each team has sent an archive of its own."""

    def __init__(self, folder, fixtures, archive_mib, teams):
        folder.mkdir()
        self._folder, self._fixtures = folder, fixtures
        source = workload.write_lines(folder / "set.jsonl", workload.fixtures("verdict", fixtures))
        self._requests = workload.write_requests(folder / "requests", fixtures, fixtures)
        (folder / "passphrase").write_text(PASSPHRASE)
        workspace = workload.workspace(folder / "ws", source, passphrase=PASSPHRASE)
        verifier = verifier_image()
        self.archives = []
        for number in range(teams):
            submission = folder / "inbox" / f"team-{number}"
            submission.mkdir(parents=True)
            self.archives.append(submission / "image.tar")
            digest = write_archive(self.archives[-1], *verifier, archive_mib, seed=number)
            sign(submission, digest, f"Team {number}", workspace, folder / f"team-{number}")

    def evaluate(self):
        return self._timed(
            self.archives[0], "--holdout", "main", "--org", workload.ORG, "--out", "result.json"
        )

    def evaluate_inbox(self):
        cost = self._timed(self._folder / "inbox", "--out", "replies")
        if cost.stdout.count(b'"status": "scored"') < len(self.archives):
            raise Failed("Not every submission was scored.")
        return cost

    def bare(self, count):
        """The least that a custodian could do by hand: it checks, unlocks, charges and signs nothing."""
        each = f'docker load -q -i "$archive" && {" ".join(BARE_RUN)} {TAG} < "$0" && docker rmi {TAG}'
        with self._on_equal_terms():
            script = f"for archive; do {each} || exit; done"
            cost = measure("sh", "-c", script, self._requests, *self.archives[:count])
        if cost.stdout.count(b'"verdict"') != count * self._fixtures:
            raise Failed("`docker run` did not answer every request.")
        return cost

    def _timed(self, *arguments):
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch, self._on_equal_terms():
            shutil.copytree(self._folder / "ws", Path(scratch, "ws"))
            # The harness has met neither this copy's ledger nor the images.
            options = "--workspace", "ws", "--passphrase-file", self._folder / "passphrase", "--json"
            state = {"XDG_STATE_HOME": f"{scratch}/state"}
            return measure_harness("evaluate", *arguments, *options, cwd=scratch, env=state)

    @contextmanager
    def _on_equal_terms(self):
        """No contender waits for another's writes, and each must leave the engine's images as it found them."""
        with connect() as engine:
            before = sorted(engine.images(quiet=True))
            os.sync()
            yield
            if sorted(engine.images(quiet=True)) != before:
                raise Failed("An image was left in the engine.")


def verifier_image():
    """The config and the layers of the benchmarks' verifier. The containerd store saves its layers gzipped."""
    with connect() as engine:
        config, layers = parts_of(b"".join(archive_content(engine, workload.image())))
    return config, [gzip.decompress(layer) if layer.startswith(GZIP) else layer for layer in layers]


def write_archive(path, config, layers, mib, *, seed=0, layer_mib=None):
    """The verifier's image, filled up to `mib` with layers of random weights. Returns its config digest."""
    config, block = json.loads(config), random.Random(seed).randbytes(MIB)
    left, names = mib - sum(map(len, layers)) // MIB, []
    with tarfile.open(path, "w", copybufsize=MIB) as tar:

        def add(name, size, stream):
            member = tarfile.TarInfo(name)
            member.size = size
            tar.addfile(member, stream)
            return name

        for layer in layers:
            names.append(add(f"{len(names)}/layer.tar", len(layer), io.BytesIO(layer)))
        while left > 0:
            weights = _Weights(f"weights-{len(names)}", block, min(left, layer_mib or left))
            names.append(add(f"{len(names)}/layer.tar", weights.size, weights))
            config["rootfs"]["diff_ids"].append(f"sha256:{weights.hash.hexdigest()}")
            config["history"].append({"created_by": "COPY weights /"})
            left -= layer_mib or left
        data = json.dumps(config).encode()
        manifest = json.dumps([{"Config": "config.json", "RepoTags": [TAG], "Layers": names}]).encode()
        for name, content in ("config.json", data), ("manifest.json", manifest):
            add(name, len(content), io.BytesIO(content))
    return hashlib.sha256(data).hexdigest()


class _Weights:
    """A layer with one large file, made as it is read."""

    def __init__(self, name, block, mib):
        member = tarfile.TarInfo(name)
        member.size = mib * MIB
        parts = [member.tobuf(), *[block] * mib, bytes(1024)]
        self.size, self.hash = sum(map(len, parts)), hashlib.sha256()
        self._parts, self._pending = iter(parts), b""

    def read(self, size):
        while len(self._pending) < size:
            self._pending += next(self._parts)
        data, self._pending = self._pending[:size], self._pending[size:]
        self.hash.update(data)
        return data


def sign(folder, digest, org, custodian, home):
    """A team's agreement and its signed submission. `submit` would take minutes to check eight large images."""
    team = harness.Workspace(home)
    card = harness.init(org, locked=False, workspace=team).card
    harness.agree(org, holdout="main", card=card, out=home / "agreement", workspace=custodian)
    agreed = read_agreement_folder(home / "agreement").agreement
    terms = {
        name: getattr(agreed.predicate, name) for name in ("holdout", "lineage", "organisation", "terms")
    }
    asked = Submission(
        **terms, agreement=agreed.bundle.id, level="standard", date=today(), nonce=os.urandom(16).hex()
    )
    signed = team.keyring().sets[0].sign(Subject.of("Checker", digest), asked)
    (folder / "submission.json").write_bytes(signed.to_bytes())
