"""Starting a verifier for a run. It starts in the background and ends with the caller's ExitStack."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol

from harness.errors import BadInput
from harness.files import StrPath
from harness.profile import Profile
from harness.runner.outcome import Dialect, Examiner, Listener
from harness.runner.pool import Pool
from harness.runner.wire import Greeting
from harness.trust.bundle import Subject


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where and how widely a verifier runs."""

    jobs: int | None = None
    """Containers at once, on each machine. Default: 1, or 4 under `isolate`."""
    isolate: bool = False
    runtime: str | None = None
    gpus: str | None = None
    allow_remote_engine: bool = False
    """For a holdout alone: a public run may use any engine."""
    cluster: str | None = None
    """A Dask scheduler's address, such as tls://host:8786."""
    workers: Sequence[StrPath] = ()
    """The cards of the cluster's trusted workers, or folders of them."""
    tls: StrPath | None = None
    """A folder with ca.pem, cert.pem and key.pem. Default: the files in Dask's configuration."""

    def __post_init__(self) -> None:
        if self.cluster is None and (self.workers or self.tls):
            raise BadInput("--worker and --tls are for a cluster.", "Add --cluster, or leave them out.")


class Running(Examiner, Protocol):
    """A verifier that was started: a `Pool` on this machine, or its like on a cluster."""

    greeting: Greeting | None
    restarts: int
    peak_memory: int | None

    def ready(self) -> Greeting: ...

    def dismiss(self) -> None: ...


@dataclass(frozen=True)
class Launched:
    examiner: Running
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
    if placement.cluster is not None:
        from harness.api.launch_cluster import launch_on_cluster

        return launch_on_cluster(stack, reference, dialect, profile, placement, listener, holdout=holdout)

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

    if placement.cluster is not None:
        raise BadInput("A cluster runs images, not commands.", "Give an image, or leave --cluster out.")
    pool = Pool(LocalSandbox(command), dialect, profile, jobs=placement.jobs, listener=listener)
    return Launched(stack.enter_context(pool), None)
