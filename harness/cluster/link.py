"""The coordinator's Dask client. Bytes go in and bytes come out, and any failure is an empty reply."""

import asyncio
import logging
import os
import sys
import warnings
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any, Self, TypeVar

from distributed import Client, Security

from harness.cluster import relay
from harness.errors import BadInput, NotReady, Refused
from harness.files import StrPath
from harness.text import excerpt

CONNECT_S = 10
_TLS_FILES = {"tls_ca_file": "ca.pem", "tls_client_cert": "cert.pem", "tls_client_key": "key.pem"}
T = TypeVar("T")

_open_links: set[object] = set()


def _refuse_pickled_code(event: str, arguments: tuple[Any, ...]) -> None:
    # Dask's client unpickles what its scheduler sends, and this process holds the keys and the labels.
    # A pickle that can name no function can run none, and every reply that we want is plain bytes.
    if event == "pickle.find_class" and _open_links and arguments != ("builtins", "bytes"):
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("distributed."):
            raise RuntimeError("The harness takes no pickled object from a scheduler.")


@cache
def _guard_unpickling() -> None:
    sys.addaudithook(_refuse_pickled_code)


def _silence_dask(stack: ExitStack) -> None:
    """Dask prints tracebacks for failures that are handled here, and a scheduler's words unescaped."""
    # Each logger by name: Dask gives some a level of their own, which their parent's doesn't override.
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("distributed", "tornado"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
    stack.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module=r"distributed\.")


class _Client(Client):
    def _handle_task_erred(
        self, key: object = None, exception: object = None, traceback: object = None
    ) -> None:
        # Dask's own handler would stop at the refused pickle, and leave the task pending for ever.
        super()._handle_task_erred(key, RuntimeError("Failed."), None)  # type: ignore[no-untyped-call]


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
    """Use it in a `with` block. Its methods return at once, and can be called from any thread."""

    def __init__(self, address: str, security: Security) -> None:
        self._address, self._security = address, security

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            _guard_unpickling()
            _open_links.add(self)
            stack.callback(_open_links.discard, self)
            _silence_dask(stack)
            self._start_loop(stack)
            try:
                self._client = self._soon(self._connect()).result()
            except Exception:
                raise NotReady(
                    f"No connection could be made to the scheduler at {excerpt(self._address)}.",
                    "Check that it is running, and that one authority signed its certificate and yours.",
                ) from None
            stack.callback(self._disconnect)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def workers(self) -> list[str]:
        """The addresses that the scheduler reports. They say where to knock, and nothing of who is there."""
        try:
            return [*map(str, self._soon(self._threads_by_worker()).result(CONNECT_S))]
        except Exception:
            return []

    def send(self, letter: bytes, worker: str, patience: float) -> Future[bytes]:
        """To one worker, past its queue of tasks."""
        return self._soon(self._send(letter, worker, patience))

    def submit(self, letter: bytes, workers: Sequence[str]) -> Future[tuple[str, bytes]]:
        """As a task, which Dask places, and places again if its worker dies. Where it ran, and the reply."""
        return self._soon(self._submit(letter, workers))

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

    async def _connect(self) -> Any:
        client: Any = _Client(  # type: ignore[no-untyped-call]
            self._address,
            security=self._security,
            asynchronous=True,
            set_as_default=False,
            direct_to_workers=False,
            timeout=CONNECT_S,
        )
        await asyncio.wait_for(client, CONNECT_S)
        # Or the scheduler could write to the operator's terminal.
        for topic in ("print", "warn"):
            client.subscribe_topic(topic, lambda _: None)
        return client

    def _disconnect(self) -> None:
        async def close() -> None:
            await self._client.close(timeout=2)

        with suppress(Exception):
            self._soon(close()).result(CONNECT_S)

    async def _threads_by_worker(self) -> Any:
        return await self._client.nthreads()

    async def _send(self, letter: bytes, worker: str, patience: float) -> bytes:
        with suppress(Exception):
            async with asyncio.timeout(patience):
                call = asyncio.ensure_future(self._client.run(relay.deliver_now, letter, workers=[worker]))
                try:
                    # A scheduler goes on calling a worker for half a minute after it has seen it die.
                    while not (await asyncio.wait([call], timeout=1))[0]:
                        if worker not in await self._client.nthreads([worker]):
                            return b""
                    return _as_bytes(call.result()[worker])
                finally:
                    call.cancel()
        return b""

    async def _submit(self, letter: bytes, workers: Sequence[str]) -> tuple[str, bytes]:
        with suppress(Exception):
            # A random key: Dask's own would be a hash of the letter, for no gain.
            key = f"shard-{os.urandom(8).hex()}"
            task = self._client.submit(relay.deliver_shard, letter, key=key, workers=list(workers))
            try:
                worker, _, reply = _as_bytes(await task).partition(b"\n")
            finally:
                task.release()
            return worker.decode(), reply
        return "", b""


def _as_bytes(result: object) -> bytes:
    return result if isinstance(result, bytes) else b""
