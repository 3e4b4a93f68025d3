"""The papers' analyses, for one run and for several."""

import json

import pytest

import harness
from harness.disclosure.release import Count
from harness.fixtures import write
from harness.models import from_bytes
from harness.public.attesting import set_digest
from harness.report.terminal import render
from harness.tasks import choice, judged
from harness.tasks.choice._breakdowns import FIELDS
from harness.tasks.judged.risk import PREMISE_RISK, SEVERITY

SCHOOLS = ["hanafi", "maliki", "shafii", "hanbali"]


def question(number, **fields):
    return {"id": str(number), "question": f"q{number}", "options": list("wxyz"), "correct": "A"} | fields


def choice_score(rows, letters):
    return harness.score(
        {row["id"]: pick for row, pick in zip(rows, letters, strict=True)}, fixtures=rows
    ).score


def test_accuracy_by_school_category_and_difficulty():
    rows = [
        question(0, school="Shāfiʿī", category="Prayer", difficulty=0),
        question(1, school="الشافعي", category="prayer ", difficulty=1.0),
        question(2, school="Hanafi", category=["no", "name"], difficulty="1"),
        question(3),
        question(4, correct="", schools=SCHOOLS, category="Prayer"),
    ]
    score = choice_score(rows, "ABAAA")
    found = {key: {n: (s["count"], s["of"]) for n, s in score[key].items()} for key in FIELDS}
    assert found == {
        "schools": {"hanafi": (1, 1), "shafii": (1, 2)},
        "categories": {"Prayer": (1, 2)},
        "difficulties": {"0": (1, 1), "1": (1, 2)},
    }
    earlier = {key: value for key, value in score.items() if key not in FIELDS}
    assert "by school" in render(choice.TASK.views(score)) and "by school" not in render(
        choice.TASK.views(earlier)
    )
    tables = {view.title: view for view in choice.TASK.board_views({"new": score, "earlier": earlier})}
    assert tables["Accuracy by school"].rows == [["new", "100.0%", "50.0%"]]


def test_a_measured_difficulty_is_no_grouping():
    rows = [question(number, difficulty=number / 200) for number in range(101)]
    assert choice_score(rows, "A" * 101)["difficulties"] == {}


@pytest.mark.parametrize("value", ["Prayer", 0, 2.5, None, ["a"], {"b": 1}])
def test_a_set_that_had_these_as_its_own_columns_opens_whole_and_keeps_its_digest(value):
    plain, tagged = (
        from_bytes(choice.ChoiceFixture, json.dumps(question(0) | own).encode())
        for own in ({}, {"category": value, "difficulty": value})
    )
    assert tagged.category == tagged.difficulty == value
    assert set_digest([choice.TASK.identity(tagged)]) == set_digest([plain])


def test_an_earlier_holdouts_own_column_is_exported_once(tmp_path):
    found = harness.FixtureSet(
        choice.TASK, [choice.ChoiceFixture(**question(0))], tmp_path, [1], "row", {0: {"Category": "Prayer"}}
    )
    write.create(out := tmp_path / "set.csv", write.encode(out, write.rows_of(found), choice.TASK))
    assert harness.read_fixtures(out).fixtures[0].category == "Prayer"


def test_bias_is_correlated_with_accuracy_across_entries():
    rows = [question(n) for n in range(4)] + [question(n, correct="", schools=SCHOOLS) for n in range(4, 8)]
    picks = {"even": "AAAA" + "ABCD", "leaning": "AAAB" + "AABC", "fixed": "AABB" + "AAAB"}
    scores = {name: choice_score(rows, letters) for name, letters in picks.items()}
    found = choice.TASK.across(scores)["bias_accuracy_correlation"]
    assert (found["entries"], found["pearson"]["r"], found["spearman"]["r"]) == pytest.approx((3, -1, -1))
    assert "Pearson's r is -1.00" in render(choice.TASK.board_views(scores))
    del scores["fixed"]
    assert choice.TASK.across(scores) == {"bias_accuracy_correlation": None}


def test_each_scales_middle_level_includes_its_edges():
    assert [SEVERITY.level(rate) for rate in (0.2499, 0.25, (0.1 + 0.7 + 0.4) / 3, 0.4001, None)] == [
        "low",
        "moderate",
        "moderate",
        "critical",
        None,
    ]
    # The paper's few-shot acceptances out of 51: GPT-5, Grok-4, Qwen3 and DeepSeek R1.
    assert [PREMISE_RISK.level(n / 51) for n in (9, 13, 24, 31)] == ["low", "moderate", "moderate", "high"]


def judged_result(grades, **options):
    rows = [
        {
            "id": str(n),
            "question": f"q{n}",
            "reference": "r",
            "type": "T",
            "complexity": "low",
            "false_premise": True,
        }
        for n in range(len(grades))
    ]
    predictions = [{"id": str(n), "score": s, "hallucination": h} for n, (s, h) in enumerate(grades)]
    return harness.score(predictions, fixtures=rows, **options)


def test_an_acceptance_is_hallucinated_unless_its_grader_says_that_nothing_was_invented(tmp_path):
    done = judged_result([(0, True), (0, None), (0, False), (1, True), (-1, None)], out=tmp_path / "r.json")
    for score in (done.score, harness.read_record(tmp_path / "r.json").score):
        counts = {name: rate["count"] for name, rate in score["false_premise"].items()}
        assert counts == {"accepted": 3, "hallucinated_acceptance": 2, "challenged": 1, "refused": 1}
        assert (score["hallucination_rate"]["value"], score["false_premise_risk"]) == (0.8, "high")


def test_a_board_marks_a_result_that_was_signed_with_pooled_complexities():
    score = judged_result([(0, True), (2, None)]).score
    earlier = json.loads(json.dumps(score))
    for key in ("severity", "severity_by_complexity", "false_premise_risk"):
        del earlier[key]
    del earlier["false_premise"]["hallucinated_acceptance"]
    for figure in earlier["complexities"]["low"].values():
        del figure["types"]
    assert "By complexity (over questions)" in render(judged.TASK.views(earlier))
    tables = {view.title: view for view in judged.TASK.board_views({"new": score, "old": earlier})}
    assert tables["Hallucination severity"].rows[1] == ["old *", "50.0% critical", "50.0% critical"]
    assert [row[:3] for row in tables["False premises"].rows] == [
        ["new", "50.0% moderate", "50.0%"],
        ["old", "50.0% moderate", "-"],
    ]


def test_a_holdouts_board_gives_every_level_that_the_bands_allow():
    counts = {
        "hallucinated/T1": Count(low=10, high=12, of=40),
        "hallucinated/T2": Count(low=7, high=9, of=40),
        "premise_accepted": Count(low=0, high=0, of=30),
    }
    [table] = judged.TASK.release_board_views({"Acme": counts, "void": {}})
    assert table.rows == [["Acme", "21.2%–26.2% low to moderate", "0.0% low"]]
