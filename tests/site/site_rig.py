"""Ledgers for the leaderboard's tests, made without a container."""

import hashlib
import json
import random
from types import SimpleNamespace
from unittest import mock

import harness
from harness import shipped, tasks
from harness.profile import Profile
from harness.public.attesting import enter_public_run
from harness.tasks import choice, verdict
from harness.tasks.judged import grades
from harness.trust import policy
from harness.trust.bundle import Subject
from support import ROOT, enter_run, fixture_row, write_jsonl

VECTORS = ROOT / "tests" / "vectors"
MARKUP = "<img src=x onerror=alert(1)></script><b>&amp;"
FORMULA = '=HYPERLINK("x","y")'
ARABIC = "مَركز الإفتاء"
LONG = "W" * 200
JUDGE = Subject.of("judge:1", "ab" * 32)


def counts(false_pass=0, false_reject=0, **others):
    return {
        "false_pass": false_pass,
        "not_failed": false_pass,
        "false_reject": false_reject,
        "not_passed": false_reject,
    } | others


def enter(workspace, org, *runs, holdout="main", **options):
    """An agreement, and a run for each of `runs`: counts, "void", or None for an unfinished one."""
    harness.agree(org, holdout=holdout, budget_bits=2000, workspace=workspace)
    for run in runs:
        tally, status = (run, "scored") if isinstance(run, dict) else ((), run)
        enter_run(workspace, tally, holdout=holdout, org=org, status=status, **options)


def enter_public(workspace, org, task_name, answer, *, fixtures=None, judge=None, score=None):
    """A signed public run whose answer to each fixture is `answer(position, fixture)`."""
    task = tasks.get(task_name)
    found = harness.read_fixtures(fixtures or shipped.public_set(task_name))
    answers = [answer(*pair) for pair in enumerate(found.fixtures)]
    done = SimpleNamespace(
        fixture_set=found,
        evaluation=found,
        answers=answers,
        counts=policy.public_plan(task, task.sizes(found.fixtures)).release(
            task.tally(found.fixtures, answers)
        ),
        score=score or task.score(found.fixtures, answers),
        profile=Profile(),
        image=Subject.of("public:1", hashlib.sha256(repr(answers).encode()).hexdigest()),
        judge=judge,
    )
    with workspace.ledger() as ledger, ledger.write(workspace.keyring()) as writer:
        return enter_public_run(writer, done, org, "public")[1]


def passes_every(step):
    return lambda at, fixture: verdict.Answer("pass" if at % step == 0 else fixture.expected_verdict)


def chooses(step):
    return lambda at, fixture: choice.Answer("A" if at % step == 0 else fixture.correct or "B")


def graded(step):
    return lambda at, _: grades.Answer(0 if at % step == 0 else 2)


def make_pilot(custodian, folder, org, holdout="main"):
    pilot = harness.Workspace(folder)
    harness.init(org, locked=False, workspace=pilot)
    grant = folder / "grant"
    with custodian.ledger() as ledger:
        four_runs = 4 * policy.price(ledger.read().holdout(holdout).manifest, "standard").bits
    harness.agree(
        org, holdout=holdout, budget_bits=four_runs, self_run=pilot.card, out=grant, workspace=custodian
    )
    harness.accept(grant, key=custodian.public_key, workspace=pilot)
    return pilot


def hand_in(custodian, folder, attestation):
    path = folder / f"{attestation.id}.json"
    path.write_bytes(attestation.signed.bundle.to_bytes())
    harness.import_attestation(path, workspace=custodian)


def seal_grouped(workspace, task_name):
    """A choice or judged holdout, with groups small enough to be pooled. It returns the fixtures."""
    rows = []
    for at, group in enumerate(
        ["big"] * 45 + ["constructor"] * 31 + ["فقه"] * 31 + [MARKUP] * 9 + ["tiny"] * 4
    ):
        row = {"question": fixture_row(at, "pass")["answer"], "type": group}
        if task_name == "choice":
            row |= {"options": ["one", "two", "three"], "correct": "ABC"[at % 3], "track": group}
        else:
            row |= {"reference": f"r{at}", "complexity": str(at % 2), "false_premise": at % 3 == 0}
        rows.append(row)
    source = write_jsonl(workspace.path / f"{task_name}.jsonl", rows)
    rules = harness.Rules(
        budget_bits=10**6, allow_levels=["exact"], judge="judge" if task_name == "judged" else None
    )
    with mock.patch.multiple(
        "harness.evaluation.for_sealing.DockerForSealing", pin=lambda *_: JUDGE, try_judge=lambda *_: None
    ):
        harness.seal(source, name=task_name, rules=rules, workspace=workspace)
    return harness.read_fixtures(source).fixtures


def random_tally(task_name, fixtures, wrong):
    draw = random.Random(wrong)
    answer = {"choice": chooses, "judged": graded}[task_name](10**6)
    answers = [None if draw.random() < wrong else answer(1, fixture) for fixture in fixtures]
    return tasks.get(task_name).tally(fixtures, answers)


def published_boards(workspace):
    """Publish, audit, and read the boards back."""
    site = workspace.path / "site"
    harness.publish(site, workspace=workspace)
    harness.audit(site, key=workspace.public_key)
    return boards_in(site)


def boards_in(site):
    return json.loads((site / "leaderboard.json").read_bytes())["boards"]


def places(board):
    return [(entry["org"], entry["rank"] or entry["reason"]) for entry in board["entries"]]
