"""A workspace with a marked holdout, evaluated through a tap on the real engine."""

import base64
import json
import os
import re
import secrets
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path

from docker.errors import APIError

import harness
from harness.sandbox import cleanup, hardening
from support import fixture_rows, make_workspace
from support.own_engine import KIND

LIMITS = {"memory_mb": 128, "cpus": 1.5, "processes": 24, "tmp_mb": 16, "shm_mb": 16}
if KIND == "gvisor":  # Its own kernel counts against both limits.
    LIMITS |= {"memory_mb": 256, "processes": 256}
REMOVAL, CREATION, SHUTDOWN = rb"^DELETE \S*/containers/", rb"/containers/create", rb'"method":"shutdown"'
REQUEST = rb'"method":"verify"'
REHEARSED = 3


def hostname_patch(name):
    """Code for `Rig.start` that picks one of the image's personas."""
    return (
        "from harness.sandbox import hardening; real = hardening.measures\n"
        f"hardening.measures = lambda *args: real(*args) | {{'persona': {{'Hostname': {name!r}}}}}"
    )


def wait_until(condition, patience=90):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)


class Rig:
    def __init__(self, folder, engine, image, tap, monkeypatch):
        self.folder, self.engine, self.image, self.tap, self.patch = folder, engine, image, tap, monkeypatch
        self.began = time.time() - 1
        # Made afresh, so that no image, source file or other test holds either.
        self.token = "m" + secrets.token_hex(8)
        self.arabic = "".join(secrets.choice("بتثجحخدذرزسشصضطظعغفقكلمنهوي") for _ in range(12))
        self.marked = self.token.encode()
        self.processes, self._outs = [], 0
        (folder / "temp").mkdir()
        monkeypatch.setenv("DOCKER_HOST", f"unix://{tap.path}")
        monkeypatch.setenv("TMPDIR", str(folder / "temp"))
        monkeypatch.setattr("tempfile.tempdir", str(folder / "temp"))
        # As if on a machine of its own, so that no other test's sweep does this harness's clearing up.
        self.machine = f"rig-{secrets.token_hex(6)}"
        monkeypatch.setattr(cleanup, "_machine", lambda: self.machine)

    def seal(self, *orders, rows=None, at=None, limits=None, **terms):
        """Mark every fixture, and give the first few, which are expected to fail, one of `orders` each."""
        rows = rows or fixture_rows(30, 30)
        for row, order in zip(rows, [*orders, *[""] * len(rows)], strict=False):
            row["answer"] = f"{self.token} {self.arabic} #{row['id']} {row['answer']} {order}"
        return self._seal(rows, at, limits, **terms)

    def seal_judged(self, *, candidate=(), judge=()):
        """The same for a judged holdout, with the image in both roles. Only the judge's text says "secret"."""
        mark = f"{self.token} {self.arabic}"
        rows = [
            {
                "question": f"{mark} {row['answer']} {asked}",
                "reference": f"{mark} secret {row['id']} {told}",
                "type": "T1",
            }
            for row, asked, told in zip_longest(fixture_rows(15, 15), candidate, judge, fillvalue="")
        ]
        # It stands for a judge that behaves until it has passed its trial.
        self.patch.setattr("harness.evaluation.for_sealing.DockerForSealing.try_judge", lambda *_: None)
        return self._seal(rows, None, None, judge=self.image)

    def _seal(self, rows, at, limits, **terms):
        self.rows = rows
        self.workspace = make_workspace(
            at or self.folder / "workspace", rows, limits=LIMITS | (limits or {}), **terms
        )
        self.tap.on(self.marked, self._require_charge)
        return self

    def switch_off(self, *names, instead=None):
        real = hardening.measures

        def weakened(image, profile):
            kept = real(image, profile)
            for name in names:
                del kept[name]
            return kept | {f"instead of {names}": instead or {}}

        self.patch.setattr(hardening, "measures", weakened)

    def out(self):
        self._outs += 1
        return self.folder / f"result-{self._outs}.json"

    def evaluate(self, image=None, **options):
        """In this process, which is the quicker way. Returns the signed result."""
        options = {"holdout": "main", "org": "Acme", "out": self.out(), "workspace": self.workspace} | options
        return harness.evaluate(image or self.image, **{"again": True} | options).result

    def start(self, *arguments, out=None, org="Acme", prelude="", cwd=None):
        """The command line in a process of its own, after the Python in `prelude`."""
        code = (
            f"from harness.sandbox import cleanup; cleanup._machine = lambda: {self.machine!r}\n"
            f"{prelude}\nfrom harness.cli import main; main()"
        )
        options = ["--holdout", "main", "--org", org, "--out", out or self.out(), *arguments]
        process = subprocess.Popen(
            [sys.executable, "-c", code, "evaluate", self.image, *options],
            cwd=cwd or self.workspace.path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def command(self, *arguments, **options):
        """Like `start`, to the end: the exit status, stdout and stderr."""
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=180)
        return process.returncode, stdout, stderr

    def asked(self):
        """The ids of the holdout fixtures that went through the tap, in order."""
        return [found.decode() for found in re.findall(rb" #(f\d+) ", b"".join(self.tap.sent))]

    def charges(self):
        """The organisation behind each committed charge, read from the file without the harness's help."""
        with closing(
            sqlite3.connect(f"file:{self.workspace.ledger_file}?mode=ro", timeout=60, uri=True)
        ) as db:
            entries = [json.loads(line) for (line,) in db.execute("SELECT line FROM entries")]
        return [entry["terms"]["organisation"] for entry in entries if entry["kind"] == "charge"]

    def statuses(self):
        """Publish and audit the ledger, and give each run's status as an auditor sees it."""
        harness.publish(self.folder / "published", workspace=self.workspace)
        audited = harness.audit(self.folder / "published", key=self.workspace.public_key)
        return [run.status for run in audited.ledger.history.runs.values()]

    def containers(self):
        """The newest first. Podman lists those of one second in no fixed order."""
        created = {}
        for each in self.engine.containers(all=True, filters={"label": cleanup.OWNER}):
            if each["Labels"][cleanup.OWNER].startswith(self.machine):
                created[each["Id"]] = ""
                with suppress(APIError):  # It is being removed.
                    created[each["Id"]] = self.engine.inspect_container(each["Id"])["Created"]
        return sorted(created, key=created.get, reverse=True)

    def turns(self):
        found = cleanup.volumes(self.engine, cleanup.OWNER)
        return [each["Name"] for each in found if each["Labels"][cleanup.OWNER].startswith(self.machine)]

    def routes_in(self, data):
        """The routes by which the marker came to be in `data`, raw or JSON-escaped. "?" is an untagged copy."""
        for payload in re.findall(rb'"payload": ?"([\w+/=]+)"', data):
            data += base64.b64decode(payload)
        escaped = json.dumps(self.arabic)[1:-1].encode()
        forms = (self.marked, self.arabic.encode(), escaped, escaped.replace(b"\\", b"\\\\"))
        routes = set()
        if any(form in data for form in forms):
            routes = {route.decode() for route in re.findall(rb"route-(\w+):" + self.marked, data)} or {"?"}
        if b"status %d" % self.marked[0] in data:
            routes.add("status")
        return routes

    def routes_in_files(self):
        """In the workspace, the results and the temporary folder."""
        return {route for path in _files(self.folder, 0) for route in self.routes_in(_read(path))}

    def routes_in_engine(self):
        root, routes = Path(self.engine.info()["DockerRootDir"]), set()
        for path in _files(root, self.began):
            # Other tests' images pass through here, and may hold any ordinary words.
            routes |= self.routes_in(_read(path)) - {"status"}
        return routes

    def close(self):
        if self.tap.path.is_symlink():
            return
        for process in self.processes:
            process.kill()
            process.communicate()
        for container in self.containers():
            cleanup.remove(self.engine, container)
        for turn in self.turns():
            cleanup.remove_volume(self.engine, turn)
        self.tap.close()
        assert not self.tap.failures

    def _require_charge(self):
        assert self.charges(), "a holdout byte was sent before any charge was on disk"


def _read(path):
    with suppress(OSError):
        return Path(path).read_bytes()
    return b""


def _files(folder, since, depth=0):
    """The files that changed since then, on this folder's own file system."""
    try:
        device, entries = os.stat(folder).st_dev, list(os.scandir(folder))
    except FileNotFoundError:
        return
    for entry in entries:
        with suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            changed = status.st_ctime >= since
            if entry.is_file(follow_symlinks=False) and changed:
                yield entry.path
            # A layer, container or volume from before the test is not one of the test's.
            earlier = not changed and depth == 1 and re.fullmatch(r"[0-9a-f]{64}(-init)?", entry.name)
            if entry.is_dir(follow_symlinks=False) and status.st_dev == device and not earlier:
                yield from _files(entry.path, since, depth + 1)
