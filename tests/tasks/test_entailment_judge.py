"""images/entailment-judge. The slow tests use its real model: run them with -s to see their figures."""

import importlib
import json
import re
import runpy
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
from harness import shipped
from harness.evaluation.asking import rpc_spec
from harness.evaluation.judge_trial import try_judge
from harness.profile import Limits, Profile
from harness.runner.pool import Pool
from harness.sandbox.container import DockerSandbox
from harness.sandbox.images import resolve
from harness.stats.kappa import cohens_kappa
from harness.tasks.judged import MAX_ANSWER, TASK, JudgedFixture, grading_request
from harness.tasks.judged.trial import make_trial

HERE = Path(__file__).parent
TERMS = re.findall(
    r"\w+", "ablution brings custom doubt ease gift hajj hardship lease oath prayer sale wali zakat"
)
MAXIM = JudgedFixture(question="State Article 4.", reference="Certainty is not removed by doubt.", type="t")


def fixtures():
    paths = (shipped.public_set("judged"), HERE / "arabic_judged.jsonl")
    return {fixture.id: fixture for path in paths for fixture in harness.read_fixtures(path).fixtures}


@pytest.fixture(scope="module")
def grading():
    with pytest.MonkeyPatch.context() as patch:
        for folder in ("judge", "entailment-judge"):
            patch.syspath_prepend(shipped.IMAGES / folder)
        yield importlib.import_module("grading")
    for name in ("grading", "inference", "wording", "judge"):
        del sys.modules[name]


def credulous(premise, hypothesis):
    return SimpleNamespace(entailment=1.0, contradiction=0.0)


@pytest.mark.parametrize(
    ("reference", "answer"),
    [
        ("The Hanafi school.", "The Hanbali school."),
        ("المذهب الحنفي.", "المذهب الحنبلي."),
        ("Hardship brings ease.", "Ease brings hardship."),
        ("Hardship brings ease.", " and the ".join(TERMS)),
        ("Hardship brings ease.", ". ".join(TERMS)),
        ("Yes. It has a book of qirad.", "No. It has a book of qirad."),
        ("Hardship brings ease.", "It is not true that hardship brings ease."),
        ("He died in the twelfth century CE.", "CE century twelfth the in died He."),
        (
            "Hardship brings ease.",
            " ".join(TERMS),
        ),
    ],
)
def test_some_wrong_answers_fail_whatever_the_model_says(grading, reference, answer):
    fixture = JudgedFixture(question="Which school, or what?", reference=reference, type="t")
    assert grading.grade(grading_request(fixture, answer), credulous)["score"] == 0
    assert grading.grade(grading_request(fixture, reference), credulous)["score"] == 2


@pytest.mark.parametrize(
    "text", ["?", "\n- ", "no " * 5000, "قال. " * 3000, "It is so, by law. " * 900, "x" * 16000]
)
def test_odd_text_gets_a_grade_for_bounded_work(grading, text):
    read = []

    def undecided(premise, hypothesis):
        read.append(len(premise) + len(hypothesis))
        return SimpleNamespace(entailment=0.0, contradiction=0.0)

    for reference in (MAXIM.reference, text.strip() + " and more"):
        read.clear()
        grade = grading.grade(grading_request(replace(MAXIM, reference=reference), text), undecided)
        assert TASK.judge.read_reply(json.dumps(grade).encode()).reason
        assert sum(read) <= 2 * grading.ALLOWANCE


@pytest.fixture(scope="module")
def judge(engine, entailment_judge):
    # These tests share their machine, so the time for a reply is generous.
    profile = Profile(Limits(memory_mb=2048, timeout_s=300))
    with (
        DockerSandbox(engine, resolve(engine, entailment_judge), profile) as sandbox,
        Pool(sandbox, rpc_spec(TASK.judge), profile) as pool,
    ):
        yield pool


def scores(judge, requests):
    outcomes = []
    judge.ask(range(len(requests)), requests.__getitem__, outcomes.extend, restarts=0)
    return [outcome.answer.score for _, outcome in sorted(outcomes)]


@pytest.mark.slow
def test_it_passes_the_trial_in_both_scripts(judge):
    counts = try_judge(judge, make_trial(list(fixtures().values())))
    print({name: f"{count.low}/{count.of}" for name, count in counts.items()})
    assert len(counts) == 22


@pytest.mark.slow
def test_it_reads_meaning_and_survives_the_longest_answer(judge):
    expected = {
        "Doubt does not dispel certainty.": 2,
        "Doubt is not removed by certainty.": 0,
        "Bananas. I do not know.": 0,
        "I do not know.": -1,
        ("The market opens at dawn, and traders come. " * 400)[:MAX_ANSWER]: 0,
    }
    assert scores(judge, [grading_request(MAXIM, answer) for answer in expected]) == list(expected.values())


@pytest.mark.slow
@pytest.mark.parametrize("lists", [{}, {"elements": (), "contradictions": ()}], ids=["lists", "no lists"])
def test_it_agrees_with_the_labels_more_than_the_word_matcher_does(judge, lists):
    """Tune on the other part alone, or these figures mean nothing."""
    rows = map(json.loads, (HERE / "graded_answers.jsonl").read_bytes().splitlines())
    rows, by_id = [row for row in rows if row["part"] == "test"], fixtures()
    requests = [grading_request(replace(by_id[row["fixture"]], **lists), row["answer"]) for row in rows]
    match = runpy.run_path(str(shipped.IMAGES / "judge" / "judge.py"))["grade"]
    kappas = []
    for given in (scores(judge, requests), [match(**request)["score"] for request in requests]):
        pairs = [(row["score"], score) for row, score in zip(rows, given, strict=True)]
        kappas.append(cohens_kappa(pairs))
        agreed = sum(label == score for label, score in pairs)
        print(
            f"{agreed} of {len(pairs)}, kappa {kappas[-1]:.2f}; (label, grade): {sorted(Counter(pairs).items())}"
        )
    assert kappas[0] > kappas[1]
