"""An OpenAI-compatible endpoint as a verifier's model. The harness holds the key, and the verifier never sees it."""

import logging
import os
import re
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Event, Thread
from urllib.parse import urlsplit

from harness.adapters import completions
from harness.adapters.endpoint import Endpoint
from harness.errors import BadInput
from harness.runner import wire
from harness.runner.chat import ChatRefused, Json, ModelFailed, read_completion
from harness.runner.pool import MAX_JOBS
from harness.runner.session import Stopped
from harness.runner.stopwatch import TICK_S, Stopwatch
from harness.text import excerpt

_REFUSED = (400, 413, 422)
# Some endpoints answer 400 where the account or the model's name is at fault, and no request would do better.
_NOT_THE_REQUEST = re.compile(
    r"api.?key|credit balance|billing|model.not.found|(invalid|unknown|not a valid|provide a) model"
    r"|model\b[^.]{0,100}\b(not found|does not exist)",
    re.I,
)
_log = logging.getLogger(__name__)


@dataclass
class _Attempt:
    """One request with its retries."""

    reply: Future[tuple[int, bytes]] = field(default_factory=Future)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    next_try_in: list[float] = field(default_factory=list)
    abandoned: bool = False


class HostedEndpoint:
    """All of a run's jobs share it."""

    def __init__(self, url: str, key_env: str, name: str | None, timeout_s: float) -> None:
        key = os.environ.get(key_env, "").strip()
        self.host = _host_of(url, key, key_env)
        self._name, self._timeout_s, self._key_env = name, timeout_s, key_env
        self._current = threading.local()
        self._endpoint = Endpoint(url, key, MAX_JOBS, self._on_wait, option="--model-url")

    def complete(self, request: Json, stop: Event) -> Json:
        try:
            status, body = self._post(request | {"model": self._name} if self._name else request, stop)
            if status == 200:
                completions.read_completion(body)  # An endpoint can report its own failure with this status.
                return read_completion(body)
        except completions.Unavailable as error:
            raise ModelFailed(excerpt(str(error), 500)) from None
        except wire.UNREADABLE:
            raise ModelFailed("The endpoint's reply is not a chat completion in standard JSON.") from None
        answered = f"The endpoint answered HTTP {status}: {excerpt(completions.quote(body[:8192]), 400)}"
        if status in _REFUSED and not _NOT_THE_REQUEST.search(answered):
            raise ChatRefused(answered)
        if status == 429 or status >= 500:
            raise ModelFailed(answered)
        raise ModelFailed(answered, f"Check --model-url, --model-name and the key in {self._key_env}.")

    def _post(self, request: Json, stop: Event) -> tuple[int, bytes]:
        """In a thread of its own, since a blocked socket would not notice a time-out or Ctrl-C."""
        attempt = _Attempt()
        Thread(target=self._send, args=(request, attempt), daemon=True).start()
        deadline = self._timeout_s
        try:
            while not wait([attempt.reply], TICK_S).done:
                now = attempt.stopwatch.now()
                if attempt.next_try_in:
                    deadline = now + attempt.next_try_in.pop() + self._timeout_s
                if stop.is_set():
                    raise Stopped
                if now > deadline:
                    raise ModelFailed(
                        f"The endpoint sent no reply for {self._timeout_s:g} s.",
                        "If the model is just slow, raise --model-timeout.",
                    )
        finally:
            attempt.abandoned = True
        return attempt.reply.result()

    def _send(self, request: Json, attempt: _Attempt) -> None:
        self._current.attempt = attempt
        try:
            attempt.reply.set_result(self._endpoint.post(request))
        except Exception as error:
            attempt.reply.set_exception(error)

    def _on_wait(self, seconds: float, cause: str) -> None:
        attempt: _Attempt = self._current.attempt
        if attempt.abandoned:
            raise Stopped
        attempt.next_try_in[:] = [seconds]
        _log.warning(f"{cause} Trying again in {seconds:.0f} s.")


def _host_of(url: str, key: str, key_env: str) -> str:
    try:
        place = urlsplit(url)
        host, _ = place.hostname, place.port  # Reading the port checks it.
    except ValueError:
        host = None
    if not host or place.scheme not in ("http", "https"):
        # The address is not quoted, since it may hold a key.
        raise BadInput(
            "--model-url must begin with http:// or https:// and name a host.",
            "Give the API's base, such as http://127.0.0.1:8080/v1.",
        )
    if place.username is not None:
        raise BadInput("--model-url holds a login, which would not be sent.", f"Put the key in {key_env}.")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{key_env} holds characters that no key has.", "Set it again.")
    if key and place.scheme == "http" and host not in ("localhost", "127.0.0.1", "::1"):
        raise BadInput(f"{key_env} would cross the network unencrypted.", "Use https, or unset it.")
    return excerpt(host, 253)
