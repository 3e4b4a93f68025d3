"""Other people's tools read what we write."""

import base64
import json
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

import harness
from harness import shipped
from support import enter_run, fixture_rows, make_workspace, program


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Rotated, so that signing.pub holds a former key's list too."""
    made = make_workspace(tmp_path_factory.mktemp("interop"))
    harness.rotate(workspace=made)
    return made


@pytest.fixture(params=["whole", "tampered"])
def case(request, workspace):
    """A fresh attestation as JSON, its image's digest, and whether it should be accepted."""
    attestation = enter_run(workspace, {"false_pass": 5, "not_failed": 5})
    bundle = json.loads(attestation.signed.bundle.to_bytes())
    if request.param == "tampered":
        payload = base64.b64decode(bundle["dsseEnvelope"]["payload"])
        assert b'"low":5' in payload
        bundle["dsseEnvelope"]["payload"] = base64.b64encode(payload.replace(b'"low":5', b'"low":0')).decode()
    return bundle, attestation.image.digest.sha256, request.param == "whole"


def age_opens(folder, identity):
    [ciphertext] = folder.glob("*.age")
    done = subprocess.run([program("age"), "-d", "-i", identity, ciphertext], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()[1:]]


def test_age_opens_a_sealed_holdout_with_the_key_file_as_it_is(workspace):
    opened = age_opens(workspace.holdout_folder("main"), workspace.unlocked_keys)
    assert [row["answer"] for row in opened] == [row["answer"] for row in fixture_rows()]


def test_a_custodians_own_columns_survive_sealing_and_resealing(tmp_path):
    workspace = make_workspace(tmp_path, [row | {"Shelf mark": row["id"]} for row in fixture_rows()])
    harness.reseal(name="main", rules=harness.Rules(isolate=True), workspace=workspace)
    opened = age_opens(workspace.holdout_folder("main"), workspace.unlocked_keys)
    assert [row["Shelf mark"] for row in opened] == [row["id"] for row in fixture_rows()]


def test_age_opens_the_sample_with_its_published_identity():
    assert len(age_opens(shipped.SAMPLE_HOLDOUT, shipped.SAMPLE_IDENTITY)) == 200


def test_the_hint_is_the_key_id_as_sigstores_specification_requires(workspace):
    bundle = enter_run(workspace).signed.bundle
    assert bundle.verification_material.public_key.hint == bundle.dsse_envelope.signatures[0].keyid


def test_cosign(case, workspace, tmp_path):
    bundle, digest, good = case
    (tmp_path / "bundle.json").write_text(json.dumps(bundle))
    command = [
        program("cosign"),
        "verify-blob-attestation",
        "--key",
        workspace.public_key,
        "--insecure-ignore-tlog",
    ]
    command += ["--type", "urn:holdout-harness:result:v1", "--bundle", tmp_path / "bundle.json"]
    done = subprocess.run(
        [*command, "--digest", digest, "--digestAlg", "sha256"], capture_output=True, text=True
    )
    assert (done.returncode == 0) == good, done.stderr
    assert ("Verified OK" if good else "signature") in done.stderr


def test_openssl(case, workspace, tmp_path):
    bundle, _, good = case
    envelope = bundle["dsseEnvelope"]
    payload, kind = base64.b64decode(envelope["payload"]), envelope["payloadType"].encode()
    (tmp_path / "signed").write_bytes(b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload))
    (tmp_path / "signature").write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    command = [
        program("openssl"),
        "dgst",
        "-sha256",
        "-verify",
        workspace.public_key,
        "-signature",
        "signature",
    ]
    done = subprocess.run([*command, "signed"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip().lower() == ("verified ok" if good else "verification failure")


def test_securesystemslib(case, workspace):
    bundle, _, good = case
    keyid = bundle["dsseEnvelope"]["signatures"][0]["keyid"]
    key = SSlibKey.from_crypto(load_pem_public_key(workspace.public_key.read_bytes()), keyid)
    envelope = Envelope.from_dict(bundle["dsseEnvelope"])
    if good:
        assert keyid in envelope.verify([key], 1)
    else:
        with pytest.raises(VerificationError):
            envelope.verify([key], 1)
