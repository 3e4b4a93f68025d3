"""A worker's part in one run: a session that holds its turn, and one for each verifier that it runs."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections import deque
from contextlib import ExitStack, closing
from threading import Lock
from typing import Literal

import pyrage

from harness.cluster.delivery import stored
from harness.cluster.messages import Answered, Failure, Invitation, Order, Reply, Verifier, rpc_spec_of
from harness.errors import HarnessError, NotReady, Refused
from harness.profile import ModelImage
from harness.runner.chat import ModelFailed
from harness.runner.model_container import CHAT, access_to, model_profile
from harness.runner.outcome import Batch
from harness.runner.pool import Pool
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import Engine, connect
from harness.sandbox.host import require_fit
from harness.sandbox.images import Image
from harness.sandbox.turns import Claim
from harness.trust.bundle import Subject

MAX_SAID = 1 << 20


def local_engine() -> Engine:
    try:
        return connect(allow_remote=False)
    except Refused:
        raise Refused(
            "A worker's Docker engine must be a local socket: any other would see the fixtures.",
            "Unset DOCKER_HOST or switch context, or start the worker on the engine's machine.",
        ) from None


def turn_ended() -> NotReady:
    return NotReady("The run's turn on its engine has ended.", "Repeat the command.")


def failed(error: Exception) -> Reply:
    known = error if isinstance(error, HarnessError) else NotReady.unexpected(error)
    failure = Failure(exit_status=known.exit_status, cause=known.cause, next_step=known.next_step)
    return Reply(model_failure=failure) if isinstance(error, ModelFailed) else Reply(failure=failure)


class _Output:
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


class WorkerSession(ABC):
    """What one invitation opened. It has its own age identity, and lasts as long as its coordinator pings it."""

    def __init__(self, invitation: Invitation, resources: ExitStack) -> None:
        self.coordinator, self.holdout = invitation.coordinator, invitation.holdout
        self.identity = pyrage.x25519.Identity.generate()
        self.last_heard = time.monotonic()
        self._last_ping = -1
        self._resources, self._closing = resources, Lock()

    def execute(self, order: Order) -> Reply:
        try:
            if order.action != "ping":
                return self._execute(order)
        except Exception as error:
            return failed(error)
        # Replaying an old ping must not keep a dead coordinator's containers alive.
        if order.number > self._last_ping:
            self._last_ping, self.last_heard = order.number, time.monotonic()
        return Reply()

    def close(self) -> None:
        with self._closing:
            self._resources.close()

    @abstractmethod
    def _execute(self, order: Order) -> Reply:
        """Carry out any order but a ping."""


class TurnSession(WorkerSession):
    """A run's claim on this worker's engine. A holdout's claim stands between one order and the next."""

    def __init__(self, invitation: Invitation) -> None:
        self.has_turn = self._closed = False
        run = hashlib.sha256(invitation.coordinator.signing_key).hexdigest() if invitation.holdout else ""
        with ExitStack() as stack:
            engine = stack.enter_context(local_engine())
            # A coordinator that gave way opens a new session for each try.
            self._claim = stack.enter_context(closing(Claim(engine, run, look_first=True)))
            stack.callback(self._mark_closed)
            super().__init__(invitation, stack.pop_all())

    def _execute(self, order: Order) -> Reply:
        if order.action == "close":
            self.close()
            return Reply()
        with self._closing:
            # An order that arrives during `close` must not make a claim that nothing would withdraw.
            if self._closed:
                raise turn_ended()
            if not self.has_turn and (obstacle := self._claim.try_for_turn()):
                return Reply(blocked_by=obstacle.blocker)
            self.has_turn = True
        return Reply()

    def _mark_closed(self) -> None:
        self.has_turn, self._closed = False, True


class VerifierSession(WorkerSession):
    """A verifier's containers, kept running between shards."""

    def __init__(self, invitation: Invitation, verifier: Verifier) -> None:
        self._output, self._asking = _Output(), Lock()
        self._replies: dict[int, Reply] = {}
        self._model_failed: Reply | None = None
        secret, profile = invitation.holdout, verifier.profile
        with ExitStack() as stack:
            engine = stack.enter_context(local_engine())
            require_fit(engine, verifier.profile, secret=secret)
            image, (spec, _) = _image(engine, verifier.image), rpc_spec_of(verifier.task)
            listener = None if secret else self._output
            model = None
            if spec.may_chat and isinstance(profile.model, ModelImage):
                require_fit(engine, model_profile(profile), secret=secret)
                weights = _image(engine, Subject.of(profile.model.name, profile.model.digest))
                sandbox = stack.enter_context(
                    DockerSandbox(engine, weights, model_profile(profile), secret=secret)
                )
                model = access_to(sandbox, profile, secret=secret)
            # A model that is started alone is only tried, on a public request. Its image is needed again afterwards.
            self._sandbox = stack.enter_context(
                DockerSandbox(engine, image, verifier.profile, secret=secret and spec is not CHAT)
            )
            self._pool = stack.enter_context(
                Pool(
                    self._sandbox, spec, verifier.profile, jobs=verifier.jobs, listener=listener, model=model
                )
            )
            super().__init__(invitation, stack.pop_all())

    def execute(self, order: Order) -> Reply:
        reply = super().execute(order)
        return reply.model_copy(update={"said": self._output.take()}) if order.listening else reply

    def _execute(self, order: Order) -> Reply:
        if order.action == "close":
            self.close()
            # A verifier chooses its calls and tokens, so a holdout's never leave the worker.
            usage = None if self.holdout else self._pool.model_usage
            return Reply(peak_memory=self._pool.peak_memory, model_usage=usage)
        with self._asking:
            if order.action == "greet":
                # A container greets only after its settings were read back from the engine.
                greeting = self._pool.ready()
                return Reply(
                    greeting=greeting, image=self._sandbox.image.digest, profile=self._sandbox.profile
                )
            # A shard that comes again gets the same answers, so replaying it can't get better ones.
            if order.number not in self._replies:
                self._replies[order.number] = self._model_failed or self._ask(order)
            return self._replies[order.number]

    def _ask(self, order: Order) -> Reply:
        pool, before = self._pool, self._pool.restarts
        answers: list[Answered] = []

        def record(batch: Batch) -> None:
            used = pool.restarts - before
            answers.extend(Answered(at, used, outcome, self._reason(outcome.answer)) for at, outcome in batch)

        questions, began = order.questions, time.monotonic()
        try:
            pool.ask(range(len(questions)), questions.__getitem__, record, restarts=order.restarts)
        except ModelFailed as failure:
            self._model_failed = failed(failure)  # The pool has ended, so later shards get the same reply.
        done = {
            "answers": tuple(answers),
            "restarts": pool.restarts - before,
            "seconds": time.monotonic() - began,
        }
        return (self._model_failed or Reply()).model_copy(update=done)

    def _reason(self, answer: object) -> str:
        # On a holdout a judge's reason could quote a reference answer, so it never leaves the worker.
        return "" if self.holdout else getattr(answer, "reason", "")


def _image(engine: Engine, wanted: Subject) -> Image:
    if image := stored(engine, wanted, search=True):
        return image
    raise NotReady(
        f"Its engine does not have the image {wanted.name} with the config digest {wanted.reference}.",
        "Repeat the command, which sends it again.",
    )
