"""Taking turns on an engine, so that no container of the harness runs beside a holdout's.

Containers on one kernel can signal each other through the memory and processor time that they use.
Public runs may share the engine, and a holdout run has it to itself.

A turn is claimed with an empty, labelled volume. That keeps the lock inside the engine, where every
workspace, user and client machine sees it. A command makes its claim first and looks for others second,
so of two that race, at least one sees the other.
"""

import logging
import os
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal, NamedTuple

from harness.errors import NotReady
from harness.sandbox import cleanup
from harness.sandbox.engine import Engine, engine_errors
from harness.text import excerpt

HOLDOUT_RUN = "holdout-harness.holdout-run"
"""Its value is the id of the holdout run that made the claim, or empty for public work."""

_PROCESS = "holdout-harness.process"
_POLL_S = 0.1
_A_HOLDOUT = "a holdout run, which has the engine to itself"
_PUBLIC_WORK = "another run, since a holdout must have the engine to itself"
_log = logging.getLogger(__name__)


Blocker = Literal["holdout", "public"]


class Obstacle(NamedTuple):
    """Why it is not yet a claim's turn."""

    blocker: Blocker
    """Against a holdout the claim is withdrawn. Against public work, or a leftover container, it stands."""
    reason: str


@contextmanager
def take_turn(engine: Engine, *, holdout_run: str = "") -> Iterator[None]:
    """Wait until containers may start, and keep that right until the block ends."""
    with closing(Claim(engine, holdout_run)) as claim:
        told = False
        while obstacle := claim.try_for_turn():
            if not told:
                _log.warning(obstacle.reason)
                told = True
            # Wait a random time, so that two claims that collided are unlikely to collide again.
            time.sleep(random.uniform(0.5, 1.5) * _POLL_S)
        yield


class Claim:
    """One run's claim on one engine. Call `try_for_turn` until it succeeds, and `close` in any case.

    Claims with one `holdout_run` belong together, as those of a cluster's workers on one engine do.
    A caller that may have tried before passes `look_first`, so that it does not displace a waiting holdout.
    """

    def __init__(self, engine: Engine, holdout_run: str, *, look_first: bool = False) -> None:
        self._engine, self._holdout_run = engine, holdout_run
        self._labels = cleanup.labels() | {HOLDOUT_RUN: holdout_run, _PROCESS: str(os.getpid())}
        self._name = f"holdout-harness-turn-{os.urandom(8).hex()}"
        self._made, self._look_first = False, look_first
        self._watchdog = cleanup.Watchdog(self._labels[cleanup.RUN])
        if holdout_run:
            # If this process is killed, the turn must last until its containers and their traces are gone.
            self._labels[cleanup.OWNER] = cleanup.owner(self._watchdog.pid)

    def try_for_turn(self) -> Obstacle | None:
        """None once the turn is ours."""
        with engine_errors("list the runs that use it"):
            # While another holdout runs, only look: the claims of those who wait must not block each other.
            if self._look_first and not self._made and (holdouts := self._others()[0]):
                return Obstacle("holdout", _waiting_for(_A_HOLDOUT, holdouts[0]))
            self._look_first = True
            if not self._made:
                self._made = True
                self._engine.create_volume(self._name, labels=self._labels)
            holdouts, public = self._others()
            if holdouts:
                self._withdraw()
                return Obstacle("holdout", _waiting_for(_A_HOLDOUT, holdouts[0]))
            if not self._holdout_run:
                return None
            # The claim stands meanwhile, so that new public runs cannot keep a holdout waiting for ever.
            if public:
                return Obstacle("public", _waiting_for(_PUBLIC_WORK, public[0]))
            if self._engine.containers(filters={"label": cleanup.OWNER}):
                return Obstacle(
                    "public", "Waiting for a container of the harness to end; `docker ps` lists it."
                )
        return None

    def close(self) -> None:
        with suppress(NotReady), engine_errors("end a turn"):
            self._withdraw()
        if self._made:
            self._watchdog.take_over()
        else:
            self._watchdog.stand_down()

    def _withdraw(self) -> None:
        if self._made:
            cleanup.remove_volume(self._engine, self._name)
            self._made = False

    def _others(self) -> tuple[list[cleanup.Volume], list[cleanup.Volume]]:
        """The claims of other holdout runs, and of public work."""
        cleanup.sweep(self._engine)
        others = [
            claim
            for claim in cleanup.volumes(self._engine, HOLDOUT_RUN)
            if claim["Labels"][HOLDOUT_RUN] != self._holdout_run
        ]
        holdouts = [claim for claim in others if claim["Labels"][HOLDOUT_RUN]]
        return holdouts, [claim for claim in others if claim not in holdouts]


def _waiting_for(what: str, claim: cleanup.Volume) -> str:
    owner = claim["Labels"].get(cleanup.OWNER, "")
    if cleanup.is_here(owner):
        return f"Waiting for {what} (process {excerpt(claim['Labels'].get(_PROCESS, '?'))})."
    return (
        f"Waiting for {what}. It was started on {excerpt(owner.partition(':')[0])}; if that machine "
        f"is gone, end its turn with `docker volume rm {excerpt(claim['Name'])}`."
    )
