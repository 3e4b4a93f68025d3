"""A few public fixtures before the charge. A failure is free, so it says only which of a few things went wrong."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import cycle, islice

from harness import tasks
from harness.errors import CheckFailed
from harness.evaluation.launch import Launcher, Running
from harness.evaluation.run_clock import Clock
from harness.profile import Profile
from harness.runner import model_container
from harness.runner.chat import ModelFailed
from harness.runner.outcome import Batch, OutOfTime
from harness.tasks.base import AnyTask, Question
from harness.trust.bundle import Subject
from harness.trust.entries import RehearsalFault
from harness.trust.policy import deadline_of
from harness.trust.statements import Manifest

FIXTURES = 3
_SLACK_S = 0.5

CAUSES: dict[RehearsalFault, str] = {
    "did-not-start": "It did not start, or did not answer `initialize` as the protocol requires.",
    "error-reply": "It replied to a public fixture with an error.",
    "invalid-result": "Its reply to a public fixture was not a valid result.",
    "timeout": "It timed out on a public fixture.",
    "crash": "It crashed on a public fixture.",
    "out-of-memory": "It ran out of memory on a public fixture.",
    "too-slow": "At its pace, it could not answer every fixture before the deadline.",
    "model-failed": "Its requests made the model fail, although the model had just answered the harness's own.",
}


def require_judge_ready(judge: Running, manifest: Manifest) -> None:
    """The judge is the custodian's, so its failure is not recorded against the team."""
    _, to_grade = public_questions(tasks.get(manifest.task), manifest.policy.shots)
    if fault := rehearse(judge, to_grade, _pace(manifest)):
        raise CheckFailed(
            f"The judge failed its rehearsal, and nothing was charged. {CAUSES[fault]}",
            "Find the cause with `harness check JUDGE --task judge --like MANIFEST`.",
        )


def require_model_ready(launcher: Launcher, model: Subject, profile: Profile) -> None:
    """The model is the custodian's too. It is tried alone, in containers that no verifier will share."""
    with model_container.about_the_model(), ExitStack() as containers:
        started = launcher.start(
            containers, model, model_container.CHAT, model_container.model_profile(profile), None
        )
        fault = rehearse(started, [model_container.TRIAL_REQUEST], math.inf)
    if fault:
        raise CheckFailed(
            f"The model {model.name} did not answer a trial request ({fault}). Nothing was sealed or charged.",
            f"{model_container.fix_for(fault)} `harness run VERIFIER --model IMAGE` shows the cause.",
        )


def fault_of_candidate(candidate: Running, manifest: Manifest) -> RehearsalFault | None:
    questions, _ = public_questions(tasks.get(manifest.task), manifest.policy.shots)
    try:
        return rehearse(candidate, questions, _pace(manifest))
    except ModelFailed:
        # The candidate chose the requests, so this is entered in the ledger and limited, like any other failure.
        return "model-failed"


def failure(fault: RehearsalFault, failures_left: int) -> CheckFailed:
    return CheckFailed(
        f"The verifier failed its rehearsal, and nothing was charged. {CAUSES[fault]}",
        "The team can find the cause on its own machine, with `harness check IMAGE --like MANIFEST`. "
        f"The ledger records the failure, and the agreement allows {failures_left} more.",
    )


def _pace(manifest: Manifest) -> float:
    """The seconds for each fixture that would just meet the deadline. A candidate and its judge each get half."""
    stages = 2 if manifest.policy.judge else 1
    return Clock(deadline_of(manifest.policy)).asking_s / stages / manifest.fixtures


def public_questions(task: AnyTask, shots: int) -> tuple[list[Question], list[Question]]:
    """What the candidate and the judge, if the task has one, are asked."""
    scored, examples = task.split_examples(task.rehearsal_fixtures(), min(shots, 1))
    chosen = scored[:FIXTURES]
    to_grade = [task.judge.rehearsal(fixture) for fixture in chosen] if task.judge else []
    return [task.question(fixture, examples) for fixture in chosen], to_grade


def rehearse(verifier: Running, questions: Sequence[Question], seconds_each: float) -> RehearsalFault | None:
    """What went wrong, if anything did. `seconds_each` is the pace that would just meet the deadline."""
    try:
        verifier.ready()
    except CheckFailed:
        return "did-not-start"
    began = time.monotonic()
    outcomes = verifier.ask_everywhere(questions)
    if not _fault(outcomes) and time.monotonic() - began > len(questions) * seconds_each:
        # The first answers may have loaded a model, and were too few to fill a batch. Time a full load.
        load = list(islice(cycle(questions), max(len(questions), verifier.width)))
        try:
            outcomes = _ask_within(verifier, load, len(load) * seconds_each + _SLACK_S)
        except OutOfTime:
            return "too-slow"
    return _fault(outcomes)


def _ask_within(verifier: Running, questions: Sequence[Question], seconds: float) -> Batch:
    outcomes: Batch = []
    end = time.monotonic() + seconds

    def watch() -> None:
        if time.monotonic() > end:
            raise OutOfTime

    verifier.ask(range(len(questions)), questions.__getitem__, outcomes.extend, restarts=0, on_wait=watch)
    return outcomes


def _fault(outcomes: Batch) -> RehearsalFault | None:
    fault = next((outcome.fault for _, outcome in outcomes if outcome.fault), None)
    # A question goes unasked only when a fresh container failed to start.
    return "did-not-start" if fault == "not-asked" else fault
