"""How these vectors were made: `PYTHONPATH=tests python generate.py NEW_FOLDER`. It needs litewitness."""

import json
import os
import shutil
import sys
import tempfile
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

import harness
from harness.custody.cosigning import log_keys
from harness.trust import witnesses
from harness.trust.checkpoint import LOG_SIGNATURE, Checkpoint, Note, NoteKey, Proof, SignatureLine
from support import enter_run, make_workspace
from support.witnessing import cosign_and_publish, hand_over, litewitness, make_witness, twin_of

out = Path(sys.argv[1]).resolve()
out.mkdir(exist_ok=True)
work = Path(tempfile.mkdtemp())
os.chdir(work)
os.environ["XDG_STATE_HOME"] = str(work / "state")
vectors = []

ws, partner = make_workspace(work / "custodian"), make_witness(work / "partner", "Partner")
wary, other = make_witness(work / "wary"), make_witness(work / "other", "شاهد آخر")
hand_over(ws, "result.json")
hand_over(ws, "second.json", image="acme:2")
with twin_of(ws, work / "thief") as thief:
    hand_over(thief, "stolen.json", image="acme:3")
harness.rotate(workspace=ws)
harness.share(partner.card, holdout="main", workspace=ws)
with litewitness() as lite:
    audited = harness.publish("site", workspace=ws)
    lite.add(audited.checkpoint.origin, *log_keys(audited))
    harness.publish("site", witnesses=[lite.url], workspace=ws)
cosign_and_publish(ws, "site", wary)
shutil.copy(ws.public_key, out / "signing.pub")
shutil.copy(wary.keys / "witness.vkey", out / "wary.vkey")
shutil.copy(wary.card, out / "wary.card")
shutil.copy(other.card, out / "other.card")
(out / "lite.vkey").write_text(lite.vkey + "\n")

true = Proof.parse(Path("site/attestations/000004.json.witnessed.tlog-proof").read_bytes())
note, wary_keys = Note.parse(true.note), wary.keyring().sets[0]
wary_key, log = witnesses.key_of(wary_keys.party), note.signatures[0]
line = next(each for each in note.signatures if each.name == wary_key.name)


def witnessed(name, proof, cause=None, named=("wary.vkey",), beside=".witnessed.tlog-proof", step=12):
    file = f"{'bad' if cause else 'good'}-{name}.json"
    shutil.copy("result.json", out / file)
    if proof:
        (out / (file + beside)).write_bytes(proof if isinstance(proof, bytes) else proof.to_bytes())
    vector = {"file": file, "witnesses": named, "valid": not cause, "step": cause and step, "cause": cause}
    if not cause and named:
        found = harness.verify(out / file, key=ws.public_key, witnesses=[out / each for each in named])
        vector["existed_by"] = int(found.existed_by.timestamp())
    vectors.append(vector)


def under(*lines, base=note, proof=true):
    return replace(proof, note=replace(base, signatures=lines).to_bytes())


def cosigned(base=note, time=1_900_000_000):
    return witnesses.cosign(base, wary_key, wary_keys.log_key, time)


def extended(base, keys):
    longer = replace(base, body=base.body + "an extension line — مرحبا \nand another\n".encode())
    key = NoteKey(base.head.origin, LOG_SIGNATURE, keys.party.log_key)
    return replace(longer, signatures=(SignatureLine(key.name, key.id, keys.log_key.sign(longer.body)),))


first_keys, current_keys = ws.keyring().sets
plain = Proof.parse(Path("result.json.tlog-proof").read_bytes())
plain_note, longer = Note.parse(plain.note), extended(note, current_keys)
plain_longer = extended(plain_note, first_keys)
renamed = Note.parse(replace(note.head, origin="holdout-harness/" + "0" * 32).sign(current_keys.log_key))
forged, unknown = "damaged or forged", SignatureLine("unknown.example", b"1234", bytes(2420))
witnessed("witnessed", true)
witnessed("witnessed-by-litewitness", true, named=["lite.vkey"])
witnessed("two-witnesses", true, named=["wary.card", "lite.vkey"])
witnessed("witnessed-twice", under(log, cosigned(), line, unknown))
witnessed("witnessed-and-mailed", b"\xef\xbb\xbf" + true.to_bytes().replace(b"\n", b" \r\n"))
witnessed("witnessed-extension-lines", under(*longer.signatures, cosigned(longer), base=longer))
witnessed("extension-lines", replace(plain, note=plain_longer.to_bytes()), named=[], beside=".tlog-proof")
unsigned = under(*plain_note.signatures, base=plain_longer, proof=plain)
witnessed("extension-lines-unsigned", unsigned, "no valid signature", [], ".tlog-proof", 10)
witnessed("extension-lines-not-cosigned", under(*longer.signatures, line, base=longer), forged)
witnessed("no-proof", None, "shows a witness")
witnessed("proof-with-no-witness", plain, "has not cosigned", beside=".tlog-proof")
witnessed("one-witness-of-two", true, "has not cosigned", ["wary.vkey", "other.card"])
earlier = (1_600_000_000).to_bytes(8) + line.signature[8:]
witnessed("cosignature-backdated", under(log, line._replace(signature=earlier)), forged)
witnessed("cosignature-cut-short", under(log, line._replace(signature=line.signature[:-1])), forged)
witnessed("cosignature-without-a-time", under(log, cosigned(time=0)), forged)
witnessed("cosignature-at-the-end-of-time", under(log, cosigned(time=2**63)), forged)
witnessed("cosignature-of-another-checkpoint", under(log, cosigned(plain_note)), forged)
impostor = witnesses.cosign(note, wary_key, current_keys.log_key, 1_900_000_000)
witnessed("cosignature-by-the-custodian", under(log, impostor), forged)
witnessed(
    "cosigned-under-another-name",
    under(*renamed.signatures, cosigned(renamed), base=renamed),
    "opened by no key",
)
witnessed("witnessed-proof-astray", replace(true, index=5), "does not lead")
another = Path("site/attestations/000006.json.witnessed.tlog-proof").read_bytes()
witnessed("witnessed-proof-of-another-result", another, "another attestation")


def evidence_against(proof):
    try:
        harness.audit("site", key=ws.public_key, since=proof)
    except harness.LedgerForked as forked:
        return json.loads(forked.evidence)
    raise AssertionError("no fork")


def fork(name, evidence, cause=None):
    file = f"{'bad' if cause else 'good'}-{name}.json"
    (out / file).write_text(json.dumps(evidence, indent=1) + "\n")
    vectors.append({"file": file, "valid": not cause, "step": None, "cause": cause})


def branch(head, keys, root=None, proof=()):
    encoded = [b64encode(each).decode() for each in (root or head.root, *proof)]
    return {"checkpoint": head.sign(keys.log_key).decode(), "root": encoded[0], "proof": encoded[1:]}


with twin_of(ws, work / "twin") as twin:
    hand_over(twin, "hidden.json", image="acme:4")
    hand_over(harness.Workspace(twin.path, keys=partner.keys), "partners.json", image="acme:5")
    for _ in range(3):
        enter_run(twin, image="acme:6")
    hand_over(twin, "newest.json", image="acme:7")
for number in range(7):
    harness.agree(f"Filler {number}", holdout="main", workspace=ws)
audited = harness.publish("site", workspace=ws)
tree, head = audited.history.tree, audited.checkpoint
good, by_partner = evidence_against("hidden.json.tlog-proof"), evidence_against("partners.json.tlog-proof")
(theirs, ours), size = good["branches"], good["size"]
fork("fork", good)
fork("fork-shorter-than-the-proof", evidence_against("newest.json.tlog-proof"))
fork("fork-by-a-co-custodian", by_partner)
fork("fork-by-a-former-key", evidence_against("stolen.json.tlog-proof"))
honest = branch(replace(head, size=size, root=tree.root(size)), current_keys)
fork("fork-that-only-grew", good | {"branches": [honest, ours]}, "agree")
fork("fork-of-one-checkpoint", good | {"branches": [theirs, theirs]}, "agree")
fork("fork-root-edited", good | {"branches": [honest, ours | {"root": theirs["root"]}]}, "does not lead")
fork("fork-size-edited", good | {"size": size - 1}, "does not lead")
fork(
    "fork-proof-cut-short",
    good | {"branches": [theirs, ours | {"proof": ours["proof"][:-1]}]},
    "does not lead",
)
made_up = replace(head, size=size, root=bytes(32))
stranger = {
    "branches": [branch(made_up, wary_keys), ours],
    "vouchers": [*good["vouchers"], json.loads(wary.card.read_text())],
}
fork("fork-by-a-stranger", good | stranger, "not signed by this key")
fork("fork-with-no-voucher", by_partner | {"vouchers": good["vouchers"]}, "not signed by this key")
elsewhere = branch(replace(made_up, origin=renamed.head.origin), current_keys)
fork("fork-of-two-ledgers", good | {"branches": [elsewhere, ours]}, "two different ledgers")
own = harness.publish("partners-site", workspace=partner).checkpoint.origin
pair = [branch(Checkpoint(own, 1, bytes([n]) * 32), partner.keyring().sets[0]) for n in (0, 1)]
fork(
    "fork-of-a-co-custodians-own-ledger", by_partner | {"size": 1, "branches": pair}, "not this key's ledger"
)
fork("fork-later-version", good | {"version": 2}, "damaged")
fork("fork-unknown-field", good | {"note": "x"}, "damaged")

(out / "vectors.json").write_text(json.dumps({"version": 1, "vectors": vectors}, indent=1) + "\n")
shutil.rmtree(work)
