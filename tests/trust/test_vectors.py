"""What version 1 stored must open, whole, in every later release."""

import json
import shutil

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.schemas import schemas
from harness.trust import signing
from harness.trust.attestation import verify_attestation
from harness.trust.bundle import Bundle
from support import ROOT

VECTORS = ROOT / "tests" / "vectors"
ATTESTATIONS = VECTORS / "attestations"
KEY = ATTESTATIONS / "key.pub"
INDEX = json.loads((ATTESTATIONS / "vectors.json").read_text())["vectors"]
CAUSES = {
    1: "damaged|is of type",
    2: "The rotation was not signed",
    3: "The manifest|The agreement",
    4: "attestation's signature|attestation was not signed|who operated",
    5: "misstates its holdout|another organisation",
    6: "breaks its own terms",
    7: "wrong cost|beyond its agreement",
    8: "can't release|is void",
    9: "do not follow|whether it is ranked",
    10: "ledger proof",
}


@pytest.mark.parametrize("vector", INDEX, ids=lambda vector: vector["file"])
def test_each_attestation_has_its_stated_outcome(vector):
    if vector["valid"]:
        assert harness.verify(ATTESTATIONS / vector["file"], key=KEY).attestation.result.task == "verdict"
    else:
        with pytest.raises(harness.CheckFailed, match=CAUSES[vector["step"]]):
            harness.verify(ATTESTATIONS / vector["file"], key=KEY)


@given(st.data())
def test_no_change_of_a_byte_verifies_as_another_statement(data):
    original = (ATTESTATIONS / "good-pilot.json").read_bytes()
    damaged = bytearray(original)
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        verified = verify_attestation(Bundle.parse(bytes(damaged)), signing.from_pem(KEY.read_bytes()))
        assert verified.id == Bundle.parse(original).id
    except harness.CheckFailed:
        pass


def test_the_custodians_workspace_opens_whole_and_goes_on(tmp_path, puppet):
    folder = shutil.copytree(VECTORS / "workspace", tmp_path / "workspace")
    workspace = harness.Workspace(folder, passphrase="published test passphrase")
    [main, lent] = harness.list_ledger(workspace=workspace).holdouts
    assert [(spend.state, spend.spent_bits) for spend in main.organisations] == [
        ("active", 154),
        ("revoked", 20),
    ]
    assert lent.retired
    exact = harness.evidence("main", workspace=workspace)
    assert [run.score["confusion"]["fail"]["pass"] for run in exact.runs] == [8] * 6

    harness.export_attestation(5, out=tmp_path / "again.json", workspace=workspace)
    assert (tmp_path / "again.json").read_bytes() == (ATTESTATIONS / "good-standard.json").read_bytes()
    result = harness.evaluate(
        puppet, holdout="main", org="Acme", out=tmp_path / "new.json", workspace=workspace
    ).result
    assert (result.run, result.counts["false_pass"].low) == (8, 7)
    harness.publish(tmp_path / "site", workspace=workspace)
    assert harness.audit(
        tmp_path / "site", key=KEY, since=ATTESTATIONS / "good-standard.json.tlog-proof"
    ).since


def test_the_pilots_workspace_opens_and_audits(tmp_path):
    folder = shutil.copytree(VECTORS / "pilot-workspace", tmp_path / "workspace")
    assert harness.Workspace(folder).keyring().sets[0].name == "Vector pilot"
    harness.publish(tmp_path / "site", workspace=folder)
    [attestation] = harness.audit(tmp_path / "site", key=KEY).ledger.attestations.values()
    assert attestation.result.operator == "pilot"


def test_the_schemas_in_the_docs_are_current():
    stored = {path.name: path.read_text() for path in (ROOT / "docs" / "schemas").iterdir()}
    assert stored == schemas(), "run `make schemas`"


@pytest.mark.parametrize(("name", "kind"), [("good-pilot", "result"), ("good-public", "public-result")])
def test_the_schemas_describe_real_files(name, kind):
    data = (ATTESTATIONS / f"{name}.json").read_bytes()
    statement = json.loads(Bundle.parse(data).dsse_envelope.payload)
    schema = json.loads(schemas()[f"{kind}.schema.json"])
    jsonschema.validate(json.loads(data), json.loads(schemas()["bundle.schema.json"]))
    jsonschema.validate(statement, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(statement | {"subject": []}, schema)


@pytest.mark.parametrize(
    "deliver",
    [lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n"), bytes.rstrip, lambda data: data + b"\n\n"],
)
def test_files_still_verify_as_mail_and_windows_deliver_them(tmp_path, deliver):
    for name in ("good-standard.json", "good-standard.json.tlog-proof", "key.pub"):
        (tmp_path / name).write_bytes(deliver((ATTESTATIONS / name).read_bytes()))
    assert harness.verify(tmp_path / "good-standard.json", key=tmp_path / "key.pub").checkpoint.size == 7


@pytest.mark.parametrize("resaved", ["good-standard.json", "key.pub"])
def test_a_file_that_was_saved_again_as_utf_16_is_named_as_such(tmp_path, resaved):
    for name in ("good-standard.json", "key.pub"):
        (tmp_path / name).write_text(
            (ATTESTATIONS / name).read_text(), "utf-16" if name == resaved else "utf-8"
        )
    with pytest.raises(harness.HarnessError, match="UTF-16"):
        harness.verify(tmp_path / "good-standard.json", key=tmp_path / "key.pub")
