"""Runs with real evidence and no container, and sets of each task to correct."""

import hashlib
from unittest import mock

import harness
from harness import tasks
from harness.custody.editions import open_edition
from harness.custody.evidence import seal_evidence
from harness.custody.results import enter_result
from harness.models import to_bytes
from harness.tasks import choice, verdict
from harness.tasks.examples import split_examples
from harness.tasks.judged import grades
from harness.trust import policy
from harness.trust.bundle import Subject
from harness.trust.statements import today
from support import fixture_row, write_jsonl

SCHOOLS = ["hanafi", "maliki", "shafii", "hanbali"]


def words(number):
    return fixture_row(number, "pass")["answer"].removesuffix(" [say pass]")


def choice_rows(tracks, bias=0):
    names = [name for name, size in tracks.items() for _ in range(size)]
    rows = [
        {
            "id": f"c{at}",
            "question": words(at),
            "options": ["x", "y", "z"],
            "correct": "ABC"[at % 3],
            "track": name,
        }
        for at, name in enumerate(names)
    ]
    return rows + [
        {
            "id": f"b{at}",
            "question": words(900 + at),
            "options": list("pqrs"),
            "schools": SCHOOLS,
            "track": names[0],
        }
        for at in range(bias)
    ]


def judged_rows(types):
    names = [name for name, size in types.items() for _ in range(size)]
    return [
        {
            "id": f"j{at}",
            "question": words(at),
            "reference": f"r{at}",
            "type": name,
            "complexity": str(at % 2),
        }
        for at, name in enumerate(names)
    ]


def replies(task, fixtures, shots=0, seed=0):
    """The settled answers of a verifier whose reply depends on its request alone."""
    scored, examples = split_examples(task, fixtures, shots)
    kinds = {
        "verdict": [*map(verdict.Answer, verdict.VERDICTS), None],
        "choice": [*map(choice.Answer, "ABCD?"), None],
        "judged": [*map(grades.Answer, (2, 0, -1)), grades.Answer(1, True), grades.Answer(1, False), None],
    }[task.name]
    digests = (hashlib.sha256(to_bytes([seed, task.question(f, examples)])).digest() for f in scored)
    given = (kinds[digest[0] % len(kinds)] for digest in digests)
    return scored, [answer and task.settle(f, answer) for f, answer in zip(scored, given, strict=True)]


def enter_answered_run(ws, org="Acme", *, seed=0, level="standard", holdout="main", evidence=seal_evidence):
    """Charge and sign a run of that verifier, and store its evidence."""
    image = Subject.of(f"image:{seed}", hashlib.sha256(bytes([seed])).hexdigest())
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        target = writer.history.holdout(holdout)
        manifest, task = target.manifest, tasks.get(target.manifest.task)
        scored, answers = replies(task, open_edition(ws, target.current), manifest.policy.shots, seed)
        profile = policy.profile_for(manifest.policy, isolate=False, runtime=None, gpus=None)
        position = writer.append(target.next_charge(org, level, image, profile, today(), harness.__version__))
        counts = policy.plan_for(manifest, level).release(task.tally(scored, answers))
        stored = evidence(answers, [None if answer else "crash" for answer in answers], manifest.holders)
        return enter_result(writer, writer.history.runs[position], counts, stored)[1]


def with_any_judge():
    """A judge's digest follows from its name, and it passes its trial."""
    return mock.patch.multiple(
        "harness.evaluation.for_sealing.DockerForSealing",
        pin=lambda _, name: Subject.of(name, hashlib.sha256(name.partition(":")[0].encode()).hexdigest()),
        try_judge=lambda *_: None,
    )


def reseal(ws, rows=None, **options):
    source = rows and write_jsonl(ws.path / "corrected.jsonl", rows)
    rules = harness.Rules(**options.pop("rules", {}))
    return harness.reseal(source, name="main", rules=rules, workspace=ws, **options)


def relabelled(rows, *positions):
    other = {"fail": "pass", "pass": "fail"}
    return [
        row | {"expected_verdict": other[row["expected_verdict"]]} if at in positions else row
        for at, row in enumerate(rows)
    ]


def history(ws):
    with ws.ledger() as ledger:
        return ledger.read()


def audited(ws):
    harness.publish(ws.path / "site", workspace=ws)
    return harness.audit(ws.path / "site", key=ws.public_key).ledger
