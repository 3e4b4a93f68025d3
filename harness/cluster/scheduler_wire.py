"""One call to a Dask scheduler, made without Dask's client.

That client unpickles what a scheduler sends, whichever serializers it is given, and prints its messages.
The coordinator holds the keys and the labels, so it writes Dask's frames itself, and reads plain bytes back.
The framing is described at https://distributed.dask.org/en/stable/protocol.html.
"""

import asyncio
import struct
from collections.abc import Callable
from pickle import HIGHEST_PROTOCOL, dumps
from ssl import SSLContext
from urllib.parse import urlsplit

import msgpack  # type: ignore[import-untyped]

from harness.files import MIB

MAX_REPLY = 1024 * MIB
MAX_FRAMES = 1024
MAX_HEADER = MIB
_NUMBER = struct.Struct("Q")


async def call(address: str, tls: SSLContext | None, function: Callable[..., object], *args: object) -> bytes:
    """What `Client.run_on_scheduler` does, for a function that returns bytes."""
    place = urlsplit(address)
    reader, writer = await asyncio.open_connection(place.hostname, place.port, ssl=tls)
    try:
        writer.write(_framed({"compression": None, "pickle-protocol": HIGHEST_PROTOCOL}))
        await _read_frames(reader)  # The scheduler's half of the handshake.
        writer.write(_framed({"op": "run_function", "function": dumps(function), "args": dumps(args)}))
        # The second frame says how to deserialize the result. It is never obeyed.
        header, _, *result = await _read_frames(reader)
    finally:
        writer.transport.abort()
    if len(header) > MAX_HEADER or msgpack.unpackb(header)["status"] != "OK":
        raise ConnectionError("The call failed on the scheduler.")
    return b"".join(result)


def _framed(message: dict[str, object]) -> bytes:
    frame: bytes = msgpack.packb(message)
    body = _NUMBER.pack(1) + _NUMBER.pack(len(frame)) + frame
    return _NUMBER.pack(len(body)) + body


async def _read_frames(reader: asyncio.StreamReader) -> list[bytes]:
    async def number(limit: int) -> int:
        value: int = _NUMBER.unpack(await reader.readexactly(_NUMBER.size))[0]
        if value > limit:
            raise ConnectionError("The scheduler's reply is too large.")
        return value

    await number(MAX_REPLY)  # A hint for sizing a buffer.
    lengths: list[int] = []
    for _ in range(await number(MAX_FRAMES)):
        lengths.append(await number(MAX_REPLY - sum(lengths)))
    return [await reader.readexactly(length) for length in lengths]
