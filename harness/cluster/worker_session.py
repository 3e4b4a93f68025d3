"""A worker's part in one run: its warm containers, and the orders that they obey."""

import hashlib
import time
from collections import deque
from contextlib import ExitStack
from threading import Lock
from typing import Literal

import pyrage

from harness.cluster.messages import Answered, Failure, Invitation, Order, Reply, speaker
from harness.errors import HarnessError, NotReady, Refused
from harness.runner.outcome import Batch
from harness.runner.pool import Pool
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import Engine, connect, engine_errors
from harness.sandbox.host import require_fit
from harness.sandbox.images import Image, find, resolve
from harness.sandbox.turns import take_turn
from harness.trust.bundle import Subject

MAX_SAID = 1 << 20
_TURN_PATIENCE_S = 3.0


def local_engine() -> Engine:
    try:
        return connect(allow_remote=False)
    except Refused:
        raise Refused(
            "A worker's Docker engine must be a local socket: any other would see the fixtures.",
            "Unset DOCKER_HOST or switch context, or start the worker on the engine's machine.",
        ) from None


def failed(error: Exception) -> Reply:
    known = error if isinstance(error, HarnessError) else NotReady.unexpected(error)
    return Reply(failure=Failure(exit_status=known.exit_status, cause=known.cause, next_step=known.next_step))


class _Notes:
    """What the verifier said since the last reply, or the end of it."""

    def __init__(self) -> None:
        self._said: deque[tuple[Literal["stderr", "stray_line"], bytes]] = deque()
        self._size = 0
        self._lock = Lock()

    def stderr(self, data: bytes) -> None:
        self._note("stderr", data)

    def stray_line(self, line: bytes) -> None:
        self._note("stray_line", line)

    def take(self) -> tuple[tuple[Literal["stderr", "stray_line"], bytes], ...]:
        with self._lock:
            said, self._said, self._size = tuple(self._said), deque(), 0
        return said

    def _note(self, how: Literal["stderr", "stray_line"], data: bytes) -> None:
        with self._lock:
            self._said.append((how, data[:MAX_SAID]))
            self._size += len(self._said[-1][1])
            while self._size > MAX_SAID:
                self._size -= len(self._said.popleft()[1])


class WorkerSession:
    """What an invitation asked for: a turn on the engine, or a verifier within that turn. Raises Busy."""

    def __init__(self, invitation: Invitation) -> None:
        self.coordinator, self.holdout = invitation.coordinator, invitation.holdout
        self.is_turn = invitation.verifier is None
        self.identity = pyrage.x25519.Identity.generate()
        self._last_ping = -1
        self._notes = _Notes()
        self._asking, self._closing = Lock(), Lock()
        self._replies: dict[int, Reply] = {}
        with ExitStack() as stack:
            engine = stack.enter_context(local_engine())
            if verifier := invitation.verifier:
                require_fit(engine, verifier.profile, secret=self.holdout)
                image, (dialect, _) = _image(engine, verifier.image), speaker(verifier.task)
                listener = None if self.holdout else self._notes
                self._sandbox = stack.enter_context(
                    DockerSandbox(engine, image, verifier.profile, secret=self.holdout)
                )
                self._pool = stack.enter_context(
                    Pool(self._sandbox, dialect, verifier.profile, jobs=verifier.jobs, listener=listener)
                )
            else:
                run = hashlib.sha256(self.coordinator.signing_key).hexdigest() if self.holdout else ""
                stack.enter_context(take_turn(engine, holdout_run=run, patience_s=_TURN_PATIENCE_S))
            self._stack = stack.pop_all()
        self.last_heard = time.monotonic()

    def obey(self, order: Order) -> Reply:
        try:
            reply = self._obey(order)
        except Exception as error:
            reply = failed(error)
        return reply.model_copy(update={"said": self._notes.take()}) if order.listening else reply

    def close(self) -> None:
        with self._closing:
            self._stack.close()

    def _obey(self, order: Order) -> Reply:
        if order.action == "ping":
            # Replaying an old ping must not keep a dead coordinator's containers alive.
            if order.number > self._last_ping:
                self._last_ping, self.last_heard = order.number, time.monotonic()
            return Reply()
        if order.action == "close":
            self.close()
            return Reply(peak_memory=None if self.is_turn else self._pool.peak_memory)
        with self._asking:
            if order.action == "greet":
                # A container greets only after its settings were read back from the engine.
                greeting = self._pool.ready()
                return Reply(
                    greeting=greeting, image=self._sandbox.image.digest, profile=self._sandbox.profile
                )
            # A shard that comes again gets the same answers, so a replay can't fish for better ones.
            if order.number not in self._replies:
                self._replies[order.number] = self._ask(order)
            return self._replies[order.number]

    def _ask(self, order: Order) -> Reply:
        pool, before = self._pool, self._pool.restarts
        answers: list[Answered] = []

        def record(batch: Batch) -> None:
            used = pool.restarts - before
            answers.extend(Answered(at, used, outcome) for at, outcome in batch)

        questions = order.questions
        pool.ask(
            range(len(questions)),
            questions.__getitem__,
            record,
            restarts=order.restarts,
        )
        return Reply(answers=tuple(answers), restarts=pool.restarts - before)


def _image(engine: Engine, wanted: Subject) -> Image:
    # The classic image store knows an image by its config digest, and the containerd store only by name.
    for reference in (wanted.reference, wanted.name):
        with engine_errors("read the image"):
            details = find(engine, reference)
        # By id, so that no name from outside is ever taken for the path of an archive.
        if details and (image := resolve(engine, details["Id"])).digest == wanted.reference:
            return image
    raise NotReady(
        f"Its engine does not have the image {wanted.name} with the config digest {wanted.reference}.",
        "Copy the image there with `docker save` and `docker load`.",
    )
