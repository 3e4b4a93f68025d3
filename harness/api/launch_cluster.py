"""Starting a verifier on a cluster's workers."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from harness.api.custody import read_card
from harness.api.launch import Launched, Placement
from harness.errors import BadInput, NotReady, Refused
from harness.files import StrPath
from harness.profile import Profile
from harness.runner.outcome import Dialect, Listener
from harness.sandbox.archive import is_archive, read_archive
from harness.sandbox.engine import connect
from harness.sandbox.images import digest_of
from harness.trust.bundle import Subject
from harness.trust.statements import Party

MAX_WORKERS = 500


def launch_on_cluster(
    stack: ExitStack,
    reference: str,
    dialect: Dialect,
    profile: Profile,
    placement: Placement,
    listener: Listener,
    *,
    holdout: bool,
) -> Launched:
    assert placement.cluster is not None
    if not find_spec("distributed"):
        raise NotReady(
            "--cluster needs Dask, which is not installed.", "Run `pip install 'holdout-harness[cluster]'`."
        )
    from harness.cluster.examiner import ClusterExaminer
    from harness.cluster.link import Link, security_for

    security = security_for(placement.cluster, placement.tls, holdout=holdout)
    trusted, image = _trusted(placement.workers), _identify(reference)
    link = stack.enter_context(Link(placement.cluster, security))
    examiner = ClusterExaminer(
        link, trusted, image, dialect.task, profile, jobs=placement.jobs, listener=listener, holdout=holdout
    )
    return Launched(stack.enter_context(examiner), image)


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


def _identify(reference: str) -> Subject:
    """The coordinator says which image is meant, and needs no engine if that is an archive."""
    if is_archive(reference):
        return Subject.of(os.path.basename(reference), read_archive(reference).digest)
    with connect() as engine:
        return Subject.of(reference, digest_of(engine, reference))
