"""`run`: a verifier on a public set, with exact figures and nothing withheld."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import msgspec

from harness import files, shipped, tasks
from harness.api.launch import Launched, Placement, launch_command, launch_image
from harness.api.rehearsal import Transcript
from harness.api.sitting import OnProgress, Sitting, dialect
from harness.disclosure.release import Count
from harness.errors import BadInput
from harness.fixtures.read import FixtureSet, read_fixtures
from harness.profile import Limits, Profile
from harness.runner.outcome import Dialect, Listener
from harness.tasks.base import AnyTask, Score, provenance_mix
from harness.trust import policy
from harness.trust.bundle import Subject


@dataclass(frozen=True)
class PublicRun:
    fixture_set: FixtureSet
    sitting: Sitting
    profile: Profile
    image: Subject | None
    judge: Subject | None
    answers: list[Any]
    score: Score
    counts: dict[str, Count]


def run(
    image: files.StrPath | None = None,
    *,
    command: str | None = None,
    fixtures: files.StrPath | None = None,
    task: str = "verdict",
    shots: int = 0,
    judge: str | None = None,
    judge_command: str | None = None,
    limits: Limits | None = None,
    placement: Placement | None = None,
    encoding: str | None = None,
    listener: Listener | None = None,
    on_progress: OnProgress | None = None,
) -> PublicRun:
    """Run an image, or a local `command`, on `fixtures` or else on the task's public set."""
    placement, listener = placement or Placement(), listener or Transcript()
    profile = Profile(limits or Limits(), placement.runtime or "runc", placement.isolate, placement.gpus)
    found = read_fixtures(fixtures or shipped.public_set(tasks.get(task).name), encoding=encoding)
    sitting = Sitting(found.task, found.fixtures, shots)
    with ExitStack() as stack:

        def launch(role: str, image: files.StrPath | None, command: str | None, speaks: Dialect) -> Launched:
            if (image is None) == (command is None):
                raise BadInput(f"The {role} needs an image or a command.", "Give exactly one of the two.")
            if command is not None:
                return launch_command(stack, command, speaks, profile, placement, listener)
            return launch_image(stack, str(image), speaks, profile, placement, listener, holdout=False)

        candidate = launch("verifier", image, command, dialect(found.task))
        grader = (
            launch("judge", judge, judge_command, dialect(found.task.judge)) if found.task.judge else None
        )
        sitting.conduct(candidate.examiner, grader.examiner if grader else None, on_progress=on_progress)
    answers = sitting.answers()
    score, counts = scored(found.task, sitting.fixtures, answers)
    return PublicRun(
        found, sitting, profile, candidate.image, grader.image if grader else None, answers, score, counts
    )


def scored(task: AnyTask, fixtures: Sequence[Any], answers: Sequence[Any]) -> tuple[Score, dict[str, Count]]:
    """A public run's figures, and the exact counts by which it is ranked."""
    counts = policy.public_plan(task, task.sizes(fixtures)).release(task.tally(fixtures, answers))
    score = {
        "task": task.name,
        "fixtures": len(fixtures),
        "errors": sum(answer is None for answer in answers),
        "provenance": provenance_mix(fixtures),
        **task.score(fixtures, answers),
    }
    _, unranked = policy.public_derived(task, counts, score)
    return score | {"ranked": unranked is None, "unranked": unranked}, counts


def set_digest(fixtures: Sequence[Any]) -> str:
    """Names a PUBLIC set by its content, whatever the format of its file."""
    return hashlib.sha256(msgspec.json.Encoder().encode_lines(fixtures)).hexdigest()
