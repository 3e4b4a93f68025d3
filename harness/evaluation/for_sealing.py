"""The parts of sealing that use a Docker engine: the default sandbox, and the digests and trials of its images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.disclosure.release import Count
from harness.errors import NotReady
from harness.evaluation.asking import OnProgress
from harness.evaluation.judge_trial import try_on_holdout
from harness.evaluation.launch import Placement, find_model, open_launcher
from harness.evaluation.rehearsal import require_model_ready
from harness.profile import Limits, Profile
from harness.sandbox import host
from harness.sandbox.engine import connect
from harness.sandbox.images import resolve
from harness.tasks.base import AnyTask
from harness.trust.bundle import Subject
from harness.trust.policy import profile_for
from harness.trust.statements import Policy


@dataclass(frozen=True)
class DockerForSealing:
    """The `SealingEngine` that `seal` and `reseal` use."""

    placement: Placement
    on_progress: OnProgress | None

    def default_sandbox(self) -> tuple[Limits, str | None]:
        """gVisor if the engine here has it, since it hides a verifier's processes and the host's counters."""
        try:
            with connect() as engine:
                return host.fit_defaults(engine, Limits()), host.gvisor_runtime(engine)
        except NotReady:
            return Limits(), None  # A holdout without a judge can be sealed on a machine with no engine.

    def pin(self, image: str) -> Subject:
        with connect() as engine:
            found = resolve(engine, image)
        return Subject.of(found.name, found.digest)

    def try_model(self, policy: Policy, given: str | None) -> None:
        if not policy.model:
            return
        runtime = self.placement.runtime_under(policy)
        profile = profile_for(policy, isolate=False, runtime=runtime, gpus=self.placement.gpus)
        with open_launcher(self.placement, secret=False) as launcher:
            image = find_model(launcher, policy.model, given)
            assert image
            launcher.take_turn()
            require_model_ready(launcher, image, replace(profile, isolate=False))

    def try_judge(
        self, task: AnyTask, policy: Policy, given: str | None, fixtures: Sequence[Any]
    ) -> dict[str, Count] | None:
        if not policy.judge:
            return None
        placement = self.placement
        # One container grades every answer, even under `isolate`: no candidate takes part.
        runtime, waived = placement.runtime_under(policy) or "runc", placement.allow_open_process_list
        profile = Profile(policy.limits, runtime, gpus=placement.gpus, process_list_waived=waived)
        return try_on_holdout(task, policy.judge, given, fixtures, profile, placement, self.on_progress)
