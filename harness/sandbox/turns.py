"""Taking turns on an engine, so that no container of the harness runs beside a holdout's.

Containers on one kernel can signal each other through the memory and processor time that they use.
Public runs may share the engine, and a holdout run has it to itself.

A turn is claimed with an empty, labelled volume. That keeps the lock inside the engine, where every
workspace, user and client machine sees it. A command makes its claim first and looks for others second,
so of two that race, at least one sees the other.
"""

import logging
import math
import os
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from harness.errors import NotReady
from harness.sandbox import cleanup
from harness.sandbox.engine import Engine, engine_errors
from harness.text import excerpt

HOLDOUT_RUN = "holdout-harness.holdout-run"
"""Its value is the id of the holdout run that made the claim, or empty for public work."""

_PROCESS = "holdout-harness.process"
_POLL_S = 0.1
_log = logging.getLogger(__name__)


class Busy(Exception):
    """The turn did not come in time."""


@contextmanager
def take_turn(engine: Engine, *, holdout_run: str = "", patience_s: float = math.inf) -> Iterator[None]:
    """Wait until containers may start, and keep that right until the block ends.

    Claims with one `holdout_run` belong together, as those of a cluster's workers on one engine do.
    """
    claim, give_up = _Claim(engine, holdout_run), time.monotonic() + patience_s
    with ExitStack() as stack:
        stack.callback(claim.close)
        told = False
        while reason := claim.obstacle():
            if time.monotonic() > give_up:
                raise Busy
            if not told and patience_s == math.inf:
                _log.warning(reason)
                told = True
            # At random, so that two claims that met do not meet again.
            time.sleep(random.uniform(0.5, 1.5) * _POLL_S)
        yield


class _Claim:
    def __init__(self, engine: Engine, holdout_run: str) -> None:
        self._engine, self._holdout_run = engine, holdout_run
        self._labels = cleanup.labels() | {HOLDOUT_RUN: holdout_run, _PROCESS: str(os.getpid())}
        self._name = f"holdout-harness-turn-{os.urandom(8).hex()}"
        self._made = self._waited = False
        self._watchdog = cleanup.Watchdog(self._labels[cleanup.RUN])
        if holdout_run:
            # If this process is killed, the turn must last until its containers and their traces are gone.
            self._labels[cleanup.OWNER] = cleanup.owner(self._watchdog.pid)

    def obstacle(self) -> str | None:
        """Try for the turn. If it is not ours yet, the reason as a sentence."""
        with engine_errors("list the runs that use it"):
            # While another holdout runs, only look: the claims of those who wait must not block each other.
            if self._waited and not self._made and (holdouts := self._others()[0]):
                return _waiting_for("a holdout run, which has the engine to itself", holdouts[0])
            self._waited = True
            if not self._made:
                self._made = True
                self._engine.create_volume(self._name, labels=self._labels)
            holdouts, public = self._others()
            if holdouts:
                self._withdraw()
                return _waiting_for("a holdout run, which has the engine to itself", holdouts[0])
            if not self._holdout_run:
                return None
            # The claim stands meanwhile, so that new public runs cannot keep a holdout waiting for ever.
            if public:
                return _waiting_for("another run, since a holdout must have the engine to itself", public[0])
            if self._engine.containers(filters={"label": cleanup.OWNER}):
                return "Waiting for a container of the harness to end; `docker ps` lists it."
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
