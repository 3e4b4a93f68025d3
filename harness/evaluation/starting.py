"""Starting a holdout run's images, for the first operator and for a second."""

from contextlib import ExitStack

from harness import tasks
from harness.evaluation import rehearsal
from harness.evaluation.asking import rpc_spec
from harness.evaluation.launch import Launcher, Running
from harness.profile import Profile
from harness.trust.bundle import Subject
from harness.trust.statements import Manifest


def start_images(
    launcher: Launcher,
    containers: ExitStack,
    manifest: Manifest,
    sandbox: Profile,
    *,
    candidate: Subject,
    judge: Subject | None,
    model: Subject | None,
) -> tuple[Running, Running | None]:
    """The candidate, which is still to be rehearsed, and its judge. Nothing listens to what an image prints.

    The custodian's own images are rehearsed first, so that a candidate cannot make them fail and so escape
    the record.
    """
    task, grader = tasks.get(manifest.task), None
    if model:
        rehearsal.require_model_ready(launcher, model, sandbox)
    if task.judge and judge:
        grader = launcher.start(containers, judge, rpc_spec(task.judge), sandbox, None)
        rehearsal.require_judge_ready(grader, manifest)
    return launcher.start(containers, candidate, rpc_spec(task), sandbox, None), grader
