"""A model's image, as the other end of a verifier's `chat` requests.

Each verifier process has a model container of its own, which ends with it. So the model can carry nothing
between jobs, or under `isolate` from one fixture to the next, that the verifier itself could not.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event

from harness.errors import NotReady
from harness.profile import Limits, ModelImage, Profile
from harness.runner import wire
from harness.runner.chat import ChatRefused, Json, ModelAccess, ModelFailed, read_completion
from harness.runner.outcome import Listener, RpcSpec
from harness.runner.session import Lost, Session
from harness.sandbox.channel import Sandbox
from harness.text import excerpt

CHAT = RpcSpec("chat", "chat", read_completion)
TRIAL_REQUEST: Json = {"messages": [{"role": "user", "content": "Reply: OK"}], "max_tokens": 8}
"""What the harness itself asks, to see that a model works."""
TRIES = 3
"""A model's failure is not the verifier's, so the request is put to a fresh container."""

_FIXES = {
    "timeout": "If the model is just slow, raise --model-timeout.",
    "out-of-memory": "Raise --model-memory.",
}
_USUAL_FIX = "Check that the image is a model, and answers `chat` as images/llm does."


def model_profile(profile: Profile) -> Profile:
    """The sandbox of the profile's model: the verifier's, with the model's own memory and time."""
    assert profile.model
    own = profile.model.limits
    startup_s = max(own.timeout_s, profile.limits.startup_s)
    limits = replace(profile.limits, memory_mb=own.memory_mb, timeout_s=own.timeout_s, startup_s=startup_s)
    return replace(profile, limits=limits, model=None)


def access_to(sandbox: Sandbox, profile: Profile, *, secret: bool) -> ModelAccess:
    """`sandbox` holds the image that `profile` names as its model."""
    assert isinstance(profile.model, ModelImage)
    # On a holdout, nothing that the model says beside its completions is kept, or quoted in an error.
    listener = None if secret else _LastWords()
    return ModelAccess(profile.model, partial(_Container, sandbox, model_profile(profile).limits, listener))


@contextmanager
def about_the_model() -> Iterator[None]:
    """A host that is too small for the model is told of the model's option, and not the verifier's."""
    try:
        yield
    except NotReady as error:
        if "--memory" not in error.next_step:
            raise
        raise NotReady(error.cause, error.next_step.replace("--memory", "--model-memory")) from None


def fix_for(fault: str) -> str:
    return _FIXES.get(fault, _USUAL_FIX)


class _LastWords:
    """A model's log is not shown. A session that has any listener keeps the end of it, to explain a crash."""

    def stderr(self, data: bytes) -> None:
        pass

    def stray_line(self, line: bytes) -> None:
        pass


class _Container:
    def __init__(self, sandbox: Sandbox, limits: Limits, listener: Listener | None, stop: Event) -> None:
        self._start = partial(Session, sandbox, CHAT, limits, lambda: listener, stop)
        self._may_quote = listener is not None
        self._session: Session | None = None

    def complete(self, request: Json) -> Json:
        for _ in range(TRIES):
            try:
                self._session = self._session or self._start()
                return _completion_in(self._session.call(request))
            except Lost as lost:
                self.close()
                fault, detail = lost.fault, lost.detail
        if not self._may_quote:
            raise ModelFailed("The model failed.")
        raise ModelFailed(f"The model failed {TRIES} times on one request: {detail}.", fix_for(fault))

    def next_fixture(self) -> None:
        pass

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.finish()


def _completion_in(reply: wire.Reply) -> Json:
    if reply.error and reply.error != b"null":
        if (refusal := wire.message_of(reply, wire.INVALID_PARAMS)) is not None:
            raise ChatRefused(f"The model refused the request: {excerpt(refusal, 500)}")
        said = excerpt(reply.error[:1200].decode(errors="replace"), 300)
        raise Lost("error-reply", f"it replied with the error {said}")
    try:
        return read_completion(reply.result)
    except wire.UNREADABLE as error:
        raise Lost("invalid-result", f"its result is invalid: {excerpt(str(error))}") from None
