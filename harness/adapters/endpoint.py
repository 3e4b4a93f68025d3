"""An endpoint over HTTP, with urllib3's retries."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

from urllib3 import BaseHTTPResponse, Retry, Timeout
from urllib3.exceptions import HTTPError, InvalidHeader, ProtocolError

from harness.adapters.completions import Unavailable
from harness.proxies import pool_for

LONGEST_WAIT_S = 900
MAX_REPLY = 4 << 20
BACKOFF_S = 0.5
"""The waits are 0, 1, 2, 4, 8, 16 and 30 s, which outlasts a limit on requests a minute."""

_PASSING_FAULTS = frozenset({408, 409, 425, 429, *range(500, 600)} - {501, 505})

OnWait = Callable[[float, str], None]
"""Called with the seconds until the next try, and the reason for it."""


class _AnnouncedRetry(Retry):
    """A retry policy that reports each wait before it sleeps."""

    on_wait: OnWait

    def new(self, **changes: Any) -> Self:
        retry = super().new(**changes)
        retry.on_wait = self.on_wait
        return retry

    def parse_retry_after(self, retry_after: str) -> float:
        # The standard allows whole seconds or a date. Some servers send a fraction, and some nonsense.
        with suppress(InvalidHeader):
            return super().parse_retry_after(retry_after)
        with suppress(ValueError):
            return max(0.0, float(retry_after))
        return 0.0

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        cause = f"The endpoint answered HTTP {response.status}." if response else "The connection failed."
        seconds = max((response and self.get_retry_after(response)) or 0, self.get_backoff_time())
        if seconds > LONGEST_WAIT_S:
            raise Unavailable(f"{cause} It asks for a wait of over {LONGEST_WAIT_S // 60} minutes.")
        self.on_wait(seconds, cause)
        time.sleep(seconds)


class Endpoint:
    def __init__(self, url: str, key: str, parallel: int, on_wait: OnWait, option: str = "--url") -> None:
        """`option` is what the user gave the address with."""
        place = urlsplit(url)
        path = place.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url, self._key, self._on_wait = place._replace(path=path).geturl(), key, on_wait
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        self._pool = pool_for(url, parallel)
        self._reached, self._option = False, option

    def post(self, body: dict[str, Any]) -> tuple[int, bytes]:
        """The status and body of the last try."""
        try:
            status, reply = self._exchange(json.dumps(body).encode())
        except HTTPError as error:
            cause = getattr(error, "reason", None) or error
            advice = "" if self._reached else f" Check {self._option}."
            raise Unavailable(f"Cannot reach the endpoint: {cause}.{advice}") from None
        self._reached = True
        if len(reply) > MAX_REPLY:
            raise Unavailable(f"The endpoint's reply is over {MAX_REPLY >> 20} MiB.")
        # Errors are quoted, and may echo the key. A key as short as "x" is a placeholder, and is in any reply.
        secret = self._key and (status != 200 or len(self._key) >= 16)
        return status, reply.replace(self._key.encode(), b"[key]") if secret else reply

    def _exchange(self, body: bytes) -> tuple[int, bytes]:
        announced = _AnnouncedRetry(
            total=7,
            connect=None if self._reached else 0,  # An address that has never answered is probably wrong.
            other=None if self._reached else 0,
            allowed_methods=None,
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=BACKOFF_S,
            backoff_max=30,
            raise_on_status=False,
        )
        announced.on_wait = self._on_wait
        retry: Retry = announced
        while True:
            # No redirect is followed, as it could carry the key or the questions to another host.
            response = self._pool.request(
                "POST",
                self._url,
                body=body,
                headers=self._headers,
                retries=retry,
                redirect=False,
                preload_content=False,
                timeout=Timeout(connect=10, read=None),
            )
            try:
                return response.status, response.read(MAX_REPLY + 1)
            except ProtocolError as error:  # urllib3 retries a broken body only if it may read any amount.
                retry = (response.retries or retry).increment("POST", self._url, error=error)
                retry.sleep()
