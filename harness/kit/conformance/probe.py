"""Talks to a verifier through the runner's own `Session`, and stops waiting as soon as a fault is clear."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from harness.errors import HarnessError
from harness.files import MIB
from harness.json_members import members
from harness.kit.conformance.findings import Findings
from harness.profile import Limits
from harness.runner import symptoms, wire
from harness.runner.chat import ModelAccess
from harness.runner.outcome import FIXES, Fault, Listener, Outcome, RpcSpec
from harness.runner.session import Lost, Session, Stopped
from harness.runner.stopwatch import TICK_S, Stopwatch
from harness.sandbox.channel import Sandbox
from harness.tasks.base import Question
from harness.text import excerpt

SILENCE_S = 3.0
"""After this long with no reply, a second copy is started to see whether the reply is only held back."""
_TO_STDERR = "Send logs to stderr, and write each reply as JSON on one line."


class Failed(Exception):
    """An exchange went wrong, and the verifier is gone."""

    def __init__(self, cause: str, fix: str, fault: Fault) -> None:
        self.cause, self.fix, self.fault = cause, fix, fault


class Broken(Exception):
    """The protocol itself is broken. The finding is recorded, and nothing more can be asked."""


class ProtocolProbe:
    """It is also the `Listener` of its sessions, and forwards their output to `listener`."""

    def __init__(
        self,
        sandbox: Sandbox,
        spec: RpcSpec,
        limits: Limits,
        findings: Findings,
        listener: Listener | None,
        model: ModelAccess | None = None,
    ) -> None:
        self._model = model
        self._sandbox, self.spec, self._limits = sandbox, spec, limits
        self._findings, self._listener = findings, listener
        self._session: Session | None = None
        self._stop = Event()
        self._recent = b""
        self.log = bytearray()
        self.greeting: wire.Greeting | None = None
        self.startup_s = self.slowest_s = 0.0
        self.peak_memory: int | None = None

    def stderr(self, data: bytes) -> None:
        self._keep(data)
        if self._listener:
            self._listener.stderr(data)

    def stray_line(self, line: bytes) -> None:
        self._keep(b"[stdout, not a reply] %b\n" % line)
        if self._listener:
            self._listener.stray_line(line)
        quoted = excerpt(line[:800].decode(errors="replace"), 160)
        if _is_misaddressed(line):
            fix = "Reply once to each request, and copy its `id` as the number that it is."
            self._findings.fail("ids", f"This reply is to no request that was waiting: {quoted}", fix)
            self._stop.set()
        else:
            self._findings.fail("stdout", f"It printed: {quoted}", _TO_STDERR)

    def restart(self) -> None:
        self.close()
        with self._explained(self._limits.startup_s, suspect_flush=None if self.greeting else []):
            self._session = Session(
                self._sandbox, self.spec, self._limits, lambda: self, self._stop, self._model
            )
        self.greeting = self._session.greeting
        self.startup_s = max(self.startup_s, self._session.startup_s)

    def ask(self, questions: Sequence[Question], *, first: bool = False, indent: int = 0) -> list[Any]:
        """The answers to questions that are sent all at once, the first after `indent` spaces."""
        if not self._session:
            self.restart()
        session = self._session
        assert session
        outcomes: dict[int, Outcome[Any]] = {}
        with self._explained(self._limits.timeout_s, suspect_flush=questions if first else None):
            session.channel.send(b" " * indent)
            session.send(range(len(questions)), questions.__getitem__)
            while session.owed:
                for position, outcome in session.collect():
                    if outcome.fault:
                        raise Lost(outcome.fault, outcome.detail)
                    outcomes[position] = outcome
                    self.slowest_s = max(self.slowest_s, outcome.seconds - session.relay.waited_s)
        return [outcomes[position].answer for position in range(len(questions))]

    @property
    def refusals(self) -> int:
        """How many of the verifier's `chat` requests were refused so far."""
        return self._model.meter.usage.refused if self._model else 0

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            try:
                self.peak_memory = max(session.channel.peak_memory() or 0, self.peak_memory or 0) or None
            finally:
                session.finish()

    def _keep(self, data: bytes) -> None:
        self._recent = (self._recent + data)[-symptoms.KEPT :]
        self.log += data
        del self.log[:-MIB]

    @contextmanager
    def _explained(self, timeout_s: float, suspect_flush: Sequence[Question] | None) -> Iterator[None]:
        self._recent, over = b"", Event()
        detector = Thread(
            target=self._detect_missing_flush, args=(suspect_flush, over, min(SILENCE_S, timeout_s / 4))
        )
        if suspect_flush is not None:
            detector.start()
        try:
            yield
        except Stopped:
            raise Broken from None
        except Lost as lost:
            over.set()
            self.close()  # What it logs as it ends may hold the reason.
            symptom = symptoms.symptom_in(b"%b\n%b" % (self._recent, lost.detail.encode()))
            fix = symptom.fix if symptom and lost.fault != "out-of-memory" else FIXES[lost.fault]
            raise Failed(lost.detail, fix, lost.fault) from None
        finally:
            over.set()
            if detector.is_alive():
                detector.join()

    def _detect_missing_flush(self, questions: Sequence[Question], over: Event, silence: float) -> None:
        """Most runtimes flush as they exit, so ask a second copy the same and tell it to shut down."""
        # With a model, the first copy may be silent because it waits, and the second would have none to ask.
        if self._model or _comes_within(over, silence):
            return
        began, output = time.monotonic(), b""
        with suppress(HarnessError):  # If this fails, the first copy's own time-out is reported.
            channel = self._sandbox.open(lambda _: None)
            try:
                greeting = {"protocol": wire.PROTOCOL, "task": self.spec.task}
                channel.send(wire.request(0, "initialize", greeting))
                for number, question in enumerate(questions, 1):
                    channel.send(wire.request(number, self.spec.method, question))
                channel.send(wire.SHUTDOWN)
                while not over.is_set() and (data := channel.receive(0.1)) is not None:
                    output = (output + data)[-wire.MAX_LINE :]
            finally:
                channel.close()
        replied = any(reply and reply.id == len(questions) for reply in map(wire.parse, output.split(b"\n")))
        # The first copy had a head start, and gets as long again, so that being slow is not taken for this.
        if replied and not _comes_within(over, time.monotonic() - began + silence):
            self._findings.fail(
                "flush",
                "Its reply arrives whole only when it exits.",
                "End each reply with a newline and flush stdout, before reading the next request.",
            )
            self._stop.set()


def _comes_within(event: Event, seconds: float) -> bool:
    """Like `event.wait`, except that a suspension of the harness does not count."""
    stopwatch = Stopwatch()
    while (left := seconds - stopwatch.now()) > 0:
        if event.wait(min(left, TICK_S)):
            return True
    return False


def _is_misaddressed(line: bytes) -> bool:
    fields = (members(line[max(line.find(b'{"'), 0) :]) or {}).keys()
    return bool(fields & {"jsonrpc", "id"} and fields & {"result", "error"})
