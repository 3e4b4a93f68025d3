"""Trying a judge on answers whose right grade is known: for `seal`, `reseal` and `check --task judge`."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from harness import shipped
from harness.disclosure.release import Count
from harness.errors import CheckFailed
from harness.evaluation.asking import OnProgress, rpc_spec
from harness.evaluation.launch import Placement, find_pinned, open_launcher
from harness.profile import Profile
from harness.runner.outcome import FIXES, Batch, Listener, Runner
from harness.runner.pool import Pool
from harness.sandbox.channel import Sandbox
from harness.tasks.base import AnyTask, Trial
from harness.trust.bundle import Subject


def try_judge(judge: Runner, trial: Trial, on_progress: OnProgress | None = None) -> dict[str, Count]:
    """How many answers of each kind it graded rightly. Raises CheckFailed, quoting nothing, if it is unfit."""
    requests = trial.requests
    outcomes: Batch = []

    def record(batch: Batch) -> None:
        outcomes.extend(batch)
        if on_progress:
            on_progress(len(outcomes), len(requests))

    judge.ask(range(len(requests)), requests.__getitem__, record, restarts=0)
    grades: dict[int, Any] = {}
    for position, outcome in outcomes:
        if outcome.answer is None:
            # One such failure would void a run. Its detail is left out, since it may quote a reference.
            fault = outcome.fault or "not-asked"
            raise CheckFailed(
                f"The judge failed its trial: it left an answer ungraded ({fault}).", FIXES[fault]
            )
        grades[position] = outcome.answer
    return trial.assess([grades[position] for position in range(len(requests))])


def try_on_holdout(
    task: AnyTask,
    pinned: Subject,
    given: str | None,
    fixtures: Sequence[Any],
    profile: Profile,
    placement: Placement,
    on_progress: OnProgress | None,
) -> dict[str, Count]:
    """The trial of the image that a manifest will pin. `given` is what the user called it, if anything."""
    assert task.judge
    with open_launcher(placement, secret=True) as launcher, ExitStack() as containers:
        image = find_pinned(launcher, pinned, given)
        launcher.take_turn()
        # It sees secret references, so everything that it sends but its grades is discarded.
        judge = launcher.start(containers, image, rpc_spec(task.judge), profile, None)
        return try_judge(judge, task.judge.trial(fixtures), on_progress)


def try_on_sample(
    task: AnyTask, sandbox: Sandbox, profile: Profile, listener: Listener | None = None
) -> dict[str, Count]:
    """The same trial on the public sample. A CheckFailed holds the finding's cause and its fix."""
    assert task.judge
    with Pool(sandbox, rpc_spec(task.judge), profile, listener=listener) as pool:
        return try_judge(pool, task.judge.trial(shipped.public_fixtures(task)))
