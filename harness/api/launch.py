"""Starting a verifier for a run. It starts in the background and ends with the caller's ExitStack."""

from contextlib import ExitStack
from dataclasses import dataclass

from harness.profile import Profile
from harness.runner.outcome import Dialect, Listener
from harness.runner.pool import Pool
from harness.trust.bundle import Subject


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where and how widely a verifier runs."""

    jobs: int | None = None
    """Containers at once. Default: 1, or 4 under `isolate`."""
    isolate: bool = False
    runtime: str | None = None
    gpus: str | None = None
    allow_remote_engine: bool = False
    """For a holdout alone: a public run may use any engine."""


@dataclass(frozen=True)
class Launched:
    examiner: Pool
    image: Subject | None
    """None for a local command."""


def launch_image(
    stack: ExitStack,
    reference: str,
    dialect: Dialect,
    profile: Profile,
    placement: Placement,
    listener: Listener,
    *,
    holdout: bool,
) -> Launched:
    from harness.sandbox.container import DockerSandbox
    from harness.sandbox.engine import connect, require_fit_for_holdout
    from harness.sandbox.images import resolve

    engine = stack.enter_context(connect(allow_remote=placement.allow_remote_engine or not holdout))
    image = resolve(engine, reference)
    sandbox = stack.enter_context(DockerSandbox(engine, image, profile))
    pool = stack.enter_context(Pool(sandbox, dialect, profile, jobs=placement.jobs, listener=listener))
    if holdout:
        require_fit_for_holdout(engine)
    return Launched(pool, Subject.of(image.name, image.digest))


def launch_command(
    stack: ExitStack,
    command: str,
    dialect: Dialect,
    profile: Profile,
    placement: Placement,
    listener: Listener,
) -> Launched:
    from harness.sandbox.local import LocalSandbox

    pool = Pool(LocalSandbox(command), dialect, profile, jobs=placement.jobs, listener=listener)
    return Launched(stack.enter_context(pool), None)
