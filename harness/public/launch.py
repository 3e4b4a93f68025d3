"""Starting the verifier or judge of a public run. Only here can it be a local command."""

from contextlib import ExitStack
from dataclasses import dataclass

from harness.errors import BadInput
from harness.evaluation.launch import Placement, Running
from harness.profile import Profile
from harness.public.local_command import LocalSandbox
from harness.runner.outcome import Listener, RpcSpec
from harness.runner.pool import Pool
from harness.trust.bundle import Subject


@dataclass(frozen=True)
class Launched:
    runner: Running
    image: Subject | None
    """None for a local command."""


def launch_command(
    stack: ExitStack,
    command: str,
    spec: RpcSpec,
    profile: Profile,
    placement: Placement,
    listener: Listener,
) -> Launched:
    if placement.cluster is not None:
        raise BadInput("A cluster runs images, not commands.", "Give an image, or leave --cluster out.")
    pool = Pool(LocalSandbox(command), spec, profile, jobs=placement.jobs, listener=listener)
    return Launched(stack.enter_context(pool), None)
