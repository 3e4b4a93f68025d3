"""Scoring verdicts, `score`, and the gates."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from results_support import HOSTILE, PUBLIC, make_set, run_puppet, score_pairs

import harness
from harness.public import gates, junit
from harness.public.record import Entry, Origin, Record, Source
from harness.report import public_run
from harness.tasks.verdict import TASK, Answer, VerdictFixture
from support import cli, cli_json, fixture_row, write_jsonl

CREDIT = {
    "fail": {"fail": 1, "warn": 0.5, "pass": 0, "error": 0},
    "pass": {"pass": 1, "warn": 0.5, "fail": 0, "error": 0},
    "warn": {"warn": 1, "fail": 0.5, "pass": 0, "error": 0},
}
COUNTS = {
    "fail": ("false_pass", "not_failed"),
    "pass": ("false_reject", "not_passed"),
    "warn": ("missed", "not_warned"),
}
CELLS = [(expected, got) for expected in CREDIT for got in CREDIT[expected]]
runs = st.lists(st.sampled_from(CELLS), min_size=1, max_size=40)
quick = settings(max_examples=40)


def record_of(pairs, text="text"):
    entries = [
        Entry(
            VerdictFixture(id=f"{text}{at}", answer=f"a{text}", expected_verdict=expected, category=text),
            None if got == "error" else Answer(got),
        )
        for at, (expected, got) in enumerate(pairs)
    ]
    origin = Origin(
        verifier=Source(kind="predictions", name="p"),
        set="s",
        set_size=len(pairs),
        ranking_gates=dict(TASK.gates),
    )
    return Record(TASK, origin, entries)


@quick
@given(runs)
@example(CELLS)
def test_every_cell_scores_as_the_table_says(pairs):
    record, cells = record_of(pairs), Counter(pairs)
    assert [case.credit for case in record.cases] == [CREDIT[expected][got] for expected, got in pairs]
    assert record.score["confusion"] == {row: {got: cells[row, got] for got in CREDIT[row]} for row in CREDIT}
    rows = {row: [CREDIT[row][got] for expected, got in pairs if expected == row] for row in CREDIT}
    for row, (worst, not_correct) in COUNTS.items():
        if earned := rows[row]:
            assert (record.counts[worst].low, record.counts[worst].of) == (earned.count(0), len(earned))
            assert record.counts[not_correct].high == len(earned) - earned.count(1)
    for row, name in (("fail", "false_pass_rate"), ("pass", "false_reject_rate")):
        assert record.score[name]["value"] == (rows[row].count(0) / len(rows[row]) if rows[row] else None)
    if rows["fail"] and rows["pass"]:
        balanced = sum(sum(rows[row]) / len(rows[row]) for row in ("fail", "pass")) / 2
        assert record.score["overall"]["value"] == pytest.approx(balanced)


@quick
@given(runs)
def test_an_error_scores_exactly_as_its_rows_worst(pairs):
    worst = {"fail": "pass", "pass": "fail", "warn": "pass"}
    erring, wrong = record_of(pairs), record_of([(e, worst[e] if g == "error" else g) for e, g in pairs])
    assert erring.counts == wrong.counts
    for name in ("false_pass_rate", "false_reject_rate", "overall", "categories", "ranked"):
        assert erring.score[name] == wrong.score[name]


@quick
@given(runs, st.sampled_from(list(CREDIT)))
def test_one_verdict_for_everything_scores_a_half_and_is_unranked(pairs, always):
    score = record_of([(expected, always) for expected, _ in [*pairs, *CELLS]]).score
    assert (score["overall"]["value"], score["ranked"]) == (0.5, False)


@quick
@given(runs)
def test_a_saved_record_reads_back_the_same(pairs):
    saved = record_of(pairs).to_bytes()
    assert Record.parse(saved).to_bytes() == saved


def test_a_rank_that_a_holdouts_band_would_deny_is_not_promised():
    # 17 of 70 is under the 25% gate, but its band reaches 20.
    record = record_of([("fail", "fail")] * 40 + [("pass", "warn")] * 17 + [("pass", "pass")] * 53)
    assert (record.summary["ranked"], record.summary["ranked_on_holdout"]) == (True, False)
    assert "NOT on a holdout" in public_run.summary(record)
    assert "up to 20 of 70" in record.unranked_on_holdout


def test_score_agrees_with_a_run_that_gave_the_same_answers(tmp_path):
    fixtures = make_set(tmp_path, *((e, "[error x]" if g == "error" else f"[say {g}]") for e, g in CELLS))
    predictions = tmp_path / "p.csv"
    predictions.write_text("id,verdict\n" + "".join(f"f{at},{got}\n" for at, (_, got) in enumerate(CELLS)))
    printed = cli_json("score", predictions, "--fixtures", fixtures, "--out", tmp_path / "r.json")
    assert run_puppet(fixtures).score.items() <= printed.items()
    saved = json.loads((tmp_path / "r.json").read_text())
    assert (saved["format"], saved["version"], saved["errors"]) == ("holdout-harness/run", 1, 3)
    assert saved["false_pass_rate"] == printed["false_pass_rate"]
    with pytest.raises(harness.BadInput, match="a run record, not predictions"):
        harness.score(tmp_path / "r.json")


def test_ids_that_do_not_fit_are_named(tmp_path):
    rows = [{"id": name, "verdict": "pass"} for name in ("f0", "f0", "other")]
    with pytest.raises(harness.BadInput, match="missing: f1; repeated: f0; unknown: other"):
        harness.score(
            write_jsonl(tmp_path / "p.jsonl", rows), fixtures=make_set(tmp_path, ["pass"], ["fail"])
        )


@pytest.mark.parametrize("given", ["0.29", ".29", "29%", " 29 % ", "29.0%", 0.29])
def test_a_gate_holds_at_its_limit_exactly(tmp_path, given):
    def rate(wrong):
        return [("fail", "pass")] * wrong + [("fail", "fail")] * (100 - wrong)

    assert score_pairs(tmp_path, rate(29), max_false_pass=given).gates[0].passed
    with pytest.raises(harness.GateFailed, match=r"30 of 100\), over the limit of 29%"):
        score_pairs(tmp_path, rate(30), max_false_pass=given)


@pytest.mark.parametrize("given", ["10", "1", 10, "1.0"])
def test_an_ambiguous_limit_is_refused(given):
    with pytest.raises(harness.BadInput, match="ambiguous"):
        gates.parse_limit("false_pass_rate", given)


@pytest.mark.parametrize("given", ["", "nan", float("nan"), "-0.1", "101%", "0,1", "1e999999999", "ten"])
def test_a_limit_that_is_no_rate_is_refused(given):
    with pytest.raises(harness.BadInput, match="not a rate"):
        gates.parse_limit("false_pass_rate", given)


def test_a_gate_that_cannot_be_measured_does_not_pass(tmp_path):
    with pytest.raises(harness.GateFailed, match="False-reject rate can't be held to 100%"):
        score_pairs(tmp_path, [("fail", "fail")], max_false_reject="100%")


def test_a_failed_gate_exits_1_with_the_whole_result_and_its_files(tmp_path):
    score_pairs(tmp_path, [("fail", "pass"), ("fail", "error"), ("pass", "pass"), ("pass", "warn")])
    options = ["--max-false-pass", "0", "--max-false-reject", "0%", "--junit", "j.xml", "--out", "r.json"]
    printed = cli_json("score", "a.jsonl", "--fixtures", "set.jsonl", *options, cwd=tmp_path, status=1)
    assert [gate["passed"] for gate in printed["gates"]] == [False, True]
    assert harness.read_record(tmp_path / "r.json").score["confusion"] == printed["confusion"]
    root = ElementTree.parse(tmp_path / "j.xml").getroot()
    assert [root.get(total) for total in ("tests", "failures", "errors")] == ["6", "3", "1"]
    assert [found.get("type") for found in root.iter("failure")] == ["gate", "false pass", "conservative"]


@quick
@given(st.text(st.characters(exclude_categories=["Cs"])))
@example(HOSTILE + "\0\ufffe")
def test_any_text_stays_text_in_junit(text):
    root = ElementTree.fromstring(junit.to_xml(record_of([("fail", "pass")], text), []))
    assert [element.tag for element in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]


def test_a_fixtures_text_cannot_drive_the_terminal(tmp_path):
    fields = dict.fromkeys(("id", "answer", "category", "note", "language"), HOSTILE)
    rows = [fixture_row(0, "fail") | fields | {"expected_flags": [HOSTILE]}, fixture_row(1, "fail")]
    write_jsonl(tmp_path / "set.jsonl", rows)
    for name, verdict in (("a", "pass"), ("b", "fail")):
        write_jsonl(tmp_path / name, [{"id": row["id"], "verdict": verdict} for row in rows])
    for command in (["score", "a"], ["compare", "a", "b"]):
        shown = cli(*command, "--fixtures", "set.jsonl", cwd=tmp_path).stdout
        assert r"\x1b[2J" in shown
        assert not set("\x1b\x07\x9b\u202e") & set(shown)


@pytest.mark.parametrize(("task", "field", "value"), [("choice", "choice", "A"), ("judged", "score", 2)])
def test_the_other_tasks_are_scored_and_have_no_gates(tmp_path, task, field, value):
    fixtures = harness.read_fixtures(PUBLIC / f"{task}.jsonl").fixtures
    predictions = write_jsonl(tmp_path / "p.jsonl", [{"id": f.id, field: value} for f in fixtures])
    done = harness.score(predictions, task=task, out=tmp_path / "r.json")
    assert harness.read_record(tmp_path / "r.json").score == done.score
    assert f"{len(fixtures)} from the public {task} set" in public_run.summary(done.record)
    with pytest.raises(harness.BadInput, match=f"--max-false-pass means nothing for the {task} task"):
        harness.score(predictions, task=task, max_false_pass=0.1)
