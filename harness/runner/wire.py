"""JSON-RPC 2.0, one message a line. No I/O."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct

PROTOCOL = 1
MAX_LINE = 4 << 20
MAX_IN_FLIGHT = 64
SHUTDOWN = b'{"jsonrpc":"2.0","method":"shutdown"}\n'

# Whatever a verifier writes must end as one of these, never as a fault of the harness.
UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)

# The standard encoder escapes everything outside ASCII, so no locale can damage Arabic.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Reply(Struct, gc=False):
    id: int
    result: Raw = Raw()
    error: Raw = Raw()


class Greeting(Struct):
    """The result of `initialize`."""

    protocol: int
    name: Any = None
    version: Any = None
    max_in_flight: int | None = None

    @property
    def window(self) -> int:
        return max(1, min(self.max_in_flight or 1, MAX_IN_FLIGHT))


_decode = msgspec.json.Decoder(Reply).decode


def request(number: int, method: str, params: Mapping[str, object]) -> bytes:
    return f'{{"jsonrpc":"2.0","id":{number},"method":"{method}","params":{_encode(params)}}}\n'.encode()


def parse(line: bytes) -> Reply | None:
    """The reply on this line, if it is one."""
    try:
        reply = _decode(line)
    except UNREADABLE:
        try:
            # Python prints NaN, and JavaScript half an emoji, as if they were JSON. Neither should cost a verdict.
            loose = json.loads(line.decode(errors="replace"), parse_constant=lambda _: None)
            reply = _decode(json.dumps(loose, ensure_ascii=False).encode(errors="replace"))
        except UNREADABLE:
            return None
    return reply if reply.result or reply.error else None


class Lines:
    """Splits a stream on \\n alone. Of a line longer than MAX_LINE, only `OVERLONG` comes out."""

    OVERLONG = b"(a line longer than 4 MiB)"

    def __init__(self) -> None:
        self._partial = bytearray()
        self._skipping = False

    @property
    def unfinished(self) -> bytes:
        return bytes(self._partial[:200])

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that `data`, itself at most MAX_LINE long, completes."""
        first, *lines = data.split(b"\n")
        done = []
        if not self._skipping:
            self._partial += first
            if len(self._partial) > MAX_LINE:
                self._skipping = True
                self._partial.clear()
                done.append(self.OVERLONG)
            elif lines:
                done.append(bytes(self._partial))
        if lines:
            self._partial, self._skipping = bytearray(lines.pop()), False
        return done + lines
