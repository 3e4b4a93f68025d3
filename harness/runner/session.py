"""One life of one verifier: the greeting, then requests until it ends."""

import time
from collections.abc import Callable, Iterable
from threading import Event
from typing import Any

import msgspec

from harness.profile import Limits
from harness.runner import wire
from harness.runner.outcome import Batch, Dialect, Fault, Listener, Outcome, Questions
from harness.sandbox.channel import Sandbox
from harness.text import excerpt

_WAKE_S = 0.2  # How soon a wait notices that the run was stopped.
_GOODBYE_S = 1.0


class Lost(Exception):
    """The verifier crashed, missed a deadline or did not speak the protocol."""

    def __init__(self, fault: Fault, detail: str) -> None:
        self.fault, self.detail = fault, detail


class Stopped(Exception):
    """The run was called off."""


class Session:
    def __init__(
        self,
        sandbox: Sandbox,
        dialect: Dialect,
        limits: Limits,
        listener: Callable[[], Listener | None],
        stop: Event,
    ) -> None:
        self._dialect, self._limits, self._listener, self._stop = dialect, limits, listener, stop
        self._lines = wire.Lines()
        self._waiting_since = 0.0
        self.sent = 0
        self.owed: dict[int, int] = {}
        """The position behind each unanswered request id."""
        self.channel = sandbox.open(self._on_stderr)
        try:
            self.greeting = self._greet()
        except BaseException:
            self.channel.close()
            raise

    def send(self, positions: Iterable[int], questions: Questions) -> None:
        if not self.owed:
            self._waiting_since = time.monotonic()
        method, requests = self._dialect.method, []
        for position in positions:
            self.sent += 1
            self.owed[self.sent] = position
            requests.append(wire.request(self.sent, method, questions(position)))
        self.channel.send(b"".join(requests))

    def collect(self) -> Batch:
        """Wait for at least one owed reply."""
        replies = self._replies(self._limits.timeout_s)
        now = time.monotonic()
        seconds, self._waiting_since = round((now - self._waiting_since) / len(replies), 6), now
        return [(position, self._outcome(reply, seconds)) for position, reply in replies]

    def finish(self) -> None:
        """Send `shutdown`, then kill. Only a listener could gain from the verifier's last words."""
        try:
            self.channel.send(wire.SHUTDOWN)
            deadline = time.monotonic() + _GOODBYE_S
            while self._listener() and not self.owed and time.monotonic() < deadline:
                if self._read(_WAKE_S) is None:
                    break
        finally:
            self.channel.close()

    def _greet(self) -> wire.Greeting:
        self._waiting_since = time.monotonic()
        self.owed[0] = -1
        self.channel.send(
            wire.request(0, "initialize", {"protocol": wire.PROTOCOL, "task": self._dialect.task})
        )
        [(_, reply)] = self._replies(self._limits.startup_s)
        if not reply.result:
            raise Lost("error-reply", f"it answered `initialize` with the error {_quote(reply.error)}")
        try:
            greeting = msgspec.json.decode(reply.result, type=wire.Greeting)
        except wire.UNREADABLE as error:
            raise Lost(
                "invalid-result", f"its reply to `initialize` is invalid: {excerpt(str(error))}"
            ) from None
        if greeting.protocol != wire.PROTOCOL:
            raise Lost("invalid-result", f'its reply to `initialize` lacks "protocol": {wire.PROTOCOL}')
        return greeting

    def _replies(self, patience: float) -> list[tuple[int, wire.Reply]]:
        """Owed replies. Nothing else that the verifier writes moves the deadline."""
        deadline = self._waiting_since + patience
        while not self._stop.is_set():
            left = deadline - time.monotonic()
            replies = self._read(min(max(left, 0), _WAKE_S))
            if replies:
                return replies
            if replies is None or left < 0:
                raise self._lost(timed_out=replies is not None, patience=patience)
        raise Stopped

    def _read(self, timeout: float) -> list[tuple[int, wire.Reply]] | None:
        data = self.channel.receive(timeout)
        if data is None:
            return None
        replies = []
        for line in self._lines.feed(data):
            reply = wire.parse(line)
            # The first reply to an id stands: it takes the id out of `owed`.
            if reply and (position := self.owed.pop(reply.id, None)) is not None:
                replies.append((position, reply))
            elif (listener := self._listener()) and line.strip():
                listener.stray_line(line)
        return replies

    def _outcome(self, reply: wire.Reply, seconds: float) -> Outcome[Any]:
        fault: Fault
        if reply.error and bytes(reply.error) != b"null":
            fault, detail = "error-reply", f"it replied with the error {_quote(reply.error)}"
        else:
            try:
                return Outcome(self._dialect.read(reply.result), seconds)
            except wire.UNREADABLE as error:
                fault, detail = "invalid-result", f"its result is invalid: {excerpt(str(error))}"
        return Outcome(None, seconds, fault, detail if self._listener() else "")

    def _lost(self, *, timed_out: bool, patience: float) -> Lost:
        ending = self.channel.ending()
        if ending.out_of_memory:
            return Lost("out-of-memory", f"it ran out of memory at {self._limits.memory_mb} MiB")
        unfinished = self._lines.unfinished
        suffix = f", leaving a line with no newline: {_quote(unfinished)}" if unfinished else ""
        if timed_out:
            return Lost("timeout", f"it timed out, with no reply for {patience:g} s{suffix}")
        if ending.exit_status is None:
            return Lost("crash", f"it closed its stdout{suffix}")
        return Lost("crash", f"it exited with status {ending.exit_status}{suffix}")

    def _on_stderr(self, data: bytes) -> None:
        if listener := self._listener():
            listener.stderr(data)


def _quote(raw: bytes | msgspec.Raw) -> str:
    return excerpt(bytes(memoryview(raw)[:800]).decode(errors="replace"), 200)
