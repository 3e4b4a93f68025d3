"""How these vectors were made: `PYTHONPATH=tests python tests/vectors/models/generate.py NEW_FOLDER`.

It needs Docker. The committed vectors are never made again: they stand for files that users already hold.
"""

import datetime
import json
import runpy
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import harness
from harness import published
from support import fixture_rows, make_workspace, write_jsonl
from support.chat import SCRIPTED_MODEL, Endpoint, starter

EDITING = runpy.run_path(str(Path(__file__).parents[1] / "comparisons-and-tries" / "generate.py"))
edited, predicate, LEFT_OUT = EDITING["edited"], EDITING["predicate"], EDITING["LEFT_OUT"]


def make_good(scratch):
    harness.build(SCRIPTED_MODEL, "scripted-model")
    harness.build(starter(scratch / "asker"), "asker")
    ws = make_workspace(scratch / "custodian", fixture_rows(false_passes=3), model="scripted-model")
    harness.agree("Team", holdout="main", expires=datetime.date(2999, 1, 1), workspace=ws)
    good = {name: scratch / f"good-{name}.json" for name in ("pinned", "public-image", "public-hosted")}
    harness.evaluate("asker", holdout="main", org="Team", out=good["pinned"], workspace=ws)
    public = {
        "fixtures": write_jsonl(scratch / "made-up.jsonl", fixture_rows(3, 3, start=1000)),
        "workspace": ws,
    }
    harness.attest("asker", org="Team", out=good["public-image"], model="scripted-model", **public)
    with Endpoint() as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        harness.attest("asker", org="Other", out=good["public-hosted"], model_url=endpoint.url, **public)
    return ws, good


def defects(good):
    """For each: the file that it is made from, the changes, the step that refuses it, and words of the message."""
    pinned, hosted = good["pinned"], good["public-hosted"]
    other_sandbox = 6, "sandbox is not the one"
    bits = predicate(pinned)["disclosure"]["bits"]
    return {
        "model-left-out": (pinned, {"sandbox.model": LEFT_OUT}, *other_sandbox),
        "other-model": (pinned, {"sandbox.model.digest": "sha256:" + "0" * 64}, *other_sandbox),
        "more-calls": (pinned, {"sandbox.model.limits.calls": 9}, *other_sandbox),
        "hosted-on-a-holdout": (
            pinned,
            {"sandbox.model": predicate(hosted)["sandbox"]["model"]},
            *other_sandbox,
        ),
        "stop-not-paid-for": (pinned, {"disclosure.bits": bits - 3}, 7, "bits"),
        "model-of-no-known-kind": (hosted, {"sandbox.model.kind": "local"}, 1, "model"),
        "hosted-passed-off-as-an-image": (hosted, {"sandbox.model.kind": "image"}, 1, "model"),
    }


def main(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        ws, good = make_good(Path(scratch))
        shutil.copy(ws.public_key, folder)
        vectors = []
        for file in good.values():
            for each in (file, published.proof_path(file)):
                shutil.copy(each, folder)
            vectors.append({"file": file.name, "valid": True, "step": None, "cause": None})
        for name, (file, changes, step, cause) in defects(good).items():
            (folder / f"bad-{name}.json").write_bytes(edited(file, changes, ws))
            vectors.append({"file": f"bad-{name}.json", "valid": False, "step": step, "cause": cause})
    (folder / "vectors.json").write_text(json.dumps({"version": 1, "vectors": vectors}, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
