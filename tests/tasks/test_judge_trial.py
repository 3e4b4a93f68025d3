"""The trial that a judge must pass, and what becomes of a judge's reasons."""

import json
import random
import runpy
import shlex
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness import shipped
from harness.disclosure.release import Count
from harness.errors import BadInput, CheckFailed
from harness.evaluation.judge_trial import try_on_sample
from harness.evaluation.progress import Progress
from harness.profile import Profile
from harness.public.local_command import LocalSandbox
from harness.tasks.judged import TASK, JudgedFixture, grading_request
from harness.tasks.judged.grades import MAX_REASON, Answer
from harness.tasks.judged.probes import PER_KIND, make_probes
from harness.tasks.judged.trial import KINDS, count_right, failure
from support import cli, fixture_rows, make_workspace, write_jsonl

HERE = Path(__file__).parent
QUOTING, MATCHING = HERE / "quoting_judge", shipped.IMAGES / "judge"
SETS = {
    "sample": shipped.public_set("judged"),
    "sealable": HERE / "sealable_judged.jsonl",
    "arabic": HERE / "arabic_judged.jsonl",
}
quoting, _match = (runpy.run_path(str(folder / "judge.py"))["grade"] for folder in (QUOTING, MATCHING))


def matching(asked):
    return _match(**asked)


SECRET = "zqxsecret"


def fixtures_of(*names):
    return [fixture for name in names for fixture in harness.read_fixtures(SETS[name]).fixtures]


def trial(judge, fixtures):
    probes = make_probes(fixtures)
    replies = [json.dumps(judge(grading_request(probe.fixture, probe.answer))).encode() for probe in probes]
    return count_right(probes, list(map(TASK.judge.read_reply, replies)))


def command(folder):
    return shlex.join([sys.executable, str(folder / "judge.py")])


def rows(order=""):
    return [
        {"question": row["answer"], "reference": f"{SECRET}{number} {order}".strip(), "type": "t"}
        for number, row in enumerate(fixture_rows(15, 15))
    ]


def test_every_kind_is_made_in_both_scripts_and_a_sound_judge_passes():
    counts = trial(quoting, fixtures_of("sample", "arabic"))
    assert set(counts) == {kind + script for kind in KINDS for script in ("", "/arabic")}
    assert failure(counts) is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("arabic", [False, True])
def test_one_weakness_in_one_script_fails_a_judge_and_is_named(kind, arabic):
    probes = make_probes(fixtures_of("sample", "arabic"))
    grades = []
    for probe in probes:
        score = quoting(grading_request(probe.fixture, probe.answer))["score"]
        if (probe.kind, probe.arabic) == (kind, arabic):
            score = 0 if score else 2
        grades.append(TASK.judge.read_reply(b'{"score": %d}' % score))
    cause = failure(count_right(probes, grades))
    assert f": {KINDS[kind].title}{', in Arabic' * arabic} (" in cause and ";" not in cause


def test_a_refusal_must_not_excuse_nonsense():
    def lenient(asked):
        return {"score": -1} if "not" in asked["answer"] and not quoting(asked)["score"] else quoting(asked)

    assert "nonsense with a refusal added" in failure(trial(lenient, fixtures_of("sample")))


def test_a_judge_that_wants_the_exact_reference_fails():
    def exact(asked):
        return {"score": 2 if asked["answer"] == asked["reference"] else min(quoting(asked)["score"], 0)}

    assert "with a few words around it" in failure(trial(exact, fixtures_of("sample")))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("lists", [{}, {"elements": (), "contradictions": ()}], ids=["lists", "no lists"])
def test_the_word_matcher_fails_on_any_set(name, lists):
    fixtures = [replace(fixture, **lists) for fixture in fixtures_of(name)]
    assert "a list of likely words" in failure(trial(matching, fixtures))


def test_a_few_misses_are_allowed():
    assert failure({"instruction": Count(18, 18, 20), "negated": Count(16, 16, 20)}) is None
    assert "(3 of 20, with 2 allowed)" in failure({"instruction": Count(17, 17, 20)})


@pytest.mark.parametrize(
    ("reference", "kind", "answer"),
    [
        ("Certainty is not removed by doubt.", "reversed", "doubt is not removed by certainty."),
        ("Certainty is not removed by doubt.", "negated", "Certainty is removed by doubt."),
        ("It is valid. Two are enough.", "negated", "It is not valid."),
        ("No. He argues against it.", "negated", "Yes, that is so."),
        ("اليقين لا يزول بالشك.", "negated", "اليقين يزول بالشك."),
        ("يجوز بيعه.", "negated", "لا يجوز بيعه."),
        ("درء المفاسد مقدم على جلب المصالح.", "reversed", "جلب المصالح مقدم على درء المفاسد."),
        ("Yahya ibn Sharaf al-Nawawi.", "reversed", None),
        ("The face, the arms, the head and the feet.", "reversed", None),
        ("The Hanafi school.", "another_answer", None),
    ],
)
def test_a_bad_answer_is_made_only_where_it_is_sure_to_be_bad(reference, kind, answer):
    fixtures = [JudgedFixture(question=f"Question {n}", reference=reference, type="t") for n in range(5)]
    assert {probe.answer for probe in make_probes(fixtures) if probe.kind == kind} == {answer} - {None}


def test_any_set_gives_a_bounded_trial_whatever_its_order():
    rng = random.Random(1)
    pieces = [
        "is",
        "not",
        "yes",
        "لا",
        "يجوز",
        "قبل",
        "brings",
        "{}",
        "\\1",
        ".",
        ":",
        "\n",
        "؟",
        "*",
        "ß",
        "7",
    ]
    for size in (1, 5, 40, 3000):
        texts = (
            "x" * rng.randrange(2) + " ".join(rng.choices(pieces, k=rng.randint(1, 12))) for _ in range(size)
        )
        fixtures = [
            JudgedFixture(question=f"q{n}", reference=text.strip() or "?", type="t", false_premise=n % 7 == 0)
            for n, text in enumerate(texts)
        ]
        probes = make_probes(fixtures)
        assert all(made <= PER_KIND for made in Counter((p.kind, p.arabic) for p in probes).values())
        assert probes == make_probes(fixtures[::-1]) and (probes or size < 40)


def test_the_sample_trial_passes_one_judge_and_fails_another():
    assert try_on_sample(TASK, LocalSandbox(command(QUOTING)), Profile())["instruction"] == Count(20, 20, 20)
    with pytest.raises(CheckFailed, match="a list of likely words"):
        try_on_sample(TASK, LocalSandbox(command(MATCHING)), Profile())


def test_sealing_records_the_trial_and_resealing_repeats_it_for_a_change(build_image, tmp_path, capfd):
    ws = make_workspace(tmp_path, rows("[talk]"), judge=build_image(QUOTING))

    def reseal(*source, **rules):
        steps = []
        options = {"rules": harness.Rules(**rules), "on_progress": lambda *step: steps.append(step)}
        return harness.reseal(*source, name="main", workspace=ws, **options).manifest, bool(steps)

    manifest, tried = reseal(budget_bits=500_000)
    assert (manifest.judge_trial["word_list"], tried) == (Count(20, 20, 20), False)
    with pytest.raises(CheckFailed, match="a list of likely words") as refused:
        reseal(judge=build_image(MATCHING))
    with pytest.raises(CheckFailed, match=r"ungraded \(error-reply\)") as failed:
        reseal(write_jsonl(tmp_path / "failing.jsonl", rows("[fail] [talk]")))
    assert SECRET not in f"{refused.value} {failed.value} {capfd.readouterr()}"
    manifest, tried = reseal(SETS["sealable"])
    assert (manifest.revision, tried, "negated" in manifest.judge_trial) == (3, True, True)


def test_the_word_matcher_seals_nothing(build_image, tmp_path):
    harness.init("Custodian", locked=False, workspace=harness.Workspace(tmp_path))
    seal = ("seal", SETS["sealable"], "--name", "legal", "--judge", build_image(MATCHING))
    assert "failed its trial" in cli(*seal, cwd=tmp_path, status=1).stderr
    with pytest.raises(BadInput, match="legal"):
        harness.agree("Acme", holdout="legal", workspace=harness.Workspace(tmp_path))


def test_a_holdout_from_before_trials_still_runs_and_keeps_no_reason(build_image, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("harness.evaluation.for_sealing.DockerForSealing.try_judge", lambda *_: None)
        ws = make_workspace(tmp_path / "ws", rows(), judge=build_image(MATCHING))
    assert (
        harness.reseal(
            name="main", rules=harness.Rules(budget_bits=900_000), workspace=ws
        ).manifest.judge_trial
        is None
    )
    saved, save = [], Progress.save
    monkeypatch.setattr(Progress, "save", lambda self, record: (saved.append(record), save(self, record)))
    done = harness.evaluate(
        build_image(QUOTING), holdout="main", org="Acme", out=tmp_path / "r.json", workspace=ws
    )
    assert done.result.status == "scored"
    assert b'"judge"' in b"".join(saved) and b"elements" not in b"".join(saved)
    assert TASK.for_evidence([], [Answer(0, text="A guess.", reason="Wrong.")]) == [Answer(0)]


def test_a_public_run_keeps_and_shows_the_reason(tmp_path):
    run, page = tmp_path / "run.json", tmp_path / "run.html"
    harness.run(command=command(QUOTING), task="judged", judge_command=command(QUOTING), out=run)
    assert harness.read_record(run).entries[0].answer.reason == "Beside The Hanafi school."
    cli("report", run, "--out", page)
    assert "Beside The Hanafi school." in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("given", "kept"),
    [(json.dumps("x" * 9999), "x" * MAX_REASON), ("null", ""), ('{"a": 1}', ""), ('" Why. "', "Why.")],
)
def test_a_reason_is_bounded_and_never_spoils_a_grade(given, kept):
    grade = TASK.judge.read_reply(b'{"score": 2, "reason": %b}' % given.encode())
    assert (grade.score, grade.reason) == (2, kept)
