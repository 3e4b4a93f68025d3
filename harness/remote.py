"""Requests to strangers' servers: a published site, or a witness. Each is bounded in size and in time."""

import ipaddress
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import quote, urljoin

from urllib3 import PoolManager
from urllib3.util import Url, parse_url

from harness import published
from harness.errors import BadInput, CheckFailed, NotReady
from harness.files import MIB
from harness.proxies import pool_for
from harness.text import excerpt
from harness.trust.publication import Attachment, Publication
from harness.version import VERSION

REPLY_S = 20.0
BYTES_A_SECOND = 100_000
"""A reply may take `REPLY_S`, and a second more for each so many bytes that have arrived."""
TOTAL_S = 900.0
TOTAL_BYTES = 1024 * MIB
MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_ABSENT = (403, 404, 410)  # S3 answers 403 for a file that it lacks.
_COPY = "Try again, or copy the site to a folder and name that."


@dataclass
class Reply:
    status: int = 0
    location: str | None = None
    body: bytearray = field(default_factory=bytearray)
    failure: Exception | None = None
    abandoned: bool = False


def allowed(address: str, *, after: Url | None = None) -> Url:
    """HTTPS, or plain HTTP on loopback. `after` is the address that redirected here."""
    url = Url()
    with suppress(ValueError):
        url = parse_url(address)
    # Never shown, since it may hold a password.
    if not url.host or url.auth or url.scheme not in ("https", "http"):
        fault = "an address that is malformed, is not HTTPS, or holds a user's name"
    elif url.scheme == "http" and not _is_loopback(url):
        fault = f"{excerpt(url.url)}, which is plain HTTP to another machine"
    elif after and after.scheme == "https" and url.scheme != "https":
        fault = f"{excerpt(url.url)}, which is not HTTPS"
    elif after and _is_loopback(url) and not _is_loopback(after):
        fault = f"{excerpt(url.url)}, which is on this machine"
    else:
        return url
    if after:
        raise CheckFailed(
            f"{excerpt(after.url)} redirects to {fault}.", "It was not followed. Tell the site's owner."
        )
    raise BadInput(f"Nothing is fetched from {fault}.", "Give an https:// address, or http:// on loopback.")


def _is_loopback(url: Url) -> bool:
    host = (url.host or "").strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Client:
    """The requests to one site or witness, which share the limits on the whole."""

    def __init__(self) -> None:
        self._ends, self._received = time.monotonic() + TOTAL_S, 0
        self._pools: dict[tuple[str | None, str | None], PoolManager] = {}

    def request(self, method: str, url: Url, size: int, body: bytes | None = None) -> Reply:
        """The reply, with at most `size` bytes of its body. No redirect is followed."""
        if (place := (url.scheme, url.netloc)) not in self._pools:
            self._pools[place] = PoolManager() if _is_loopback(url) else pool_for(url.url, 1)
        reply, began = Reply(), time.monotonic()
        # A socket's time-out starts again with each byte, so only another thread can keep a deadline.
        worker = threading.Thread(
            target=_exchange, args=(self._pools[place], method, url, size, body, reply), daemon=True
        )
        worker.start()
        while worker.is_alive():
            left = min(self._ends, began + REPLY_S + len(reply.body) / BYTES_A_SECOND) - time.monotonic()
            if left <= 0:
                reply.abandoned = True
                whole = f", and {TOTAL_S:g} s are allowed for all files" * (time.monotonic() >= self._ends)
                raise NotReady(f"{excerpt(url.url)} is too slow to answer{whole}.", "Try again later.")
            worker.join(left)
        if reply.failure:
            cause = excerpt(re.sub(r"^\w+Connection\(.*?\): ", "", str(reply.failure)), 200)
            raise NotReady(f"Cannot reach {excerpt(url.url)}: {cause}.", "Check the address and the network.")
        self._received += len(reply.body)
        if self._received > TOTAL_BYTES:
            raise NotReady(f"The files at {url.host} come to over {TOTAL_BYTES // MIB} MiB.", _COPY)
        return reply


def _exchange(pool: PoolManager, method: str, url: Url, size: int, body: bytes | None, reply: Reply) -> None:
    try:
        response = pool.request(
            method,
            url.url,
            body=body,
            headers={"User-Agent": f"holdout-harness/{VERSION}", "Cache-Control": "no-cache"},
            timeout=2 * REPLY_S,
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,  # Nothing compressed is asked for, and a small bomb must stay small.
        )
        with response:
            reply.status, reply.location = response.status, response.headers.get("Location")
            while not reply.abandoned and (left := size - len(reply.body)):
                if not (part := response.read(min(left, 1 << 16))):
                    break
                reply.body += part
    except Exception as error:  # Whatever it is, a part of a reply must not pass for the whole.
        reply.failure = error


class Site:
    """A published folder at an address."""

    def __init__(self, address: str) -> None:
        url = allowed(address)
        folder = (url.path or "").removesuffix("/index.html").rstrip("/")
        self._base, self._client = url._replace(path=f"{folder}/", query=None, fragment=None).url, Client()

    def __str__(self) -> str:
        return self._base

    def __truediv__(self, name: str) -> str:
        return self._base + quote(name)

    def start(self, name: str, size: int) -> bytes | None:
        """At most `size` bytes of a file, or None if the site lacks it."""
        url = parse_url(self / name)
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._client.request("GET", url, size)
            if reply.status == 200:
                return bytes(reply.body)
            if reply.status in _ABSENT:
                return None
            if reply.status not in _REDIRECTS or not reply.location:
                raise NotReady(f"{excerpt(url.url)} answered HTTP {reply.status}.", _COPY)
            target = ""
            with suppress(ValueError):
                target = urljoin(url.url, reply.location)
            url = allowed(target, after=url)
        raise CheckFailed(f"{self / name} redirects over {MAX_REDIRECTS} times.", "Tell the site's owner.")

    def read(self, name: str, limit: int = published.MAX_FILE) -> bytes | None:
        """One of the ledger's own files, or None. Some hosts answer for a file that they lack with a page."""
        data = self.start(name, limit + 1)
        if data is None or data[:256].lstrip().startswith(b"<"):
            return None
        if len(data) > limit:
            raise BadInput(f"{self / name} is larger than {limit / MIB:g} MiB.", "Check the address.")
        return data

    def publication(self) -> Publication:
        checkpoint = self.read(published.CHECKPOINT, MIB)
        if checkpoint is None:
            raise BadInput(
                f"{self} holds no published ledger.",
                "Give the address of a folder written by `harness publish`.",
            )
        ledger, witnessed = self.read(published.LEDGER, published.MAX_LEDGER), self.read(published.WITNESSED)
        if ledger is None:
            raise CheckFailed(f"{self / published.LEDGER} is missing.", "Ask for the whole folder.")
        self.require_unchanged(checkpoint)
        lines = published.Lines(self / published.LEDGER, lambda: BytesIO(ledger))
        return Publication(lines, checkpoint, _Attachments(self), witnessed or b"")

    def require_unchanged(self, checkpoint: bytes) -> None:
        """Files from before and after an update do not fit together, and that is nobody's fault."""
        if self.read(published.CHECKPOINT, MIB) != checkpoint:
            raise NotReady(f"{self} changed while it was being read.", "Try again.")


class _Attachments(Mapping[int, Attachment]):
    """A site can't be listed, so this holds those that the ledger's entries have called for."""

    def __init__(self, site: Site) -> None:
        self._site, self._fetched = site, dict[int, Attachment]()

    def __getitem__(self, position: int) -> Attachment:
        name = published.attestation_path(position)
        if position not in self._fetched and (attestation := self._site.read(name)) is not None:
            proof = self._site.read(published.proof_path(name).as_posix())
            self._fetched[position] = Attachment(attestation, proof)
        return self._fetched[position]

    def __iter__(self) -> Iterator[int]:
        return iter(self._fetched)

    def __len__(self) -> int:
        return len(self._fetched)
