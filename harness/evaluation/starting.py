"""Starting and rehearsing a holdout run's images, for the first operator and for a second."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from harness import tasks
from harness.evaluation import rehearsal
from harness.evaluation.asking import Evaluation, rpc_spec
from harness.evaluation.launch import Launcher, Running
from harness.evaluation.run_clock import Clock
from harness.profile import Profile
from harness.trust.bundle import Subject
from harness.trust.entries import RehearsalFault
from harness.trust.policy import deadline_of
from harness.trust.statements import Manifest


@dataclass(frozen=True)
class Started:
    candidate: Running
    judge: Running | None
    fault: RehearsalFault | None
    """If the candidate failed its rehearsal. Its containers are then gone, and a moment has come."""


def is_secret(manifest: Manifest, holdout: Callable[[], Evaluation]) -> bool:
    """False only for the published sample. No other holdout is opened to find out."""
    if not manifest.sample:
        return True
    from harness.custody.overlap import all_published

    return not all_published(holdout().task, holdout().fixtures)


def start_and_rehearse(
    launcher: Launcher,
    containers: ExitStack,
    manifest: Manifest,
    sandbox: Profile,
    *,
    image: Subject,
    judge: Subject | None,
    model: Subject | None,
    secret: bool,
    meanwhile: Callable[[], object] = lambda: None,
) -> Started:
    """Nothing listens to what an image prints. `meanwhile` is called while the candidate's container starts.

    The custodian's own images are rehearsed first, so that a candidate cannot make them fail and so escape
    the record.
    """
    task, clock, grader = tasks.get(manifest.task), Clock(deadline_of(manifest.policy)), None
    if model:
        rehearsal.require_model_ready(launcher, model, sandbox)
    if task.judge and judge:
        grader = launcher.start(containers, judge, rpc_spec(task.judge), sandbox, None)
        rehearsal.require_judge_ready(grader, manifest)
    candidate = launcher.start(containers, image, rpc_spec(task), sandbox, None, meanwhile)
    if fault := rehearsal.fault_of_candidate(candidate, manifest):
        containers.close()
        if secret:
            clock.wait_for_moment()
    return Started(candidate, grader, fault)
