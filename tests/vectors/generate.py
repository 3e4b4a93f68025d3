"""How the version 1 vectors were made: `PYTHONPATH=tests python tests/vectors/generate.py NEW_FOLDER`.

The committed vectors are never made again: they stand for files that users already hold.
"""

import base64
import datetime
import json
import shutil
import sys
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature, encode_dss_signature

import harness
from harness.holdout.keys import KeySet
from harness.trust import signing
from support import PUPPET, enter_run, fixture_rows, write_jsonl

PASSPHRASE = "published test passphrase"
FAR = datetime.date(2999, 1, 1)
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def payload(bundle):
    return json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))


def signed(statement, keys):
    return json.loads(signing.sign_payload(keys.signing_key, json.dumps(statement).encode()).to_bytes())


def edited(bundle, changes, keys=None):
    """A copy with dotted paths of its statement changed: signed afresh with `keys`, or else left as it was."""
    statement = payload(bundle)
    for path, value in changes.items():
        *parents, last = path.split(".")
        node = statement
        for parent in parents:
            node = node[int(parent) if parent.isdigit() else parent]
        node[last] = value
    if keys:
        return signed(statement, keys)
    return enveloped(bundle, payload=base64.b64encode(json.dumps(statement).encode()).decode())


def enveloped(bundle, **fields):
    return bundle | {"dsseEnvelope": bundle["dsseEnvelope"] | fields}


def with_signature(bundle, change):
    [signature] = bundle["dsseEnvelope"]["signatures"]
    r, s = change(*decode_dss_signature(base64.b64decode(signature["sig"])))
    return enveloped(
        bundle, signatures=[signature | {"sig": base64.b64encode(encode_dss_signature(r, s)).decode()}]
    )


def make_history(root, scratch):
    """Fill the workspace, write the good attestations, and return the keys that signed them."""
    out, image = root / "attestations", harness.build(PUPPET, "puppet:1")
    out.mkdir(parents=True)
    ws = harness.Workspace(root / "workspace", passphrase=PASSPHRASE)
    pilot, partner = harness.Workspace(root / "pilot-workspace"), harness.Workspace(scratch / "partner")
    harness.init("Vector custodian", workspace=ws)
    harness.init("Vector pilot", locked=False, workspace=pilot)
    harness.init("Vector co-custodian", locked=False, workspace=partner)
    shutil.copy(ws.public_key, out / "key.pub")
    main = write_jsonl(scratch / "main.jsonl", fixture_rows(60, 40, 30, false_passes=8))
    harness.seal(
        main, name="main", rules=harness.Rules(allow_levels=["exact"], budget_bits=999), workspace=ws
    )
    lent = write_jsonl(scratch / "lent.jsonl", fixture_rows(start=500, false_passes=3))
    harness.seal(lent, name="lent", workspace=ws)
    for org in ("Acme", "مؤسسة التحقق"):
        harness.agree(org, holdout="main", budget_bits=400, expires=FAR, workspace=ws)

    def evaluate(name, where=ws, **options):
        options = {"holdout": "main", "org": "Acme", **options}
        harness.evaluate(image, out=out / f"good-{name}.json", workspace=where, **options)

    for level in ("standard", "detailed", "exact"):
        evaluate(level, level=level)
    evaluate("arabic-name", org="مؤسسة التحقق")
    (out / "good-void.json").write_bytes(enter_run(ws, status="void").signed.bundle.to_bytes())
    harness.attest(image, org="Acme", out=out / "good-public.json", fixtures=lent, workspace=ws)
    harness.agree(
        "Pilot", holdout="lent", expires=FAR, self_run=pilot.card, out=scratch / "grant", workspace=ws
    )
    harness.accept(scratch / "grant", key=ws.public_key, workspace=pilot)
    evaluate("pilot", pilot, holdout="lent", org="Pilot")
    harness.import_attestation(out / "good-pilot.json", workspace=ws)
    harness.share(partner.card, holdout="main", workspace=ws)
    evaluate("co-custodian", harness.Workspace(ws.path, keys=partner.keys))
    harness.rotate(workspace=ws)
    evaluate("after-rotation")
    harness.revoke("مؤسسة التحقق", holdout="main", workspace=ws)
    harness.retire("lent", workspace=ws)
    enter_run(ws, status=None)
    for folder in (ws, pilot):
        (folder.keys / ".gitignore").unlink()
    return ws.keyring().sets[0], pilot.keyring().sets[0]


def broken_attestations(good, custodian, pilot):
    """Each defect's name, the step of docs/verification.md that catches it, and the file."""
    stranger = KeySet.generate("Stranger")
    base, lent, rotated = good("standard"), good("pilot"), good("after-rotation")
    predicate, lent_predicate = payload(base)["predicate"], payload(lent)["predicate"]
    [rotation] = payload(rotated)["predicate"]["rotations"]

    def resigned(changes, bundle=base, keys=custodian):
        return edited(bundle, {f"predicate.{path}": value for path, value in changes.items()}, keys)

    raised = edited(lent_predicate["agreement"], {"predicate.budget_bits": 999}, pilot)
    return {
        "truncated": (1, json.dumps(base)[:2000]),
        "not-json": (1, "an attestation\n"),
        "media-type": (1, base | {"mediaType": "application/json"}),
        "payload-type": (1, enveloped(base, payloadType="application/json")),
        "no-signature": (1, enveloped(base, signatures=[])),
        "manifest-as-result": (1, predicate["manifest"]),
        "later-version": (1, edited(base, {"predicateType": "urn:holdout-harness:result:v2"}, custodian)),
        "unknown-field": (1, resigned({"seconds": 12.5})),
        "rotation-not-signed-by-old-key": (2, resigned({"rotations": [signed(payload(rotation), stranger)]})),
        "manifest-edited": (3, resigned({"manifest": edited(predicate["manifest"], {"predicate.twins": 1})})),
        "manifest-by-stranger": (3, resigned({"manifest": signed(payload(predicate["manifest"]), stranger)})),
        "agreement-of-another-holdout": (3, resigned({"agreement": lent_predicate["agreement"]})),
        "pilot-signed-own-agreement": (3, resigned({"agreement": raised}, lent, pilot)),
        "counts-edited": (4, edited(base, {"predicate.counts.false_pass": {"low": 0, "high": 0, "of": 60}})),
        "image-edited": (4, edited(base, {"subject.0.digest.sha256": "0" * 64})),
        "signature-edited": (4, with_signature(base, lambda r, s: (r, s ^ 1))),
        "signed-by-stranger": (4, signed(payload(base), stranger)),
        "pilot-signed-custodian-run": (4, signed(payload(base), pilot)),
        "pilot-claims-custodian": (4, resigned({"operator": "custodian"}, lent, pilot)),
        "public-edited": (4, edited(good("public"), {"predicate.organisation": "Other"})),
        "other-organisation": (5, resigned({"organisation": "Other"})),
        "sample-mark-changed": (5, resigned({"sample": True})),
        "after-expiry": (6, resigned({"date": "2999-01-02"})),
        "level-not-allowed": (6, resigned({"disclosure.level": "exact"}, lent, pilot)),
        "sandbox-with-network": (6, resigned({"sandbox.network": "bridge"})),
        "sandbox-other-limits": (6, resigned({"sandbox.limits.timeout_s": 600.0})),
        "bits-understated": (7, resigned({"disclosure.bits": 5})),
        "run-beyond-allowed": (7, resigned({"run": 999})),
        "count-not-a-band": (8, resigned({"counts.false_pass": {"low": 8, "high": 8, "of": 60}})),
        "counts-not-nested": (8, resigned({"counts.not_failed": {"low": 0, "high": 0, "of": 60}})),
        "extra-count": (8, resigned({"counts.errors": {"low": 0, "high": 0, "of": 60}})),
        "void-with-counts": (8, resigned({"status": "void"})),
        "interval-wrong": (9, resigned({"figures.false_pass.high": 0.1})),
        "standing-wrong": (9, resigned({"unranked": "Over a gate."})),
    }


def main(root):
    with tempfile.TemporaryDirectory() as scratch:
        custodian, pilot = make_history(root, Path(scratch))
    out = root / "attestations"

    def good(name):
        return json.loads((out / f"good-{name}.json").read_bytes())

    # (r, n - s) is a second valid signature of the same statement.
    malleated = with_signature(good("standard"), lambda r, s: (r, P256_ORDER - s))
    (out / "good-malleated-signature.json").write_text(json.dumps(malleated))
    index = [{"file": path.name, "valid": True, "step": None} for path in sorted(out.glob("good-*.json"))]
    broken = broken_attestations(good, custodian, pilot)
    proof = (out / "good-standard.json.tlog-proof").read_bytes()
    for name, wrong in {
        "proof-of-another-attestation": (out / "good-exact.json.tlog-proof").read_bytes(),
        "proof-index-edited": proof.replace(b"\nindex 6\n", b"\nindex 5\n"),
        "proof-checkpoint-edited": proof.replace(b"\n7\n", b"\n8\n"),
    }.items():
        assert wrong != proof
        broken[name] = 10, good("standard")
        (out / f"bad-{name}.json.tlog-proof").write_bytes(wrong)
    for name, (step, content) in broken.items():
        (out / f"bad-{name}.json").write_text(content if isinstance(content, str) else json.dumps(content))
        index.append({"file": f"bad-{name}.json", "valid": False, "step": step})
    (out / "vectors.json").write_text(
        json.dumps({"version": 1, "key": "key.pub", "vectors": index}, indent=1) + "\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
