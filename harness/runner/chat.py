"""A verifier's `chat` requests: each is checked against its fixture's allowance, then put to the model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Any, Protocol

from harness.errors import NotReady
from harness.models import Model
from harness.profile import HostedModel, ModelImage
from harness.runner import wire

Json = dict[str, Any]

CHARACTERS_A_TOKEN = 4
"""For estimates: of a prompt before it is sent, and of a call whose reply reports no `usage`."""
_REFUSALS_ANSWERED = 256  # Replies queue up in our memory if a verifier floods us and never reads them.
_NO_MODEL = (
    "This run has no language model. Give --model IMAGE or --model-url URL. "
    "A holdout has one only if it was sealed with --model."
)
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


class ChatRefused(Exception):
    """This one request can't be answered, as when it is too long. The verifier is told why, and goes on."""


class ModelFailed(NotReady):
    """The model could not answer. That is not the verifier's error, so the run stops and nothing is scored."""

    def __init__(self, cause: str, next_step: str = "No answer was marked wrong because of it.") -> None:
        super().__init__(cause, next_step)


class Connection(Protocol):
    """One verifier process's line to the model."""

    def complete(self, request: Json) -> Json:
        """A chat completion, or ChatRefused or ModelFailed."""

    def next_fixture(self) -> None: ...

    def close(self) -> None: ...


class Usage(Model):
    """What a verifier asked of its model. On a holdout it is never shown or kept: the verifier chooses it."""

    calls: int = 0
    cached: int = 0
    """How many of the calls were answered from the cache. Their tokens are counted like any others."""
    refused: int = 0
    """Requests that were over a limit or invalid. They are not among the `calls`."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    most_calls: int = 0
    """For any one fixture, as is `most_tokens`."""
    most_tokens: int = 0
    seconds: float = 0.0
    """Spent waiting for the model, over all jobs."""

    def __add__(self, other: "Usage") -> "Usage":
        joined = {
            name: max(ours, theirs) if name.startswith("most_") else round(ours + theirs, 3)
            for (name, ours), (_, theirs) in zip(self, other, strict=True)
        }
        return Usage(**joined)


@dataclass
class Meter:
    """Adds up the usage of all of a run's jobs."""

    usage: Usage = field(default_factory=Usage)
    _lock: Lock = field(default_factory=Lock)

    def add(self, more: Usage) -> None:
        with self._lock:
            self.usage += more


Connect = Callable[[Event], Connection]
"""Makes a connection, which stops waiting once the event is set. It starts nothing until it is first used."""


@dataclass(frozen=True)
class ModelAccess:
    """The model that a run offers to its verifier."""

    model: ModelImage | HostedModel
    connect: Connect
    meter: Meter = field(default_factory=Meter)


class Relay:
    """Answers one verifier process's `chat` requests. With no `access`, it refuses them all."""

    def __init__(self, access: ModelAccess | None, stop: Event) -> None:
        self._access = access
        self._connection = access.connect(stop) if access else None
        self._calls = self._tokens = self.refusals = 0
        self.waited_s = 0.0
        """Like `refusals`, it counts from the last `renew`."""

    @property
    def offer(self) -> Json:
        """What `initialize` tells the verifier."""
        if not self._access:
            return {}
        model = self._access.model
        return {"model": {"name": model.name, "calls": model.limits.calls, "tokens": model.limits.tokens}}

    def renew(self) -> None:
        """Begin the next fixture's allowance. What the last one left is not carried over."""
        self._calls = self._tokens = self.refusals = 0
        self.waited_s = 0.0
        if self._connection:
            self._connection.next_fixture()

    def reply_to(self, call: wire.Call, *, is_asked: bool) -> bytes:
        """The line to send back. `is_asked` says whether the verifier has a request of ours to work on."""
        try:
            return wire.answer(call, "result", self._complete(call.params, is_asked))
        except ChatRefused as refusal:
            self.refusals += 1
            if self._access:
                self._access.meter.add(Usage(refused=1))
            error = {"code": wire.INVALID_PARAMS, "message": str(refusal)}
            return wire.answer(call, "error", error) if self.refusals <= _REFUSALS_ANSWERED else b""

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _complete(self, params: object, is_asked: bool) -> Json:
        if not self._access or not self._connection:
            raise ChatRefused(_NO_MODEL)
        if not is_asked:
            raise ChatRefused("The model can be asked only while a request of the harness's is unanswered.")
        model = self._access.model
        if self._calls >= model.limits.calls:
            raise ChatRefused(f"This fixture has used its calls: {model.limits.describe()}.")
        request = _checked(params)
        prompt = _estimate(request["messages"]) + _estimate(request.get("tools"))
        room = (model.limits.tokens - self._tokens - prompt) // request.get("n", 1)
        if room < 1:
            raise ChatRefused(f"This fixture has too few tokens left for it: {model.limits.describe()}.")
        limits = {name: min(request[name], room) for name in _TOKEN_LIMITS if name in request}
        # Endpoints reject a limit that is above their own, so only an image is given one unasked.
        request |= limits or ({"max_tokens": room} if model.kind == "image" else {})
        self._calls += 1  # Even if the model refuses it, or asking again and again would be free.
        began = time.monotonic()
        try:
            completion = self._connection.complete(request)
        finally:
            seconds = time.monotonic() - began
            self.waited_s += seconds
        prompt = _reported(completion, "prompt_tokens") or prompt
        reply = _reported(completion, "completion_tokens") or _estimate(completion["choices"])
        self._tokens += prompt + reply
        self._access.meter.add(
            Usage(
                calls=1,
                prompt_tokens=prompt,
                completion_tokens=reply,
                most_calls=self._calls,
                most_tokens=self._tokens,
                seconds=seconds,
            )
        )
        return completion


def read_completion(result: bytes) -> Json:
    """A chat completion, or one of `wire.UNREADABLE`."""
    completion = wire.tidy(result)
    choices = completion.get("choices") if isinstance(completion, dict) else None
    if not choices or not isinstance(choices, list) or not all(isinstance(each, dict) for each in choices):
        raise ValueError("it is not a chat completion, with a list of `choices`")
    return dict(completion)


def _checked(params: object) -> Json:
    if not isinstance(params, dict):
        raise ChatRefused(
            "`params` must be a chat-completions request, in standard JSON and not nested deeply."
        )
    # The reply is one line, so it is never streamed. A starter's server streams it to a client that asks.
    request = {
        name: value
        for name, value in params.items()
        if value is not None and name not in ("stream", "stream_options")
    }
    messages = request.get("messages")
    if not messages or not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        raise ChatRefused("`messages` must be a list of one or more objects.")
    for name in (*_TOKEN_LIMITS, "n"):
        if name in request and (type(request[name]) is not int or request[name] < 1):
            raise ChatRefused(f"`{name}` must be a whole number, and 1 or more.")
    return request


def _estimate(part: object) -> int:
    """The tokens in the text of part of a request or a reply."""
    return -(-_characters(part) // CHARACTERS_A_TOKEN)


def _characters(part: object) -> int:
    if isinstance(part, dict | list):
        return sum(map(_characters, part.values() if isinstance(part, dict) else part))
    return len(part) if isinstance(part, str) else 0


def _reported(completion: Json, name: str) -> int:
    usage = completion.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if type(count) is int and 0 < count < 1 << 31 else 0
