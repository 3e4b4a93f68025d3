"""How these vectors were made: `PYTHONPATH=tests python generate.py NEW_FOLDER`."""

import json
import os
import shutil
import sys
import tempfile
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

import harness
from support import make_workspace
from support.releases import make_pilot

out, work = Path(sys.argv[1]).resolve(), Path(tempfile.mkdtemp())
out.mkdir(exist_ok=True)
os.environ["XDG_STATE_HOME"] = str(work / "state")

ws = make_workspace(work / "custodian")
pilot, rival = (make_pilot(ws, work / name, name) for name in ("Pilot", "Rival"))
holdout = harness.publish(work / "site", workspace=ws).history.holdout("main")
grants = [holdout.account(name).agreement.bundle.to_bytes() for name in ("Pilot", "Rival")]
shutil.copy(ws.public_key, out / "signing.pub")


def branch(head, signer):
    checkpoint = head.sign(signer.keyring().sets[0].log_key).decode()
    return {"checkpoint": checkpoint, "root": b64encode(head.root).decode(), "proof": []}


vectors = []
for name, owner, signer in [
    ("a-pilot-forks-its-own-ledger", pilot, pilot),
    ("a-pilot-signs-for-the-custodian", ws, pilot),
    ("a-pilot-signs-for-another-pilot", pilot, rival),
    ("the-custodian-signs-for-a-pilot", pilot, ws),
]:
    true = harness.publish(owner.path / "site", workspace=owner).checkpoint
    evidence = {
        "format": "holdout-harness/fork",
        "version": 1,
        "size": true.size,
        "branches": [branch(true, owner), branch(replace(true, root=bytes(32)), signer)],
        "vouchers": list(map(json.loads, [ws.card.read_bytes(), *grants])),
        "rotations": [],
    }
    cause = None if owner is signer else "never could sign for that ledger"
    file = f"{'bad' if cause else 'good'}-{name}.json"
    (out / file).write_text(json.dumps(evidence, indent=1) + "\n")
    vectors.append({"file": file, "valid": not cause, "step": None, "cause": cause})

(out / "vectors.json").write_text(json.dumps({"version": 1, "vectors": vectors}, indent=1) + "\n")
shutil.rmtree(work)
