"""An archive's file name is the operator's own, and reaches no statement or ledger entry."""

import base64
import re

import pytest
from inbox_rig import ledger_lines

import harness
from harness.evaluation.for_sealing import DockerForSealing
from harness.sandbox.archive import read_archive


def everything_signed(workspace):
    with workspace.ledger() as ledger:
        attached = [each.attestation for each in ledger.publication().attachments.values()]
    text = b"".join([*ledger_lines(workspace), *attached])
    return text + b"".join(map(base64.b64decode, re.findall(rb'"payload":"([^"]+)"', text)))


def test_a_judge_is_pinned_under_a_name_from_its_digest(archive):
    pinned = DockerForSealing(harness.Placement(), None).pin(str(archive))
    assert pinned.name == f"image-{read_archive(archive).digest[7:19]}"


@pytest.mark.slow
def test_no_run_publishes_the_name_of_an_archive(custodian, archive, broken_archive, tmp_path):
    options = {"org": "Acme", "workspace": custodian}
    plain = harness.evaluate(archive, holdout="main", out=tmp_path / "1.json", **options)
    named = harness.evaluate(
        archive, holdout="main", product=" Acme  Checker ", again=True, out=tmp_path / "2.json", **options
    )
    public = harness.attest(archive, out=tmp_path / "3.json", **options)
    with pytest.raises(harness.CheckFailed, match="rehearsal"):
        harness.evaluate(broken_archive, holdout="main", out=tmp_path / "4.json", **options)
    assert plain.image.name == public.image.name == f"image-{plain.image.digest.sha256[:12]}"
    assert (named.image.name, named.image.digest) == ("Acme Checker", plain.image.digest)
    signed = everything_signed(custodian)
    assert b"Acme Checker" in signed and b"whatsapp" not in signed
