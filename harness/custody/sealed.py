"""Packing a holdout's plaintext, and reading it back from the age file.

The plaintext is JSON Lines: a header with a random HMAC key, then the fixtures.
"""

import hashlib
import hmac
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal

import pyrage

from harness.custody.secrecy import forbid_dumps
from harness.errors import BadInput
from harness.files import MIB, reading
from harness.fixtures.shape import SET_ASIDE
from harness.models import Base64, Model, from_builtins, from_bytes, from_lines, to_builtins, to_lines
from harness.tasks.base import AnyTask, Fixture

Identities = Sequence[pyrage.x25519.Identity]

_PIECE = 1 << 16
"""Small enough to stay in the processor's cache from decrypting to parsing."""


class _Header(Model):
    format: Literal["holdout-harness/holdout/v1"]
    hmac_key: Base64
    passages: bool = False
    """False from version 0.1.0, where a `passage` was one of the custodian's own columns and never sent."""


@dataclass(frozen=True, slots=True)
class Ciphertext:
    """Where a sealed holdout lies, and what its signed statements say that it is."""

    path: Path
    sha256: str
    plaintext_hmac: str


def pack(fixtures: Sequence[Fixture], extras: Mapping[int, Mapping[str, Any]]) -> tuple[bytes, str]:
    """The plaintext and its HMAC. Unlike a plain hash, that can't confirm a guess at the fixtures.

    `extras` are the custodian's own columns, by position. No run reads them, but this may be the only copy.
    """
    rows: list[object] = list(fixtures)
    for position, own in extras.items():
        rows[position] = {**own, **to_builtins(fixtures[position])}
    header = _Header(format="holdout-harness/holdout/v1", hmac_key=os.urandom(32), passages=True)
    plaintext = to_lines([header, *rows])
    return plaintext, hmac.digest(header.hmac_key, plaintext, "sha256").hex()


def pack_for_pilot(task: AnyTask, fixtures: Sequence[Fixture]) -> tuple[bytes, str]:
    """Like `pack`, with only what scoring needs. Ids become numbers, since one can name a person or a source."""
    defaults: dict[str, Any] = {field.name: field.default for field in fields(task.fixture_type)}
    unscored = {name: defaults[name] for name in (*Fixture.__dataclass_fields__, *task.unscored)}
    del unscored["id"]
    bare = [replace(fixture, id=str(number), **unscored) for number, fixture in enumerate(fixtures, 1)]
    return pack(bare, {})


def open_plaintext(ciphertext: Ciphertext, identities: Identities) -> bytes:
    chunks: list[bytes] = []
    _open(ciphertext, identities, lambda lines, _: chunks.append(lines))
    return b"".join(chunks)


def open_fixtures(ciphertext: Ciphertext, identities: Identities, task: AnyTask) -> list[Any]:
    """The fixtures, parsed as they are decrypted, so that the holdout is in memory only once."""
    fixtures: list[Any] = []
    passages = True

    def take(lines: bytes, start: int) -> None:
        nonlocal passages
        if start:
            passages = from_bytes(_Header, lines[:start]).passages
        if passages or b'"passage"' not in lines:
            fixtures.extend(from_lines(task.fixture_type, lines[start:]))
        else:
            rows = map(json.loads, lines[start:].splitlines())
            fixtures.extend(from_builtins(task.fixture_type, row | {"passage": ""}) for row in rows)

    _open(ciphertext, identities, take)
    return fixtures


def open_with_own_columns(
    ciphertext: Ciphertext, identities: Identities, task: AnyTask
) -> tuple[list[Any], dict[int, dict[str, Any]]]:
    """The fixtures and the `extras` that were given to `pack`."""
    fixtures = open_fixtures(ciphertext, identities, task)
    header, *lines = open_plaintext(ciphertext, identities).splitlines()
    known, extras = set(task.fixture_type.__dataclass_fields__), {}
    # A passage that version 0.1.0 never sent must not become a part of the question when it is sealed again.
    unsent = "passage" in known and not from_bytes(_Header, header).passages
    for position, line in enumerate(lines):
        row = json.loads(line)
        if unsent and "passage" in row:
            row["passage" + SET_ASIDE] = row.pop("passage")
        if own := {name: value for name, value in row.items() if name not in known}:
            extras[position] = own
    return fixtures, extras


def _open(ciphertext: Ciphertext, identities: Identities, take: Callable[[bytes, int], None]) -> None:
    """Decrypt the very bytes that are hashed. What `take` was given counts only if this returns."""
    forbid_dumps()
    with reading(ciphertext.path) as stream:
        source, sink = _Hashing(stream), _Plaintext(take)
        try:
            pyrage.decrypt_io(source, sink, list(identities))
            sink.drain()
            opened = True
        except (pyrage.DecryptError, OSError):
            opened = False
        while source.read(MIB):
            pass
    if source.hash.hexdigest() != ciphertext.sha256:
        raise BadInput(
            f"{ciphertext.path} is not the ciphertext that was signed for: it is truncated, changed or swapped.",
            "Restore it from a backup.",
        )
    if not opened:
        raise BadInput(
            f"These are the wrong keys for {ciphertext.path}.", "Use the keys that it was sealed to."
        )
    if not sink.matches(ciphertext.plaintext_hmac):
        raise BadInput(
            f"{ciphertext.path} does not hold the fixtures that its manifest commits to.",
            "Ask for a fresh copy.",
        )


class _Hashing:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.hash = hashlib.sha256()

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.hash.update(data)
        return data


class _Plaintext:
    """Hands on whole lines, a piece at a time, with the offset at which the fixtures start."""

    def __init__(self, take: Callable[[bytes, int], None]) -> None:
        self._take = take
        self._pending = bytearray()
        self._mac: hmac.HMAC | None = None
        self._readable = True

    def write(self, data: bytes) -> int:
        self._pending += data
        if len(self._pending) > _PIECE and b"\n" in data:
            self.drain()
        return len(data)

    def flush(self) -> None:
        pass

    def drain(self) -> None:
        end = self._pending.rfind(b"\n") + 1
        lines, start = bytes(memoryview(self._pending)[:end]), 0
        del self._pending[:end]
        try:
            if self._mac is None:
                start = lines.index(b"\n") + 1
                self._mac = hmac.new(from_bytes(_Header, lines[:start]).hmac_key, digestmod="sha256")
            self._mac.update(lines)
            if lines:
                self._take(lines, start)
        except (ValueError, RecursionError):
            self._readable = False  # The parser's message could quote a fixture.

    def matches(self, expected: str) -> bool:
        whole = self._readable and not self._pending
        return whole and self._mac is not None and hmac.compare_digest(self._mac.hexdigest(), expected)
