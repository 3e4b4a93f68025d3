"""How these vectors were made: `PYTHONPATH=tests python tests/vectors/former-keys/generate.py NEW`.

The committed vectors are never made again: they stand for files that users already hold.
"""

import json
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import harness
from harness.trust import signing
from support import ROOT, enter_run, fixture_rows, make_workspace, write_jsonl

sys.path.append(str(ROOT / "tests" / "site"))
import site_rig as rig

VERSION_1 = runpy.run_path(str(ROOT / "tests" / "vectors" / "generate.py"))
edited, payload = VERSION_1["edited"], VERSION_1["payload"]


class Vectors:
    def __init__(self, out):
        self.out, self.index = out, []

    def add(self, name, content, step=None, *, role=None, key="signing.pub", on_trust=False):
        name = f"{'bad' if step else 'good'}-{name}.json"
        if isinstance(content, tuple):
            workspace, attestation = content
            with workspace.ledger() as ledger:
                attachment = ledger.attachment(ledger.read().attestations[attestation.id])
            (self.out / name).write_bytes(attachment.attestation)
            (self.out / f"{name}.tlog-proof").write_bytes(attachment.proof)
        else:
            (self.out / name).write_text(json.dumps(content))
        self.again(name, step, role=role, key=key, on_trust=on_trust)
        return json.loads((self.out / name).read_bytes())

    def again(self, name, step=None, *, role=None, key, on_trust=False):
        outcome = {"step": step} if step else {"step": None, "role": role, "on_trust": on_trust}
        self.index.append({"file": name, "key": key, "valid": not step, **outcome})


def party(scratch, name):
    workspace = harness.Workspace(scratch / name)
    harness.init(name, locked=False, workspace=workspace)
    return workspace


def run(workspace, **options):
    return workspace, enter_run(workspace, rig.counts(3), **options)


def public(workspace, org):
    fixtures = write_jsonl(workspace.path / "public.jsonl", fixture_rows(start=9000))
    return workspace, rig.enter_public(workspace, org, "verdict", rig.passes_every(9), fixtures=fixtures)


def as_co_custodian(workspace, partner):
    return harness.Workspace(workspace.path, keys=partner.keys)


def main(out, scratch):
    vectors = Vectors(out)
    add = vectors.add
    ws, partner, accomplice = (
        make_workspace(scratch / "ws"),
        party(scratch, "Partner"),
        party(scratch, "Thief"),
    )
    first = shutil.copy(ws.public_key, out / "first.pub")
    old = ws.keyring().sets[0]
    harness.seal(write_jsonl(scratch / "lent.jsonl", fixture_rows(start=500)), name="lent", workspace=ws)
    harness.share(partner.card, holdout="main", workspace=ws)
    pilot = rig.make_pilot(ws, scratch / "pilot", "Pilot", "lent")
    before = add("before-rotation", run(ws), role="former key")
    add("public-before-rotation", public(ws, "Acme"), role="former key")
    add("co-custodian-before-rotation", run(as_co_custodian(ws, partner)), role="co-custodian")
    stolen = harness.Workspace(shutil.copytree(ws.path, scratch / "stolen"))

    harness.rotate(workspace=ws)
    new = ws.keyring().sets[1]
    shutil.copy(ws.public_key, out / "signing.pub")
    (out / "bare.pub").write_bytes(signing.to_pem(new.party.signing_key))
    (out / "version-1.pub").write_bytes(signing.to_pem(new.party.signing_key) + first.read_bytes())
    (out / "joined.pub").write_bytes(first.read_bytes() + ws.public_key.read_bytes())
    after = add("after-rotation", run(ws), role="current key")
    add("co-custodian-after-rotation", run(as_co_custodian(ws, partner)), role="co-custodian")
    lent = add("pilot-after-rotation", run(pilot, holdout="lent", org="Pilot"), role="pilot")
    harness.rotate(workspace=ws)
    add("after-second-rotation", run(ws), role="later key")

    rotations = {"predicate.rotations": payload(after)["predicate"]["rotations"]}
    add("former-key-new-result", run(stolen, image="thief:1"), 4)
    add("former-key-public-result", public(stolen, "Thief"), 4)
    add("former-key-other-image", edited(before, {"subject.0.digest.sha256": "0" * 64}, old), 4)
    add("former-key-with-the-true-rotation", edited(before, rotations, old), 4)
    add("former-key-under-the-new-manifest", edited(after, {"predicate.rotations": []}, old), 4)
    thief_pilot = rig.make_pilot(stolen, scratch / "thief-pilot", "Thief's pilot", "lent")
    add("former-key-names-a-pilot", run(thief_pilot, holdout="lent", org="Thief's pilot"), 3)
    harness.share(accomplice.card, holdout="main", workspace=stolen)
    add("former-key-names-a-co-custodian", run(as_co_custodian(stolen, accomplice)), 3)
    harness.rotate(workspace=stolen)
    add("former-key-rotates", run(stolen), 3)
    add("former-key-rotates-public", public(stolen, "Thief"), 4)

    again = vectors.again
    again("good-before-rotation.json", role="current key", key="first.pub")
    again("good-after-rotation.json", role="later key", key="first.pub")
    again("bad-former-key-with-the-true-rotation.json", 4, key="first.pub")
    again("good-after-rotation.json", role="current key", key="bare.pub")
    again("bad-former-key-with-the-true-rotation.json", 3, key="bare.pub")
    again("good-before-rotation.json", role="former key", key="version-1.pub", on_trust=True)
    again("good-pilot-after-rotation.json", role="pilot", key="version-1.pub", on_trust=True)
    again("good-after-rotation.json", role="current key", key="version-1.pub")
    again("bad-former-key-rotates-public.json", 4, key="version-1.pub")
    again("good-before-rotation.json", role="former key", key="joined.pub")
    again("bad-former-key-new-result.json", 4, key="joined.pub")

    def by_pilot(changes, bundle=lent):
        changes = {f"predicate.{path}": value for path, value in changes.items()}
        return edited(bundle, changes, pilot.keyring().sets[0])

    add("pilot-run-4-of-4", by_pilot({"run": 4}), role="pilot")
    add("pilot-run-9-of-9", by_pilot({"run": 9, "runs_allowed": 9}), 7)
    add("pilot-run-5-of-5", by_pilot({"run": 5, "runs_allowed": 5}), 7)
    add("pilot-run-1-of-5", by_pilot({"runs_allowed": 5}), 7)
    add("deadline-left-out", by_pilot({"disclosure.deadline_s": None}), 7)
    add("deadline-changed", by_pilot({"disclosure.deadline_s": 16000.0}), 7)
    add("process-list-waived", by_pilot({"sandbox.process_list_waived": True}), role="pilot")
    harness.reseal(write_jsonl(scratch / "more.jsonl", fixture_rows(start=700)), name="lent", workspace=ws)
    harness.agree("Pilot", holdout="lent", self_run=pilot.card, out=scratch / "renewal", workspace=ws)
    harness.accept(scratch / "renewal", key=ws.public_key, workspace=pilot)
    renewed = add("pilot-renewed-on-a-later-edition", run(pilot, holdout="lent", org="Pilot"), role="pilot")
    add("pilot-renewed-run-5-of-5", by_pilot({"run": 5, "runs_allowed": 5}, renewed), 7)
    (out / "vectors.json").write_text(json.dumps({"version": 1, "vectors": vectors.index}, indent=1) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        main(target, Path(folder))
