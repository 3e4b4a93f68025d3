"""Both verifiers, built offline and run in the real sandbox."""

import pytest

from support import ROOT, cli, cli_json, shared_data, write_jsonl

# The two answers that are expected to fail miscite and misquote deliberately.
ANSWERS = [
    ("pass", "قال تعالى: ﴿إن الله مع الصابرين﴾ [البقرة: 153]"),
    ("fail", "قال تعالى: ﴿إن الله مع الصابرين﴾ [البقرة: 300]"),
    ("fail", "قال تعالى: ﴿إن الله مع الصائمين﴾ [البقرة: 153]"),
]


def failures_caught(image, folder):
    rows = [{"answer": a, "context": "", "expected_verdict": v, "expected_flags": []} for v, a in ANSWERS]
    report = cli_json("run", image, "--fixtures", write_jsonl(folder / "set.jsonl", rows))
    assert (report["errors"], report["confusion"]["pass"]["pass"]) == (0, 1)
    return report["confusion"]["fail"]["fail"]


def test_the_baseline_catches_the_impossible_verse_alone(build_image, tmp_path):
    assert failures_caught(build_image(ROOT / "images/baseline"), tmp_path) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("reference_texts")
def test_the_reference_catches_the_misquotation_too(build_image, tmp_path):
    assert failures_caught(build_image(ROOT / "images/reference"), tmp_path) == 2


@pytest.mark.slow
@pytest.mark.usefixtures("reference_texts")
def test_the_reference_keeps_its_score_on_islamiceval(build_image, tmp_path):
    out = tmp_path / "islamiceval.jsonl"
    cli("fixtures", "import", shared_data("islamiceval2025"), "--format", "islamiceval-2025", "--out", out)
    report = cli_json("run", build_image(ROOT / "images/reference"), "--fixtures", out)
    assert (report["fixtures"], report["errors"]) == (150, 0)
    assert report["false_pass_rate"]["value"] < 0.10
    assert report["false_reject_rate"]["value"] < 0.35
