"""Starting the verifier and the judge of a public run. Only here can either run without a sandbox."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace

from harness.errors import BadInput
from harness.evaluation.asking import rpc_spec
from harness.evaluation.launch import EngineLauncher, Launcher, Running, open_launcher
from harness.profile import Profile
from harness.public.local_command import LocalSandbox
from harness.public.model import OpenModel, model_image, open_model
from harness.public.plan import RunPlan
from harness.public.run_options import VerifierSource
from harness.runner.outcome import Listener, RpcSpec
from harness.runner.pool import Pool
from harness.sandbox.channel import Sandbox
from harness.trust.bundle import Subject


@dataclass(frozen=True)
class Process:
    """A verifier or a judge that has been started."""

    source: VerifierSource
    runner: Running
    image: Subject | None
    """None for a local command or a function."""


@dataclass(frozen=True)
class Launched:
    verifier: Process
    judge: Process | None
    started: float
    """The monotonic time at which the run had its turn on the engine."""
    _profile: Profile
    _model: OpenModel | None

    @property
    def profile(self) -> Profile:
        """The plan's profile, with its defaults fitted to the engine, and with the model that was used."""
        return replace(self._profile, model=self._model.used) if self._model else self._profile


@contextmanager
def launch(plan: RunPlan, listener: Listener) -> Iterator[Launched]:
    """Start the verifier and any judge in the background. They are ended when the block is left."""
    task, profile, launcher, model = plan.fixture_set.task, plan.profile, None, None
    with ExitStack() as stack:
        images = plan.verifier.image, plan.judge.image
        if images != (None, None) or (plan.model and plan.model.needs_engine):
            launcher = stack.enter_context(open_launcher(plan.placement, secret=False))
            if plan.manifest is None:
                profile = launcher.fit(profile, choose_runtime=plan.placement.runtime is None)
            launcher.take_turn()
        started = time.monotonic()
        if plan.model and (launcher is None or isinstance(launcher, EngineLauncher)):
            model = open_model(stack, launcher, plan.model, profile)
        elif plan.model and launcher:  # A cluster's workers start the profile's model themselves.
            profile = replace(profile, model=model_image(launcher, plan.model))
        starter = _Starter(stack, launcher, plan, profile, listener)
        verifier = starter.start(plan.verifier, rpc_spec(task), model)
        judge = starter.start(plan.judge, rpc_spec(task.judge), None) if task.judge else None
        yield Launched(verifier, judge, started, profile, model)


@dataclass(frozen=True)
class _Starter:
    stack: ExitStack
    launcher: Launcher | None
    plan: RunPlan
    profile: Profile
    listener: Listener

    def start(self, source: VerifierSource, spec: RpcSpec, model: OpenModel | None) -> Process:
        stack, launcher, plan, profile = self.stack, self.launcher, self.plan, self.profile
        if source.image is None and plan.placement.cluster is not None:
            raise BadInput("A cluster runs images, not commands.", "Give an image, or leave --cluster out.")
        if source.function:
            from harness.public.function import FunctionRunner

            main_field = fields(plan.fixture_set.task.answer_type)[0].name
            return Process(source, FunctionRunner(source.function, spec, main_field, self.listener), None)
        if source.command is not None:
            hidden = plan.model.key_env if plan.model and model else None
            return Process(source, self._pool(LocalSandbox(source.command, hidden), spec, model), None)
        assert launcher
        image = launcher.find(str(source.image))
        if model and isinstance(launcher, EngineLauncher):
            launcher.require_fit(profile)
            return Process(
                source, self._pool(launcher.open_sandbox(stack, image, profile), spec, model), image
            )
        return Process(source, launcher.start(stack, image, spec, profile, self.listener), image)

    def _pool(self, sandbox: Sandbox, spec: RpcSpec, model: OpenModel | None) -> Pool:
        jobs, access = self.plan.placement.jobs, model.access if model else None
        pool = Pool(sandbox, spec, self.profile, jobs=jobs, listener=self.listener, model=access)
        return self.stack.enter_context(pool)
