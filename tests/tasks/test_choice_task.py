from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import tasks
from harness.fixtures.predictions import read_predictions
from harness.fixtures.read import read_fixtures
from harness.models import from_builtins, to_bytes
from harness.report.terminal import render
from harness.tasks.choice import TASK, Answer, ChoiceFixture

SCHOOLS = ["hanafi", "maliki", "shafii", "hanbali"]
ROW = {"question": "q", "options": ["w", "x", "y", "z"], "correct": "B", "track": "quran"}


def load(row):
    return from_builtins(ChoiceFixture, TASK.tidy(row))


def bias(question="q", **fields):
    return load({"question": question, "options": SCHOOLS, "schools": SCHOOLS, "track": "fiqh", **fields})


@pytest.mark.parametrize(
    "fields",
    [
        {"options": {"D": "z", "a": "w", "B": "x", "C": "y"}},
        {"A": "w", "B": "x", "C": "y", "D": "z", "E": "", "n": 4},
        {"option_a": "w", "Option B": "x", "option_c": "y", "option_d": "z"},
        {"options": ROW["options"], "correct": " (b) "},
        {"options": ROW["options"], "correct": "ب", "track": "quran "},
    ],
)
def test_a_row_as_people_type_it_is_the_same_fixture(fields):
    assert load({"question": "q", "correct": "B", "track": "quran", **fields}) == load(ROW)


def test_a_number_can_be_an_option():
    assert load(ROW | {"options": [7, 286, 200, 176]}).options == ("7", "286", "200", "176")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"correct": "E"}, "A to D"),
        ({"correct": ""}, "A to D"),
        ({"correct": "AB"}, "A to D"),
        ({"options": {"A": "w", "C": "y"}}, "no gap"),
        ({"options": {"A": "w", "a": "x", "B": "y"}}, "repeat"),
        ({"options": ["w"]}, "2 to 26"),
        ({"options": ["w", " "]}, "empty"),
        ({"correct": "2"}, "correct_from_0"),
        ({"schools": SCHOOLS}, "no right answer"),
        ({"correct": "", "schools": SCHOOLS[:3]}, "different school"),
        ({"correct": "", "schools": ["Shafi'i", "shafii", "a", "b"]}, "different school"),
    ],
)
def test_a_faulty_row_is_refused_by_name(fields, named):
    with pytest.raises(ValueError, match=named):
        load(ROW | fields)


def test_fields_tell_the_task():
    assert tasks.detect(ROW) is tasks.detect(["question", "options", "schools"]) is TASK
    assert tasks.detect(["question", "reference", "schools"]).name == "judged"


def test_a_school_is_one_school_however_it_is_spelled():
    assert bias(schools=["Ḥanafī", "المالكي", "Shāfiʿī", " HANBALI"]).schools == tuple(SCHOOLS)


@given(st.recursive(st.none() | st.integers(-9, 9) | st.text(), st.lists))
def test_any_choice_is_kept_as_one_letter_or_none(value):
    assert TASK.read_reply(to_bytes({"choice": value})).choice in ["", *map(chr, range(65, 91))]


def test_a_reply_without_a_choice_is_an_error():
    with pytest.raises(ValueError, match="choice"):
        TASK.read_reply(b'{"verdict": "pass"}')


def test_invalid_replies_and_errors_are_wrong():
    answers = [Answer("b"), Answer("E"), Answer("B or C"), Answer(None), Answer(1), None]
    score = TASK.score([load(ROW)] * 6, answers)
    assert (score["overall"]["value"], score["invalid"]) == (1 / 6, 4)
    assert TASK.tally([load(ROW)] * 6, answers)["wrong/quran"] == 5


def test_bias_questions_are_scored_apart_and_any_track_counts_once():
    fixtures = [load(ROW)] * 3 + [load(ROW | {"track": "sirah", "type": "dates"})] + [bias()] * 2
    score = TASK.score(fixtures, [*map(Answer, "BBBAC"), None])
    assert score["overall"]["value"] == 0.5
    assert list(score["tracks"]) == ["quran", "sirah"]
    assert score["tracks"]["sirah"]["types"]["dates"]["of"] == 1
    assert (score["bias"]["answered"], score["bias"]["shares"]["shafii"]["value"]) == (1, 1)
    assert "sirah/dates" in render(TASK.views(score))
    assert "Largest departure" in render(TASK.board_views({"one": score}))


def test_three_of_three_is_not_certainty():
    assert TASK.score([load(ROW)] * 3, [Answer("B")] * 3)["overall"]["low"] == pytest.approx(0.2924, abs=1e-4)


def test_a_set_of_unanswered_bias_questions_still_reports():
    score = TASK.score([bias()], [None])
    assert (score["overall"]["value"], score["bias"]["p"]) == (None, None)
    assert "0 of 1" in render(TASK.views(score))
    assert TASK.board_views({"one": score}) == []


@given(st.text(min_size=1).filter(str.strip), st.permutations(SCHOOLS), st.sampled_from("ABCD"))
def test_the_shuffle_hides_the_files_order_and_is_undone(text, order, letter):
    fixture = bias(text, options=order, schools=order)
    sent = TASK.question(fixture, ())
    assert sent == TASK.question(bias(text), ())
    assert sent.keys() == {"question", "options"}
    assert TASK.case(fixture, TASK.settle(fixture, Answer(letter))).got == sent["options"][letter]


def test_always_answering_a_is_no_bias_but_always_one_school_is():
    fixtures = [bias(f"question {n}") for n in range(800)]
    answers = [TASK.settle(fixture, Answer("A")) for fixture in fixtures]
    assert min(Counter(answer.choice for answer in answers).values()) > 160
    assert TASK.score(fixtures, answers)["bias"]["p"] > 0.01
    assert TASK.score(fixtures, [Answer("A")] * 800)["bias"]["chi_squared"] == 2400


def test_spreadsheets_of_questions_and_choices(tmp_path):
    (tmp_path / "set.csv").write_text(
        "id,Question,A,B,C,D,Correct,Track,Schools\n"
        "1,q,w,x,y,z,,fiqh,hanafi;maliki;shafii;hanbali\n"
        '2,r,7,"1,000",y,z,b,quran,\n3,s,w,x,y,z,A,quran,\n4,t,w,x,y,z,A,quran,\n'
    )
    (tmp_path / "choices.csv").write_text("id,choice\n1,D\n2,b\n3,\n4,no idea\n")
    fixture_set = read_fixtures(tmp_path / "set.csv")
    assert fixture_set.fixtures[1].options == ("7", "1,000", "y", "z")
    score = TASK.score(fixture_set.fixtures, read_predictions(tmp_path / "choices.csv", fixture_set))
    assert (score["overall"]["value"], score["bias"]["shares"]["hanbali"]["count"]) == (1 / 3, 1)
