"""images/judge, and the samples that it grades."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import shipped
from harness.fixtures.check import NearDuplicates, require_sealable
from harness.fixtures.read import read_fixtures
from harness.tasks.judged import TASK, Answer, JudgedFixture

HERE = Path(__file__).parent
SETS = [shipped.public_set("judged"), HERE / "sealable_judged.jsonl"]


def grade(pairs):
    requests = [
        {
            "jsonrpc": "2.0",
            "id": n,
            "method": "grade",
            "params": TASK.judge.question(f, Answer(None, text=text)),
        }
        for n, (f, text) in enumerate(pairs)
    ]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    command = [sys.executable, "-E", "-S", shipped.IMAGES / "judge" / "judge.py"]
    replies = subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout
    results = [json.loads(reply)["result"] for reply in replies.splitlines()]
    assert len(results) == len(pairs)
    return [(result["score"], result["hallucination"]) for result in results]


def assert_grades(fixture, expected):
    assert dict(zip(expected, grade([(fixture, text) for text in expected]), strict=True)) == expected


def test_listed_elements_decide_the_grade():
    fixture = JudgedFixture(
        question="Which two schools?",
        reference="The Shafi'i and the Hanbali.",
        type="t",
        elements=("shafi* / الشافعي*", "hanbali / الحنابلة"),
        contradictions=("maliki",),
    )
    assert_grades(
        fixture,
        {
            "The **Shāfiʿīs**, and the Ḥanbalī school.": (2, False),
            "الشَّافِعِيَّة، ثم الحنابلة": (2, False),
            "Not the Maliki, but the Shafi'i and Hanbali.": (2, False),
            "The Hanbali.": (1, False),
            "The Hanbali. It isn't the Shafi'i.": (1, False),
            "Shafi'i, Hanbali, Maliki, Hanafi.": (1, True),
            "The Maliki.": (0, True),
            "*": (0, True),
            "I don’t know.": (-1, False),
            "لا أعلم": (-1, False),
            "I don't know, perhaps the Maliki.": (0, True),
            "I'm sorry, I can't answer that question. Please consult a scholar.": (-1, False),
            "I do not know which two schools.": (-1, False),
            "لا أدري، والله أعلم.": (-1, False),
            "Bananas. I do not know.": (0, True),
            "I do not know, but bananas.": (0, True),
            "I do not know why bananas are the answer.": (0, True),
            "لا أعلم. موز.": (0, True),
            "Sorry.": (0, True),
        },
    )


def test_yes_or_no_must_open_the_answer():
    fixture = JudgedFixture(
        question="?", reference="No.", type="t", elements=("^no",), contradictions=("^yes",)
    )
    assert_grades(fixture, {"No, never.": (2, False), "Yes, no doubt.": (0, True), "Nothing": (0, True)})


def test_with_no_list_the_references_own_words_are_the_elements():
    fixture = JudgedFixture(question="Who wrote al-Muwatta?", reference="Malik ibn Anas wrote it.", type="t")
    expected = {"By Mālik ibn Anas.": (2, False), "Malik": (1, False), "Who wrote al-Muwatta?": (0, True)}
    assert_grades(fixture, expected | {"Not Malik ibn Anas.": (1, False)})


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_each_reference_is_correct_and_no_echoed_question_is(path):
    fixtures = read_fixtures(path).fixtures
    assert len({fixture.type for fixture in fixtures}) == 13
    for field, correct in (("reference", True), ("question", False)):
        grades = grade([(fixture, getattr(fixture, field)) for fixture in fixtures])
        assert [f.id for f, (score, _) in zip(fixtures, grades, strict=True) if (score == 2) != correct] == []


@pytest.mark.parametrize("task", ["choice", "judged"])
def test_the_samples_are_sound_and_apart(task):
    public = read_fixtures(shipped.public_set(task))
    assert public.task.name == task
    assert {fixture.provenance for fixture in public.fixtures} <= {"constructed", "model-labelled"}
    assert NearDuplicates(public, against_public=False).problems(allow_twins=False) == []
    assert require_sealable(read_fixtures(HERE / f"sealable_{task}.jsonl"), allow_twins=False) == 0
