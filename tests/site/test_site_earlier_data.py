"""Sites that were published before the data had ranges of ranks."""

import csv
import json
import shutil

import pytest
import site_rig as rig

import harness
from harness import published
from harness.site import data
from harness.site.build import compared_text, site_files
from support.vendors import three_vendors

STORED = rig.ROOT / "tests" / "site" / "version-2"
"""An earlier harness published this folder, from which the pages were then removed. Never make it again."""
KEY = STORED / "signing.pub"


def within(earlier, later):
    if isinstance(earlier, dict):
        return all(key in later and within(value, later[key]) for key, value in earlier.items())
    if isinstance(earlier, list):
        return len(earlier) == len(later) and all(map(within, earlier, later))
    return earlier == later


def test_they_still_pass_and_every_key_and_column_keeps_its_value(tmp_path):
    compared = harness.audit(STORED, key=KEY, scope="data", rebuild=tmp_path / "new").compared
    assert (compared.data_version, compared.data_revision) == (2, 0)
    assert "earlier revision" in compared_text(compared)
    assert within(*(json.loads((site / data.JSON).read_bytes()) for site in (STORED, tmp_path / "new")))
    old, new = (
        csv.reader((s / data.CSV).read_text("utf-8-sig").splitlines()) for s in (STORED, tmp_path / "new")
    )
    assert all(row == later[: len(row)] for row, later in zip(old, new, strict=True))


def test_an_edited_one_fails(tmp_path):
    site = shutil.copytree(STORED, tmp_path / "site")
    (site / data.JSON).write_bytes((STORED / data.JSON).read_bytes().replace(b'"rank":2', b'"rank":1', 1))
    with pytest.raises(harness.CheckFailed, match="not what follows"):
        harness.audit(site, key=KEY, scope="data")


def test_the_earlier_layout_cannot_be_claimed_to_hide_a_signed_comparison(tmp_path):
    ws, found = three_vendors(tmp_path)
    harness.sign_comparison(
        [tmp_path / f"{name}.json" for name in found], out=tmp_path / "signed", workspace=ws
    )
    harness.publish(tmp_path / "site", workspace=ws)
    audited = harness.audit(tmp_path / "site", key=ws.public_key).ledger
    for name, content in data.earlier_files(audited, data.Layout(2)).items():
        (tmp_path / "site" / name).write_bytes(content)
    with pytest.raises(harness.CheckFailed, match="not what follows"):
        harness.audit(tmp_path / "site", key=ws.public_key, scope="data")


def test_a_site_with_confirmations_can_be_written_again(tmp_path):
    vectors = rig.VECTORS / "confirmations"
    audited = harness.audit(vectors / "ledger", key=vectors / "signing.pub", scope="ledger").ledger
    for _ in range(2):
        published.write(tmp_path / "site", published.read(vectors / "ledger"), dict(site_files(audited)))
    assert len(list((tmp_path / "site/confirmations").iterdir())) == 2
