"""Every kind of result has a short repr, a flat table and a notebook view."""

from pathlib import Path

import pandas as pd
import pytest
from results_support import make_set, run_puppet

import harness
from harness.custody.comparing import SignedComparison
from harness.public.saved import read_saved
from harness.report.presenting_comparisons import _pairs
from support import ROOT, fixture_rows

OLD, NEW = (ROOT / "tests" / "vectors" / name for name in ("attestations", "comparisons-and-tries"))
VECTORS = [
    *((file, OLD / "key.pub") for file in sorted(OLD.glob("good-*.json"))),
    *((file, NEW / "signing.pub") for file in sorted(NEW.glob("good-*.json"))),
]


def shown(result):
    rows = result.table()
    assert len({tuple(row) for row in rows}) == 1
    assert {type(cell) for row in rows for cell in row.values()} <= {str, int, float, bool, type(None)}
    assert repr(result).startswith(f"<{type(result).__name__} ") and len(repr(result)) < 300
    assert "<table" in result._repr_html_()
    return pd.DataFrame(rows)


@pytest.mark.parametrize(("file", "key"), VECTORS, ids=[file.stem for file, _ in VECTORS])
def test_whatever_verifies_can_be_shown(file, key):
    proven = harness.verify(file, key=key)
    assert shown(proven).equals(shown(proven.content))


def test_an_attestations_table_has_its_bands_and_one_that_is_unverified_says_so():
    verified = harness.verify(OLD / "good-standard.json", key=OLD / "key.pub").attestation
    row, count = shown(verified).set_index("figure").loc["false_pass"], verified.result.counts["false_pass"]
    assert (row.count_low, row.count_high, row.of, row.verified) == (count.low, count.high, count.of, True)
    stated = read_saved(OLD / "good-standard.json")
    assert not shown(stated).verified.any()
    assert [
        "UNVERIFIED" in text for each in (stated, verified) for text in (repr(each), each._repr_html_())
    ] == [
        *(True, True),
        *(False, False),
    ]


def test_a_run_is_shown_as_its_record_is(tmp_path):
    done = run_puppet(make_set(tmp_path, ("fail", "[say pass]"), ("pass", "[crash]")))
    assert list(shown(done).mistake) == list(shown(done.record).mistake) == ["false pass", "false reject"]
    assert repr(done).endswith("false-pass rate 100.0%, false-reject rate 100.0%, 1 error>")


def test_comparisons_of_runs():
    fixtures = fixture_rows(10, 10)
    a, b, c = (
        harness.score({row["id"]: verdict for row in fixtures}, fixtures=fixtures, name=verdict)
        for verdict in ("pass", "fail", "warn")
    )
    row = shown(harness.compare(a, b)).set_index("measure").loc["false_pass_rate"]
    assert (row.a, row.b, row.difference, row.only_a, row.only_b) == (1, 0, -1, 10, 0)
    assert "false-pass rate is higher in A" in repr(harness.compare(a, b))
    findings = shown(harness.compare(a, b, c)).set_index(["a", "b", "measure"]).finding
    assert (findings["pass", "fail", "false_pass"], findings["fail", "warn", "false_pass"]) == (
        "worse",
        "unclear",
    )


def test_comparisons_of_attestations():
    compared = harness.compare(OLD / "good-standard.json", OLD / "good-co-custodian.json")
    assert list(shown(compared).measure) == ["false_pass", "false_reject"] and "UNVERIFIED" in repr(compared)
    found = harness.verify(NEW / "good-comparison.json", key=NEW / "signing.pub").content
    signed = SignedComparison(found, list(found.comparison.results), _pairs(found), 2, True, 1, Path())
    assert list(shown(signed).finding) == [
        f for pair in found.comparison.pairs for f in pair.findings.values()
    ]
