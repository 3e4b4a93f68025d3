"""All that runs inside a Dask worker: it hands a sealed message to `harness worker`, and brings the reply.

It raises nothing and logs nothing. An empty reply means that no one took the message.
"""

import asyncio
import os
import socket

SOCKET_VARIABLE = "HARNESS_WORKER_SOCKET"
DEFAULT_SOCKET = "/run/holdout-harness/worker.sock"
PULSE = b" "
"""A busy worker sends this ahead of its reply, to tell a slow verifier from a hung worker."""
SILENCE_S = 30.0


def socket_path() -> str:
    return os.environ.get(SOCKET_VARIABLE) or DEFAULT_SOCKET


def deliver(message: bytes) -> bytes:
    try:
        with socket.socket(socket.AF_UNIX) as server:
            server.settimeout(SILENCE_S)
            server.connect(socket_path())
            server.sendall(message)
            server.shutdown(socket.SHUT_WR)
            with server.makefile("rb") as stream:
                return stream.read().lstrip(PULSE)
    except OSError:
        return b""


async def deliver_now(message: bytes) -> bytes:
    """For `Client.run`, which skips the queue of tasks and must not block the event loop."""
    return await asyncio.to_thread(deliver, message)


def deliver_shard(message: bytes) -> bytes:
    """A task. The first line says where it ran, so that a worker that fails can be left out."""
    from distributed import get_worker

    return b"%b\n%b" % (get_worker().address.encode(), deliver(message))
