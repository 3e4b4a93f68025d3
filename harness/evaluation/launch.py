"""Starting verifiers, on this machine's engine or on a cluster."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from harness.errors import BadInput
from harness.files import StrPath
from harness.profile import ModelImage, Profile
from harness.runner.chat import ModelAccess, Usage
from harness.runner.model_container import CHAT, access_to, model_profile
from harness.runner.outcome import Batch, Listener, RpcSpec, Runner
from harness.runner.pool import Pool
from harness.runner.wire import Greeting
from harness.sandbox import host, probe, temporary, traces
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import connect, engine_errors
from harness.sandbox.images import Image, resolve
from harness.sandbox.store import find
from harness.sandbox.turns import take_turn
from harness.trust.bundle import Subject
from harness.trust.statements import Policy


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where a verifier runs, and in how many containers."""

    jobs: int | None = None
    """Containers at once, on each machine. Default: 1, or 4 under `isolate`."""
    isolate: bool = False
    """Start a fresh container for every fixture."""
    runtime: str | None = None
    """The engine's runtime, such as runsc for gVisor."""
    gpus: str | None = None
    """As for `docker run --gpus`: all, a count, or device=ID,ID."""
    allow_remote_engine: bool = False
    """Let a holdout run on an engine on another machine. A public run always may."""
    allow_open_process_list: bool = False
    """Run a holdout though other users of the host could read its fixtures in `ps`. The result says so."""
    cluster: str | None = None
    """A Dask scheduler's address, such as tls://host:8786."""
    workers: Sequence[StrPath] = ()
    """The cards of the cluster's trusted workers, or folders of them."""
    tls: StrPath | None = None
    """A folder with ca.pem, cert.pem and key.pem. Default: the files in Dask's configuration."""

    def __post_init__(self) -> None:
        if self.cluster is None and (self.workers or self.tls):
            raise BadInput("--worker and --tls are for a cluster.", "Add --cluster, or leave them out.")

    def runtime_under(self, policy: Policy) -> str | None:
        """The runtime that was asked for, or else the policy's, or else the only one that the engine has."""
        return self.runtime or policy.runtime or (None if self.cluster else host.default_runtime())


class Running(Runner, Protocol):
    """A verifier that was started: a `Pool` on this machine, or a `ClusterRunner`."""

    greeting: Greeting | None
    restarts: int
    peak_memory: int | None

    @property
    def model_usage(self) -> Usage | None:
        """What it asked of its model. It is whole once the verifier has ended."""

    @property
    def width(self) -> int:
        """How many questions it can work on at once."""

    def ready(self) -> Greeting: ...

    def ask_everywhere(self, questions: Sequence[Mapping[str, object]]) -> Batch:
        """Put the questions to the verifier on every machine, with no restart."""

    def dismiss(self) -> None: ...


class Launcher(Protocol):
    """An engine, or a cluster's engines. Find the images, take a turn, and then start them."""

    def find(self, reference: str) -> Subject:
        """The image that a tag, a digest, a registry reference or an archive names."""

    def fit(self, profile: Profile, *, choose_runtime: bool) -> Profile:
        """A public run's profile, with the defaults that suit this engine."""

    def take_turn(self) -> None:
        """Wait until containers may start. The turn lasts until the launcher is closed."""

    def start(
        self,
        stack: ExitStack,
        image: Subject,
        spec: RpcSpec,
        profile: Profile,
        listener: Listener | None,
        meanwhile: Callable[[], object] = ...,
    ) -> Running:
        """Start the image in the background, and call `meanwhile`. Its containers are removed when `stack` closes.

        If the profile has a model and the spec may ask one, that is started as it is needed.
        """


@contextmanager
def open_launcher(
    placement: Placement,
    *,
    secret: bool,
    keep_images: bool | None = None,
    while_loading: Callable[[], object] = lambda: None,
) -> Iterator[Launcher]:
    """With `secret` fixtures, the engines must be fit to see them and run nothing else meanwhile.

    Images that had to be loaded or pulled are removed again, unless `keep_images`. Default: a public run keeps
    them. `while_loading` begins other work in the background, if an archive has to be loaded here.
    """
    with ExitStack() as stack:
        keep = not secret if keep_images is None else keep_images
        if placement.cluster is not None:
            from harness.cluster.launcher import ClusterLauncher

            yield ClusterLauncher(stack, placement, secret=secret, keep_images=keep)
        else:
            yield EngineLauncher(
                stack, placement, secret=secret, keep_images=keep, while_loading=while_loading
            )


class EngineLauncher:
    """The `Launcher` of one engine. It keeps its connection and its turn until `stack` closes."""

    def __init__(
        self,
        stack: ExitStack,
        placement: Placement,
        *,
        secret: bool,
        keep_images: bool = True,
        while_loading: Callable[[], object] = lambda: None,
    ) -> None:
        self._stack, self._jobs, self._secret = stack, placement.jobs, secret
        self._engine = stack.enter_context(connect(allow_remote=placement.allow_remote_engine or not secret))
        self._resolve = partial(
            resolve, self._engine, emulated=not secret, keep=keep_images, while_loading=while_loading
        )
        self._found: dict[Subject, tuple[str, Image]] = {}
        self._has_turn = False
        self._shown_secrets: set[str] = set()
        if not keep_images:
            # For a run that is refused, or has no secret. A secret's sandbox removes its own image before the
            # fixed moment, and that is not tried again after it: the time could depend on what the verifier did.
            stack.callback(temporary.remove_own, self._engine, sparing=self._shown_secrets)

    def find(self, reference: str) -> Subject:
        image = self._resolve(reference)
        subject = Subject.of(image.name, image.digest)
        self._found[subject] = reference, image
        return subject

    def fit(self, profile: Profile, *, choose_runtime: bool) -> Profile:
        return host.fit_profile(self._engine, profile, choose_runtime=choose_runtime)

    def take_turn(self) -> None:
        holdout_run = os.urandom(12).hex() if self._secret else ""
        self._stack.enter_context(take_turn(self._engine, holdout_run=holdout_run))
        self._has_turn = True
        if self._secret:
            temporary.remove_abandoned(self._engine, sparing=[image.id for _, image in self._found.values()])

    def start(
        self,
        stack: ExitStack,
        image: Subject,
        spec: RpcSpec,
        profile: Profile,
        listener: Listener | None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Running:
        model = self.open_model(stack, profile) if spec.may_chat and profile.model else None
        # A model that is started alone is only tried, on a public request. Its image is needed again afterwards.
        secret = self._secret and spec is not CHAT
        sandbox = self.open_sandbox(stack, image, profile, secret=secret)
        pool = stack.enter_context(
            Pool(sandbox, spec, profile, jobs=self._jobs, listener=listener, model=model)
        )
        self.require_fit(profile)
        with ThreadPoolExecutor(1) as beside:
            prepared = secret and beside.submit(
                traces.prepare, self._engine, sandbox.image, sandbox.starting()
            )
            meanwhile()
            if prepared:
                prepared.result()
        return pool

    def open_model(self, stack: ExitStack, profile: Profile) -> ModelAccess:
        """The profile's model, whose image was found before."""
        assert isinstance(profile.model, ModelImage)
        image = next(found for found in self._found if found.reference == profile.model.digest)
        sandbox = self.open_sandbox(stack, image, model_profile(profile), secret=self._secret)
        if self._secret:
            traces.prepare(self._engine, sandbox.image)
        return access_to(sandbox, profile, secret=self._secret)

    def open_sandbox(
        self, stack: ExitStack, image: Subject, profile: Profile, *, secret: bool | None = None
    ) -> DockerSandbox:
        """The sandbox alone, for a caller that starts the containers itself and calls `require_fit`."""
        assert self._has_turn
        found, secret = self._present(image), self._secret if secret is None else secret
        probe.require_emulation(self._engine, found, profile)
        sandbox = DockerSandbox(self._engine, found, profile, secret=secret)
        stack.enter_context(sandbox)
        if secret:
            self._shown_secrets.add(sandbox.image.id)
        return sandbox

    def require_fit(self, profile: Profile) -> None:
        """Refuse a host that can't supply the profile, or that would show secret fixtures to others."""
        host.require_fit(self._engine, profile, secret=self._secret)

    def _present(self, subject: Subject) -> Image:
        """The image, loaded again if another evaluation has removed it while this run waited for its turn."""
        reference, image = self._found[subject]
        with engine_errors("read the image"):
            gone = not image.tagged and not find(self._engine, image.id)
        if gone and self.find(reference) != subject:
            raise BadInput(f"{reference} changed while this run waited for its turn.", "Repeat the command.")
        return self._found[subject][1]


def find_pinned(launcher: Launcher, pinned: Subject, reference: str | None, role: str = "judge") -> Subject:
    """The judge or the model that a manifest pins. `reference` says where it is, if the user did."""
    for name in [reference] if reference else [pinned.reference, pinned.name]:
        try:
            found = launcher.find(name)
        except BadInput:
            if reference:
                raise
            continue
        if found.digest == pinned.digest:
            return found
    raise BadInput(
        f"The {role} that the manifest pins was not found: {pinned.name}, {pinned.reference}.",
        f"Name that image or its archive with --{role}.",
    )


def find_model(launcher: Launcher, pinned: ModelImage | None, reference: str | None) -> Subject | None:
    """The language model that a policy pins, if it does. No other can take its place."""
    if reference and not pinned:
        raise BadInput(
            "The holdout has no model.", "Leave --model out, or pin one with `harness reseal --model`."
        )
    return (
        find_pinned(launcher, Subject.of(pinned.name, pinned.digest), reference, "model") if pinned else None
    )
