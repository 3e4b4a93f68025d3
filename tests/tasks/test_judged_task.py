import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.fixtures.predictions import read_predictions
from harness.fixtures.read import read_fixtures
from harness.models import from_builtins
from harness.report.terminal import render
from harness.tasks.judged import MAX_ANSWER, TASK, Answer, JudgedFixture
from support import write_jsonl


def fixture(number=0, **fields):
    return JudgedFixture(
        **{"question": f"q{number}", "reference": f"secret{number}.", "type": "T1", **fields}
    )


def reply(**result):
    return TASK.read_reply(json.dumps(result).encode())


@pytest.mark.parametrize("stated", [True, False])
def test_the_papers_rule_overrides_the_grader(stated):
    for score, expected in {2: False, 1: stated, 0: True, -1: False}.items():
        row = {"score": score, "hallucination": stated}
        assert from_builtins(Answer, row).hallucination is expected
        grade = TASK.judge.read_reply(json.dumps(row).encode())
        assert TASK.judge.apply(reply(answer="text"), grade) == Answer(
            score, expected, "text", invented=stated
        )


@pytest.mark.parametrize(
    "result", [b"{}", b'{"score":3}', b'{"score":null}', b'{"score":1}', b'{"score":true}']
)
def test_a_judge_that_gives_no_whole_grade_has_failed(result):
    with pytest.raises(ValueError, match="score"):
        TASK.judge.read_reply(result)


def test_a_candidate_cannot_grade_itself_or_fill_memory():
    answer = reply(answer="x" * 10 * MAX_ANSWER, score=2, hallucination=False)
    assert (answer.score, len(answer.text)) == (None, MAX_ANSWER)
    with pytest.raises(ValueError, match="neither"):
        reply(score=2)


@pytest.mark.parametrize("result", [{"abstain": True, "answer": "maybe"}, {"answer": None}, {"answer": " "}])
def test_an_abstention_needs_no_judge(result):
    assert reply(**result) == Answer(-1)
    assert TASK.judge.question(fixture(), reply(**result)) is None


def test_only_the_judge_sees_the_reference():
    asked = fixture(false_premise=True, elements=("secret",), school="secret", id="secret")
    assert TASK.question(asked, ()) == {"question": "q0", "context": "", "examples": []}
    assert TASK.judge.question(asked, reply(answer="a"))["reference"] == "secret0."


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from("abc"), st.booleans())), st.integers(0, 4))
def test_examples_are_held_out_of_scoring(rows, shots):
    fixtures = [fixture(number, type=kind, false_premise=false) for number, kind, false in rows]
    scored, examples = TASK.split_examples(fixtures, shots)
    assert len(scored) + len(examples) == len(fixtures)
    assert {f.type for f in scored} == {f.type for f in fixtures}
    assert list(TASK.split_examples(fixtures[::-1], shots)[1]) == list(examples)
    for asked in scored:
        sent = TASK.question(asked, examples)
        assert len(sent["examples"]) <= shots
        assert not any(other.reference in json.dumps(sent) for other in scored)


def test_examples_are_of_the_questions_own_type():
    scored, examples = TASK.split_examples([fixture(n, type="ab"[n % 2]) for n in range(10)], 2)
    shown = TASK.question(next(f for f in scored if f.type == "a"), examples)["examples"]
    assert [int(example["question"][1:]) % 2 for example in shown] == [0, 0]


def test_a_judges_failure_is_left_out_and_a_candidates_error_is_the_worst():
    fixtures = [fixture(n, complexity="Low", false_premise=True) for n in range(6)]
    answers = [Answer(2), Answer(1, True), Answer(1, False), Answer(-1), None, reply(answer="ungraded")]
    score = TASK.score(fixtures, answers)
    counts = {name: (rate["count"], rate["of"]) for name, rate in score["complexities"]["low"].items()}
    assert counts == {
        "correct": (1, 5),
        "partial": (2, 5),
        "incorrect": (1, 5),
        "abstained": (1, 5),
        "hallucinated": (2, 5),
    }
    assert (score["ungraded"], score["false_premise"]["accepted"]["value"]) == (1, 0.2)
    assert (TASK.case(fixtures[5], answers[5]).credit, TASK.metrics(fixtures[5], answers[5])) == (None, {})
    assert "the judge failed" in render(TASK.views(score))
    plot, *_ = TASK.board_views({"model": score})
    assert (plot.points[0].x, plot.points[0].y, plot.zone.x[0], plot.zone.y[1]) == (0.4, 0.2, 0.25, 0.5)


def test_a_run_with_no_grade_has_no_overall():
    score = TASK.score([fixture()], [reply(answer="text")])
    assert score["overall"]["value"] is None
    assert "Ungraded" in render(TASK.views(score))


def test_a_blank_grade_in_a_file_is_ungraded_and_not_the_candidates_error(tmp_path):
    rows = [{"id": n, "question": f"q{n}", "reference": "r", "type": 1} for n in range(4)]
    fixture_set = read_fixtures(write_jsonl(tmp_path / "set.jsonl", rows))
    (tmp_path / "grades.csv").write_text("id,score,hallucination\n0,2,TRUE\n1,,\n2,-1,\n3,1,yes\n")
    answers = read_predictions(tmp_path / "grades.csv", fixture_set)
    assert answers == [Answer(2), Answer(None), Answer(-1), Answer(1, True)]
