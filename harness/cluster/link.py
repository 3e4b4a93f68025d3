"""The coordinator's connection to the workers. Bytes go in and bytes come out, and any failure is an empty reply."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import Any, Self, TypeVar

from distributed import Security

from harness.cluster import on_scheduler, scheduler_wire
from harness.errors import BadInput, NotReady, Refused
from harness.files import StrPath
from harness.text import excerpt

CONNECT_S = 10
RETRY_S = 2
_TLS_FILES = {"tls_ca_file": "ca.pem", "tls_client_cert": "cert.pem", "tls_client_key": "key.pem"}
T = TypeVar("T")


def security_for(address: str, tls: StrPath | None, *, holdout: bool) -> Security:
    """From the folder `tls`, or else from Dask's own configuration."""
    scheme, separator, _ = address.partition("://")
    if not separator or scheme not in ("tls", "tcp"):
        raise BadInput(f"{excerpt(address)} is not a scheduler's address.", "Write it as tls://HOST:PORT.")
    if scheme == "tcp":
        if holdout:
            raise Refused(
                f"A holdout needs mutual TLS, and {excerpt(address)} has none.",
                "Start the cluster with certificates, and give a tls:// address and --tls.",
            )
        if tls:
            raise BadInput("--tls was given with a tcp:// address.", "Write the address as tls://HOST:PORT.")
        return Security(require_encryption=False)
    given = {option: str(Path(tls, name)) for option, name in _TLS_FILES.items()} if tls else {}
    security = Security(require_encryption=True, **given)
    try:
        context = security.get_connection_args("client")["ssl_context"]
    except OSError:
        context = None
    if context is None:
        raise BadInput(
            f"{tls} does not hold a usable certificate." if tls else "A tls:// address needs a certificate.",
            "Name a folder that holds ca.pem, cert.pem and key.pem with --tls.",
        )
    return security


class Link:
    """Use it in a `with` block. Its methods can be called from any thread."""

    def __init__(self, address: str, security: Security) -> None:
        self._address = address
        encrypted = address.startswith("tls://")
        self._tls = security.get_connection_args("client")["ssl_context"] if encrypted else None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start_loop(stack)
            try:
                self._soon(self._first_contact()).result()
            except Exception:
                raise NotReady(
                    f"No connection could be made to the scheduler at {excerpt(self._address)}.",
                    "Check that it is running with this version of the harness installed, "
                    "and that one authority signed its certificate and yours.",
                ) from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def workers(self) -> list[str]:
        """The addresses that the scheduler reports. They prove nothing about who is there."""
        with suppress(Exception):
            listed = self._soon(self._call(CONNECT_S, on_scheduler.list_workers)).result()
            return [*map(str, json.loads(listed))]
        return []

    def send(self, message: bytes, worker: str, patience: float) -> Future[bytes]:
        """To one worker, past its queue of tasks."""
        return self._soon(self._call(patience, on_scheduler.send, message, worker, patience))

    def submit(self, message: bytes, workers: Sequence[str]) -> Future[tuple[str, bytes]]:
        """As a task, which Dask places, and places again if its worker dies. Where it ran, and the reply."""
        return self._soon(self._submit(message, workers))

    def _start_loop(self, stack: ExitStack) -> None:
        started: Future[None] = Future()
        stop = asyncio.Event()

        async def live() -> None:
            self._loop = asyncio.get_running_loop()
            self._loop.set_exception_handler(lambda *_: None)
            started.set_result(None)
            await stop.wait()

        thread = Thread(target=lambda: asyncio.run(live()), daemon=True)
        thread.start()
        started.result()
        stack.callback(thread.join, CONNECT_S)
        stack.callback(self._loop.call_soon_threadsafe, stop.set)

    def _soon(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _call(self, patience: float | None, function: Callable[..., object], *args: object) -> bytes:
        # No error is passed on: its text could quote the scheduler.
        with suppress(Exception):
            async with asyncio.timeout(patience):
                return await scheduler_wire.call(self._address, self._tls, function, *args)
        return b""

    async def _first_contact(self) -> None:
        async with asyncio.timeout(CONNECT_S):
            while not await self._call(None, on_scheduler.list_workers):
                await asyncio.sleep(RETRY_S)

    async def _submit(self, message: bytes, workers: Sequence[str]) -> tuple[str, bytes]:
        if not (result := await self._call(None, on_scheduler.submit, message, list(workers))):
            await asyncio.sleep(RETRY_S)  # Wait, so that a short outage does not use up a shard's tries.
        worker, _, reply = result.partition(b"\n")
        return worker.decode(errors="replace"), reply
