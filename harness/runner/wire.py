"""JSON-RPC 2.0, one message a line. No I/O."""

import codecs
import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field
from pydantic_core import from_json

from harness.json_members import members
from harness.models import AnyJson, Model, from_known_fields

PROTOCOL = 1
MAX_LINE = 4 << 20
MAX_IN_FLIGHT = 64
SHUTDOWN = b'{"jsonrpc":"2.0","method":"shutdown"}\n'
UNAVAILABLE = -32075
"""The error code by which a local command says that its endpoint failed, and not its model."""
INVALID_PARAMS = -32602
"""JSON-RPC's own code. A `chat` request that gets it is at fault itself, and the model is not."""
MAX_CALL_ID = 200

# All that parsing a verifier's output can raise. Callers catch these, so bad output never crashes the harness.
UNREADABLE = (ValueError, RecursionError)

# The standard encoder escapes everything outside ASCII, so no locale can damage Arabic.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Reply(NamedTuple):
    """`result` and `error` are as the verifier spelled them, and empty if it left them out."""

    id: int
    result: bytes
    error: bytes


class Call(NamedTuple):
    """A verifier's `chat` request. `params` is None if they are missing, or no standard JSON."""

    id: str | int
    params: object


class Greeting(Model):
    """The result of `initialize`."""

    protocol: int
    name: AnyJson = None
    version: AnyJson = None
    max_in_flight: int | None = None
    has_endpoint: AnyJson = None
    """True if a local command gets its answers from an endpoint. A time-out is then an outage, and not scored."""
    sequential: AnyJson = None
    """True if it works on one request at a time, in order, however many are in flight. It only affects latency."""

    @property
    def window(self) -> int:
        return max(1, min(self.max_in_flight or 1, MAX_IN_FLIGHT))


class _Pause(Model):
    seconds: Annotated[float, Field(ge=0, le=3600)]


class _Wait(Model):
    method: Literal["wait"]
    params: _Pause


class _Error(Model):
    code: int
    message: str = ""


_USUAL_REPLY = re.compile(rb'\{"jsonrpc": ?"2\.0", ?"id": ?(0|[1-9]\d*), ?"result": ?(\{.*\})\}')
_REPLY_START = re.compile(rb'\{\s*"(?:jsonrpc|id|result|error)"\s*:')
_STARTS_TRIED = 4  # Each try may read the whole line.


def request(number: int, method: str, params: Mapping[str, object]) -> bytes:
    return f'{{"jsonrpc":"2.0","id":{number},"method":"{method}","params":{_encode(params)}}}\n'.encode()


def _decode(line: bytes) -> Reply:
    # A fast path: it fits nearly every line, and takes a third of the time.
    if usual := _USUAL_REPLY.fullmatch(line):
        try:
            from_json(usual[2], allow_inf_nan=False)
            return Reply(int(usual[1]), usual[2], b"")
        except ValueError:
            pass
    given = members(line) or {}
    # Of all JSON values, `int` reads only an integer.
    return Reply(int(given.get("id", b"")), given.get("result", b""), given.get("error", b""))


def parse(line: bytes) -> Reply | None:
    """The reply on this line, if it is one."""
    try:
        reply = _decode(line)
    except UNREADABLE:
        try:
            # Python prints NaN, and JavaScript half an emoji, as if they were JSON. Neither should cost a verdict.
            loose = json.loads(line.decode("utf-8-sig", errors="replace"), parse_constant=lambda _: None)
            # Languages with one type of number send the id 7 back as 7.0.
            if isinstance(loose, dict) and isinstance(loose.get("id"), float) and loose["id"].is_integer():
                loose["id"] = int(loose["id"])
            reply = _decode(json.dumps(loose, ensure_ascii=False).encode(errors="replace"))
        except UNREADABLE:
            return None
    return reply if reply.result or reply.error else None


def find(line: bytes) -> tuple[Reply | None, bytes]:
    """The reply on this line, and whatever else was printed on it, such as a progress bar."""
    if reply := parse(line):
        return reply, b""
    for start in islice(_REPLY_START.finditer(line), _STARTS_TRIED):
        message, _, after = line[start.start() :].partition(b"\r")
        if reply := parse(message):
            return reply, line[: start.start()].removeprefix(codecs.BOM_UTF8) + after
    return None, line


def wait_in(line: bytes) -> float | None:
    """The seconds that this line asks for, if it is a `wait` notification."""
    try:
        return from_known_fields(_Wait, line).params.seconds
    except UNREADABLE:
        return None


def tidy(data: bytes) -> Any:
    """JSON that is safe to pass on: with whole characters, finite numbers and at most 200 levels of nesting."""
    return _tidied(json.loads(data.decode("utf-8-sig", errors="replace")))


def _tidied(value: object) -> Any:
    return from_json(json.dumps(value, ensure_ascii=False).encode(errors="replace"), allow_inf_nan=False)


def call_in(line: bytes) -> Call | None:
    """The `chat` request on this line, if it is one. A reply is passed over, so that its reason stays unread."""
    if b'"chat"' not in line or (members(line) or {}).keys() & {"result", "error"}:
        return None
    try:
        message = json.loads(line.decode("utf-8-sig", errors="replace"))
    except UNREADABLE:
        return None
    if not isinstance(message, dict) or message.get("method") != "chat":
        return None
    if "result" in message or "error" in message:  # A model's reply may repeat the request's fields.
        return None
    if type(name := message.get("id")) not in (str, int) or len(str(name)) > MAX_CALL_ID:
        return None
    try:
        return Call(message["id"], _tidied(message.get("params")))
    except UNREADABLE:
        return Call(message["id"], None)


def answer(call: Call, field: Literal["result", "error"], content: Mapping[str, object]) -> bytes:
    return f"{_encode({'jsonrpc': '2.0', 'id': call.id, field: content})}\n".encode()


def message_of(reply: Reply, code: int) -> str | None:
    """The message of the reply's error, if it has one with this code."""
    if not reply.error:
        return None
    try:
        error = from_known_fields(_Error, reply.error)
    except UNREADABLE:
        return None
    return error.message if error.code == code else None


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
