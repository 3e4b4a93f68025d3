"""Starting the verifier and the judge of a public run. Only here can either be a local command."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from harness.errors import BadInput
from harness.evaluation.asking import rpc_spec
from harness.evaluation.launch import Launcher, Placement, Running, open_launcher
from harness.profile import Profile
from harness.public.local_command import LocalSandbox
from harness.public.plan import RunPlan
from harness.public.run_options import VerifierSource
from harness.runner.outcome import Listener, RpcSpec
from harness.runner.pool import Pool
from harness.trust.bundle import Subject


@dataclass(frozen=True)
class Process:
    """A verifier or a judge that has been started."""

    source: VerifierSource
    runner: Running
    image: Subject | None
    """None for a local command."""


@dataclass(frozen=True)
class Launched:
    verifier: Process
    judge: Process | None
    profile: Profile
    """The plan's profile, with its defaults fitted to the engine."""
    started: float
    """The monotonic time at which the run had its turn on the engine."""


@contextmanager
def launch(plan: RunPlan, listener: Listener) -> Iterator[Launched]:
    """Start the verifier and any judge in the background. They are ended when the block is left."""
    task, profile, launcher = plan.fixture_set.task, plan.profile, None
    with ExitStack() as stack:
        if plan.verifier.image is not None or plan.judge.image is not None:
            launcher = stack.enter_context(open_launcher(plan.placement, secret=False))
            if plan.manifest is None:
                profile = launcher.fit(profile, choose_runtime=plan.placement.runtime is None)
            launcher.take_turn()
        started = time.monotonic()
        start = partial(_start, stack, launcher, plan.placement, profile, listener)
        verifier = start(plan.verifier, rpc_spec(task))
        judge = start(plan.judge, rpc_spec(task.judge)) if task.judge else None
        yield Launched(verifier, judge, profile, started)


def _start(
    stack: ExitStack,
    launcher: Launcher | None,
    placement: Placement,
    profile: Profile,
    listener: Listener,
    source: VerifierSource,
    spec: RpcSpec,
) -> Process:
    if source.command is None:
        assert launcher
        image = launcher.find(str(source.image))
        return Process(source, launcher.start(stack, image, spec, profile, listener), image)
    if placement.cluster is not None:
        raise BadInput("A cluster runs images, not commands.", "Give an image, or leave --cluster out.")
    pool = Pool(LocalSandbox(source.command), spec, profile, jobs=placement.jobs, listener=listener)
    return Process(source, stack.enter_context(pool), None)
