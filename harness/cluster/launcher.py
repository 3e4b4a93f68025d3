"""Starting a verifier on a cluster's workers."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from harness.custody.cards import read_card
from harness.errors import BadInput, NotReady, Refused
from harness.evaluation.launch import Placement, Running
from harness.files import StrPath
from harness.profile import Profile
from harness.runner.outcome import Listener, RpcSpec
from harness.sandbox import temporary
from harness.sandbox.archive import is_archive, read_archive
from harness.sandbox.engine import connect
from harness.sandbox.images import content_of, identify, name_from_digest
from harness.trust.bundle import Subject
from harness.trust.statements import Party

MAX_WORKERS = 500


class ClusterLauncher:
    def __init__(self, stack: ExitStack, placement: Placement, *, secret: bool, keep_images: bool) -> None:
        assert placement.cluster is not None
        if not find_spec("distributed"):
            raise NotReady(
                "--cluster needs Dask, which is not installed.",
                "Run `pip install 'holdout-harness[cluster]'`.",
            )
        from harness.cluster.link import Link, security_for
        from harness.cluster.worker_group import Coordinator, WorkerGroup

        security = security_for(placement.cluster, placement.tls, holdout=secret)
        trusted = _trusted(placement.workers)
        self._stack, self._jobs = stack, placement.jobs
        self._keep_images = keep_images
        self._unsent: dict[Subject, str] = {}
        self._workers: WorkerGroup | None = None
        self._coordinator = Coordinator(
            stack.enter_context(Link(placement.cluster, security)), trusted, secret
        )

    def find(self, reference: str) -> Subject:
        """The coordinator says which image is meant, and needs no engine if that is an archive."""
        if is_archive(reference):
            digest = read_archive(reference).digest
            subject, source = Subject.of(name_from_digest(digest), digest), reference
        else:
            # A registry's image is pulled here, so that no worker needs the user's credentials.
            engine = self._stack.enter_context(connect())
            source, digest = identify(engine, reference, keep=self._keep_images)
            subject = Subject.of(reference, digest)
            if not self._keep_images:
                self._stack.callback(temporary.remove_own, engine)
        self._unsent[subject] = source
        return subject

    def fit(self, profile: Profile, *, choose_runtime: bool) -> Profile:
        return profile  # Workers differ, so one that is too small refuses.

    def take_turn(self) -> None:
        from harness.cluster.worker_group import take_turns

        self._workers = self._stack.enter_context(take_turns(self._coordinator))
        self._send_images()  # Now, so that a rehearsal's time does not include it.

    def start(
        self,
        stack: ExitStack,
        image: Subject,
        spec: RpcSpec,
        profile: Profile,
        listener: Listener | None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Running:
        from harness.cluster.runner import ClusterRunner

        self._send_images()
        runner = stack.enter_context(
            ClusterRunner(self._coordinator, image, spec.task, profile, jobs=self._jobs, listener=listener)
        )
        meanwhile()
        return runner

    def _send_images(self) -> None:
        from harness.cluster.delivery import deliver

        assert self._workers
        while self._unsent:
            image, source = self._unsent.popitem()
            deliver(self._workers, image, content_of(source))


def _trusted(named: Sequence[StrPath] | StrPath) -> list[Party]:
    paths = map(Path, [named] if isinstance(named, str | os.PathLike) else named)
    cards = [card for path in paths for card in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
    if not cards:
        raise Refused(
            "No worker is named as trusted, and a scheduler's word is not taken for one.",
            "Give each worker's card.json, or a folder of them, with --worker.",
        )
    if len(cards) > MAX_WORKERS:
        raise BadInput(f"{len(cards)} workers are named.", f"Name at most {MAX_WORKERS}.")
    return [read_card(card) for card in cards]
