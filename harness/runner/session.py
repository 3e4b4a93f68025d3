"""One verifier process from start to end: `initialize`, then requests."""

import codecs
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import lru_cache
from threading import Event
from typing import Any

from harness.errors import CheckFailed, NotReady
from harness.explanation import explanation_in
from harness.models import from_known_fields
from harness.profile import Limits
from harness.runner import symptoms, wire
from harness.runner.chat import ModelAccess, Relay
from harness.runner.latency import Latency
from harness.runner.outcome import FIXES, Batch, Fault, Listener, Outcome, Questions, RpcSpec
from harness.runner.stopwatch import TICK_S, Stopwatch
from harness.sandbox.channel import Sandbox
from harness.text import excerpt

_SHUTDOWN_GRACE_S = 1.0
_SHORT_RESULT = 200


class Lost(Exception):
    """The verifier crashed, missed a deadline or did not speak the protocol."""

    def __init__(self, fault: Fault, detail: str, fix: str = "") -> None:
        self.fault, self.detail, self.fix = fault, detail, fix or FIXES[fault]


class Outage(NotReady):
    """A local command's endpoint failed. That is no fault of the model, so the run stops and is not scored."""

    def __init__(self, cause: str, next_step: str = "No answer was marked wrong because of it.") -> None:
        super().__init__(cause, next_step)


class Stopped(Exception):
    """The harness stopped the run."""


class Session:
    def __init__(
        self,
        sandbox: Sandbox,
        spec: RpcSpec,
        limits: Limits,
        listener: Callable[[], Listener | None],
        stop: Event,
        model: ModelAccess | None = None,
    ) -> None:
        self._spec, self._limits, self._listener, self._stop = spec, limits, listener, stop
        self._lines = wire.Lines()
        # Most verifiers give the same few results again and again. Nothing changes an answer, so fixtures share one.
        self._read_short = lru_cache(maxsize=256)(spec.read)
        self._stopwatch = Stopwatch()
        self._waiting_since = self._model_s = 0.0
        self.relay = Relay(model, stop)
        # Only a local command may ask for more time or report an outage. A container has no network.
        self._has_network: bool = getattr(sandbox, "has_network", False)
        self._has_endpoint = False
        self._excused_until = 0.0
        self._outage: str | None = None
        self._log = b""
        """The end of its log since the unanswered requests were sent. Nothing is kept while there is no listener."""
        self.sent = 0
        self.owed: dict[int, int] = {}
        """The fixture's position for each unanswered request id."""
        self.channel = sandbox.open(self._on_stderr)
        try:
            self.greeting = self._greet()
            self.startup_s = self._now() - self._waiting_since
        except BaseException:
            self._close()
            raise
        self._latency = Latency(sequential=self.greeting.sequential is True)

    def send(self, positions: Iterable[int], questions: Questions) -> None:
        self._raise_outage()
        now, first = self._now(), self.sent + 1
        if not self.owed:
            self._waiting_since, self._log = now, b""
            self.relay.renew()
        method, requests = self._spec.method, []
        for position in positions:
            self.sent += 1
            self.owed[self.sent] = position
            requests.append(wire.request(self.sent, method, questions(position)))
        self._latency.sent(range(first, self.sent + 1), now)
        self.channel.send(b"".join(requests))

    def collect(self) -> Batch:
        """Wait for at least one owed reply."""
        replies = self._replies(self._limits.timeout_s)
        self._waiting_since = now = self._now()
        took = self._latency.of([reply.id for _, reply in replies], now)
        return [
            (position, self._outcome(reply, round(seconds + self.relay.waited_s, 6)))
            for (position, reply), seconds in zip(replies, took, strict=True)
        ]

    def call(self, params: Mapping[str, object]) -> wire.Reply:
        """Send one request, and wait for its reply as it came."""
        self.send([0], lambda _: params)
        [(_, reply)] = self._replies(self._limits.timeout_s)
        return reply

    def finish(self) -> None:
        """Send `shutdown`, then kill. Wait briefly for its last output only if there is a listener."""
        try:
            self.channel.send(wire.SHUTDOWN)
            deadline = self._now() + _SHUTDOWN_GRACE_S
            while self._listener() and not self.owed and self._now() < deadline:
                if self._read(TICK_S) is None:
                    break
        finally:
            self._close()

    def _close(self) -> None:
        with closing(self.relay):
            self.channel.close()

    def _now(self) -> float:
        """The verifier's own time, which stands still while the model works."""
        return self._stopwatch.now() - self._model_s

    def _greet(self) -> wire.Greeting:
        self._waiting_since = self._now()
        self.owed[0] = -1
        terms = {"protocol": wire.PROTOCOL, "task": self._spec.task, **self.relay.offer}
        self.channel.send(wire.request(0, "initialize", terms))
        try:
            [(_, reply)] = self._replies(self._limits.startup_s)
        except Outage as outage:
            raise CheckFailed(f"The verifier did not start. {outage.cause}") from None
        if not reply.result:
            detail = f"it answered `initialize` with the error {_quote(reply.error)}"
            raise Lost("error-reply", detail, self._fix(reply.error))
        try:
            greeting = from_known_fields(wire.Greeting, reply.result)
        except wire.UNREADABLE as error:
            raise Lost(
                "invalid-result", f"its reply to `initialize` is invalid: {excerpt(str(error))}"
            ) from None
        if greeting.protocol != wire.PROTOCOL:
            raise Lost("invalid-result", f'its reply to `initialize` lacks "protocol": {wire.PROTOCOL}')
        self._has_endpoint = self._has_network and greeting.has_endpoint is True
        # A `chat` request does not say which fixture it is for, so with a model only one is open at a time.
        return greeting.model_copy(update={"max_in_flight": 1}) if self.relay.offer else greeting

    def _replies(self, timeout_s: float) -> list[tuple[int, wire.Reply]]:
        """Wait for replies to unanswered requests. No other output of a container extends the deadline."""
        while not self._stop.is_set():
            self._raise_outage()
            left = max(self._waiting_since, self._excused_until) + timeout_s - self._now()
            excused_until = self._excused_until
            replies = self._read(min(max(left, 0), TICK_S))
            if replies:
                return replies
            self._raise_outage()
            if replies is None:
                raise self._lost(timed_out=False, timeout_s=timeout_s)
            if left < 0 and excused_until == self._excused_until:
                if self._has_endpoint:
                    raise Outage(
                        f"The endpoint sent no reply for {timeout_s:g} s.",
                        "If the model is just slow, raise --timeout.",
                    )
                raise self._lost(timed_out=True, timeout_s=timeout_s)
        raise Stopped

    def _read(self, timeout: float) -> list[tuple[int, wire.Reply]] | None:
        data = self.channel.receive(timeout)
        if data is None:
            return None
        replies = []
        for line in self._lines.feed(data):
            if self._relays_chat(line):
                continue
            reply, noise = wire.find(line)
            if reply is None or reply.id not in self.owed:
                noise = b"" if self._grants_wait(line) else line
            elif self._has_network and (outage := wire.message_of(reply, wire.UNAVAILABLE)) is not None:
                # The request stays unanswered. The outage is raised after the other replies are recorded.
                self._outage = outage
            else:
                # Only the first reply to an id counts, since it takes the id out of `owed`.
                replies.append((self.owed.pop(reply.id), reply))
            if noise.removeprefix(codecs.BOM_UTF8).strip() and (listener := self._listener()):
                self._keep(noise + b"\n")
                listener.stray_line(noise)
        return replies

    def _relays_chat(self, line: bytes) -> bool:
        if (call := wire.call_in(line)) is None:
            return False
        began, waited_s = self._stopwatch.now(), self.relay.waited_s
        reply = self.relay.reply_to(call, is_asked=bool(self.owed))
        # Only the model's own time is given back, or a flood of refused requests would stop the clock.
        self._model_s += min(self._stopwatch.now() - began, self.relay.waited_s - waited_s)
        self.channel.send(reply)
        return True

    def _grants_wait(self, line: bytes) -> bool:
        if not self._has_network or (seconds := wire.wait_in(line)) is None:
            return False
        self._excused_until = max(self._excused_until, self._now() + seconds)
        return True

    def _raise_outage(self) -> None:
        if self._outage is not None:
            raise Outage(excerpt(self._outage, 500) or "The verifier's endpoint is unavailable.")

    def _outcome(self, reply: wire.Reply, seconds: float) -> Outcome[Any]:
        fault: Fault | None = None
        answer, detail = None, ""
        if reply.error and reply.error != b"null":
            fault, detail = "error-reply", f"it replied with the error {_quote(reply.error)}"
        else:
            try:
                read = self._read_short if len(reply.result) <= _SHORT_RESULT else self._spec.read
                answer = read(reply.result)
            except wire.UNREADABLE as error:
                fault = "invalid-result"
                detail = f"its result is invalid: {excerpt(str(error))}, in {_quote(reply.result)}"
            if answer is not None and (remark := self._spec.remark(answer)):
                detail = f"{remark} in {_quote(reply.result)}"
        if not self._listener():
            # A reason could quote a holdout and a score could spell one, so neither is even parsed.
            return Outcome(answer, seconds, fault)
        return Outcome(answer, seconds, fault, detail, None if fault else explanation_in(reply.result))

    def _lost(self, *, timed_out: bool, timeout_s: float) -> Lost:
        ending = self.channel.ending()
        if ending.out_of_memory:
            return Lost("out-of-memory", f"it ran out of memory at {self._limits.memory_mb} MiB")
        unfinished = self._lines.unfinished
        suffix = f", leaving a line with no newline: {_quote(unfinished)}" if unfinished else ""
        if timed_out:
            return Lost("timeout", f"it timed out, with no reply for {timeout_s:g} s{suffix}", self._fix())
        if self._listener() and (said := excerpt(symptoms.last_words(self._log), 200).rstrip(".")):
            suffix += f", after logging: {said}"
        if ending.exit_status is None:
            return Lost("crash", f"it closed its stdout{suffix}", self._fix())
        return Lost("crash", f"it exited with status {ending.exit_status}{suffix}", self._fix())

    def _fix(self, error: bytes = b"") -> str:
        """The fix for what its log or its `error` shows, if either shows anything."""
        log = b"%b\n%b" % (self._log, error[: symptoms.KEPT])
        symptom = symptoms.symptom_in(log) if self._listener() else None
        return symptom.fix if symptom else ""

    def _on_stderr(self, data: bytes) -> None:
        if listener := self._listener():
            self._keep(data)
            listener.stderr(data)

    def _keep(self, data: bytes) -> None:
        self._log = (self._log + data)[-symptoms.KEPT :]


def _quote(raw: bytes) -> str:
    return excerpt(raw[:1200].decode(errors="replace"), 300)
