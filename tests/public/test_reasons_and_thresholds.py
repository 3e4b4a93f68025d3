"""A public run keeps each reply's reason and score, and shows what other thresholds would give."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from results_support import make_set, script

import harness
from harness.explanation import MAX_REASON, explanation_in
from harness.report.public_run import summary
from harness.runner import wire
from harness.tasks.verdict import TASK
from harness.tasks.verdict.thresholds import Scored, sweep

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
ROWS = st.lists(
    st.builds(
        Scored,
        st.booleans(),
        st.sampled_from(["pass", "warn", "fail", None]),
        st.none() | st.integers(-3, 3).map(lambda n: n / 4),
    ),
    max_size=25,
)


@given(ANY_JSON | st.just("\ud800 half"), ANY_JSON)
def test_no_reason_or_score_costs_a_verdict_or_breaks_a_record(reason, score):
    line = json.dumps({"id": 1, "result": {"verdict": "warn", "reason": reason, "score": score}}).encode()
    result = wire.parse(line).result
    assert TASK.read_reply(result).verdict == "warn"
    if said := explanation_in(result):
        assert bool(said.reason) == (isinstance(reason, str) and bool(reason.strip()))
        assert said.score is None or (type(score) in (int, float) and said.score == float(score))
        json.dumps(said, allow_nan=False, ensure_ascii=False).encode()


def rates_at(rows, threshold, fails):
    def verdict(row):
        if row.verdict is None or row.score is None:
            return row.verdict
        beyond = threshold is not None and (
            row.score >= threshold if "above" in fails else row.score <= threshold
        )
        return "fail" if beyond else "pass"

    faulty, sound = ([verdict(row) for row in rows if row.faulty == kind] for kind in (True, False))
    return (
        sum(got in ("pass", None) for got in faulty) / len(faulty),
        sum(got in ("fail", None) for got in sound) / len(sound),
    )


@given(ROWS)
def test_each_threshold_gives_the_rates_shown_and_none_beats_those_suggested(rows):
    swept = sweep(rows)
    if {row.faulty for row in rows if row.verdict and row.score is not None} != {True, False}:
        assert swept is None
        return
    for point in [*swept["curve"], *swept["suggested"].values()]:
        shown = point["false_pass_rate"], point["false_reject_rate"]
        assert rates_at(rows, point["threshold"], swept["fails"]) == shown
    every = [rates_at(rows, at, swept["fails"]) for at in (None, *(row.score for row in rows))]
    best = swept["suggested"]["lowest sum of both rates"]
    assert best["false_pass_rate"] + best["false_reject_rate"] == pytest.approx(min(map(sum, every)))
    within = [rejects for passes, rejects in every if passes <= 0.1]
    assert swept["suggested"].get("at most 10% false passes", {}).get("false_reject_rate") == min(
        within, default=None
    )


@pytest.mark.parametrize(("sign", "fails"), [(1, "at or above"), (-1, "at or below")])
def test_a_score_may_run_either_way_and_its_own_verdicts_say_which(sign, fails):
    right = [Scored(True, "fail", sign * 0.9), Scored(False, "pass", sign * 0.1)]
    always_wrong = [row._replace(faulty=not row.faulty) for row in right]
    never_fails = [row._replace(verdict="pass") for row in right]
    assert [sweep(rows)["fails"] for rows in (right, always_wrong, never_fails)] == [fails] * 3


def test_a_large_run_has_a_curve_of_bounded_size():
    rows = [Scored(at % 2 == 0, "pass", at / 7) for at in range(5000)]
    assert 200 <= len(sweep(rows)["curve"]) <= 205


def test_a_run_keeps_them_and_a_rerun_does_not_lose_them(tmp_path):
    fixtures = make_set(tmp_path, ("fail", "0.9"), ("fail", "0.4"), ("pass", "0.2"), ("pass", "0.1"))
    risk = "float(params['answer'].split()[-1])"
    result = (
        f"{{'verdict': 'fail' if {risk} > 0.5 else 'pass', 'score': {risk}, 'reason': 'Looks so. ' * 300}}"
    )
    command, out = (
        script(tmp_path, result, before="sys.stdout.reconfigure(line_buffering=True)"),
        tmp_path / "r.json",
    )
    done = harness.run(command=command, fixtures=fixtures, out=out, junit=tmp_path / "r.xml")
    assert done.summary["thresholds"]["suggested"]["no false passes"] == {
        "threshold": 0.4,
        "false_pass_rate": 0.0,
        "false_reject_rate": 0.0,
    }
    assert "thresholds" not in done.score, "`attest` would sign it"
    assert (
        "Reason: Looks so." in summary(done.record)
        and "Reason: Looks so." in (tmp_path / "r.xml").read_text()
    )
    for record in (harness.read_record(out), harness.run(command=command, rerun=out).record):
        assert [(len(e.reason), e.score) for e in record.entries] == [
            (MAX_REASON, s) for s in (0.9, 0.4, 0.2, 0.1)
        ]


def test_a_predictions_file_may_have_them_under_any_header(tmp_path):
    fixtures = make_set(tmp_path, ("fail",), ("fail",), ("pass",), ("pass",))
    (file := tmp_path / "p.csv").write_text(
        'id;verdict;why;Score\nf0;fail;Misquoted.;0,75\nf1;pass;;high\nf2;pass;"Fine; really";1e-3\nf3;pass;;nan\n'
    )
    record = harness.score(file, fixtures=fixtures, columns={"reason": "why"}).record
    said = [(entry.reason, entry.score) for entry in record.entries]
    assert said == [("Misquoted.", 0.75), ("", None), ("Fine; really", 0.001), ("", None)]
    assert "2 of 4 answers have no score" in summary(record)
