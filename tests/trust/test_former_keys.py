"""After a rotation, the thief of the former key gets nothing past the new key file."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import published
from harness.report.attestation import findings, summary
from harness.trust import entries, signing
from harness.trust.checkpoint import Checkpoint
from harness.trust.history import History
from harness.trust.keyfile import KeyFile
from support import ROOT, cli, enter_run, make_workspace

FOLDER = ROOT / "tests" / "vectors" / "former-keys"
VERSION_1 = ROOT / "tests" / "vectors"
INDEX = json.loads((FOLDER / "vectors.json").read_text())["vectors"]
CAUSES = {
    3: "The (manifest|agreement) was",
    4: "The attestation was (not signed|signed by a)",
    7: "wrong cost|beyond its agreement",
}


@pytest.mark.parametrize("vector", INDEX, ids=lambda vector: f"{vector['file']}-{vector['key']}")
def test_each_vector_has_its_stated_outcome(vector):
    file, key = FOLDER / vector["file"], FOLDER / vector["key"]
    if not vector["valid"]:
        with pytest.raises(harness.CheckFailed, match=CAUSES[vector["step"]]):
            harness.verify(file, key=key)
        return
    found = harness.verify(file, key=key).attestation
    assert (found.role, found.on_trust) == (vector["role"], vector["on_trust"])
    assert (signing.fingerprint(found.signer) in summary(found)) == (found.role != "current key")


def workspace_of(folder, name):
    workspace = harness.Workspace(folder / name)
    harness.init(name, locked=False, workspace=workspace)
    return workspace


@pytest.fixture
def robbed(tmp_path, another_machine):
    """A workspace that has rotated, and the thief's copy of it from before."""
    ws = make_workspace(tmp_path / "custodian")
    enter_run(ws)
    stolen = harness.Workspace(shutil.copytree(ws.path, tmp_path / "stolen"))
    harness.rotate(workspace=ws)
    another_machine()
    return ws, stolen


def test_a_thiefs_grant_is_not_accepted_and_its_pilots_ledger_fails_the_audit(robbed, tmp_path):
    (ws, stolen), pilot = robbed, workspace_of(tmp_path, "Pilot")
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out=tmp_path / "grant", workspace=stolen)
    with pytest.raises(harness.CheckFailed, match="former key"):
        harness.accept(tmp_path / "grant", key=ws.public_key, workspace=pilot)
    harness.accept(tmp_path / "grant", key=stolen.public_key, workspace=pilot)
    enter_run(pilot, org="Pilot")
    harness.publish(tmp_path / "site", workspace=pilot)
    with pytest.raises(harness.CheckFailed, match="former key"):
        harness.audit(tmp_path / "site", key=ws.public_key)


@pytest.mark.parametrize("listed", [True, False])
def test_a_thief_who_copies_the_true_rotation_cannot_sign_the_ledger_as_a_co_custodian(
    robbed, tmp_path, listed
):
    (ws, stolen), accomplice = robbed, workspace_of(tmp_path, "Accomplice")
    harness.share(accomplice.card, holdout="main", workspace=stolen)
    with ws.ledger() as true, stolen.ledger() as false:
        rotation, forged = entries.Rotate(rotation=true.read().rotations[0]), false.publication()
    lines, history = [*forged.lines, entries.to_line(rotation)], History()
    for line in lines:
        history.apply(line)
    head = Checkpoint(history.origin, len(lines), history.tree.root(len(lines)))
    note = head.sign(accomplice.keyring().sets[0].log_key)
    published.write(tmp_path / "site", type(forged)(lines, note, forged.attachments))
    if not listed:
        ws.public_key.write_bytes(signing.to_pem(history.owner.signing_key) + stolen.public_key.read_bytes())
    with pytest.raises(harness.CheckFailed, match="not what the key file says" if listed else "no valid sig"):
        harness.audit(tmp_path / "site", key=ws.public_key, scope="ledger")


def test_a_version_1_key_file_verifies_with_a_warning_until_the_workspace_rotates_again(tmp_path):
    folder = shutil.copytree(VERSION_1 / "workspace", tmp_path / "workspace")
    locked = harness.Workspace(folder, passphrase="published test passphrase")
    locked.unlocked_keys.write_bytes(locked.keyring().to_bytes(None))  # Each use of the passphrase is slow.
    locked.locked_keys.unlink()
    ws = harness.Workspace(folder)
    genuine = VERSION_1 / "attestations" / "good-standard.json"
    bundle = harness.verify(genuine, key=ws.public_key).attestation.signed.bundle
    payload = bundle.dsse_envelope.payload.replace(b"puppet:1", b"forged:1")
    forged = tmp_path / "forged.json"
    forged.write_bytes(signing.sign_payload(ws.keyring().sets[0].signing_key, payload).to_bytes())
    said = cli("verify", genuine, "--key", ws.public_key).stdout
    assert (
        said.startswith("Verified, with a warning")
        and "ledger" not in said.partition("Proven")[2].split("Not")[0]
    )

    notices = []
    harness.publish(tmp_path / "site", workspace=ws, on_notice=notices.append)
    assert "harness rotate" in notices[0]
    assert not harness.verify(genuine, key=ws.public_key, ledger=tmp_path / "site").attestation.on_trust
    with pytest.raises(harness.CheckFailed, match="not in the ledger"):
        harness.verify(forged, key=ws.public_key, ledger=tmp_path / "site")

    harness.rotate(workspace=ws)
    for path in genuine.parent.glob("good-*.json"):
        assert not harness.verify(path, key=ws.public_key).attestation.on_trust
    done = harness.verify(genuine, key=ws.public_key)
    assert "signed it before it was replaced" in findings(done.attestation, done.checkpoint, None)
    with pytest.raises(harness.CheckFailed, match="not among"):
        harness.verify(forged, key=ws.public_key)


def test_a_key_file_reads_alike_as_mail_and_windows_deliver_it():
    text = (FOLDER / "signing.pub").read_bytes()
    keys = KeyFile.parse(text)
    assert keys.to_bytes() == text
    assert KeyFile.parse(b"\xef\xbb\xbfOur key:\r\n" + text.replace(b"\n", b" \r\n").rstrip()) == keys


@given(st.data())
def test_no_cut_in_a_key_file_frees_a_former_key(data):
    text = (FOLDER / "signing.pub").read_bytes()
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    [former] = KeyFile.parse(text).former
    try:
        keys = KeyFile.parse(text[:start] + text[end:])
    except harness.BadInput:
        return
    assert former not in (keys.current, *keys.unlisted)
