"""A running evaluation's answers, encrypted, so that a killed run can resume.

The file is a row of length-prefixed records. The first is an age file that holds a random key; each
later one is a nonce and an AES-256-GCM ciphertext under that key. Its lock says that the run is alive.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from harness import files
from harness.holdout.keys import Keyring, decrypt, encrypt
from harness.trust.statements import Party

_NONCE = 12
_PREFIX = 4


class Progress:
    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self._path, self._stream = path, stream
        self._cipher: AESGCM | None = None
        self._context = b""

    @classmethod
    def claim(cls, path: Path) -> "Progress | None":
        """Take charge of a run, unless a live process has."""
        files.make_folder(path.parent)
        with files.writing(path):
            stream = open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            stream.close()
            return None
        return cls(path, stream)

    def begin(self, run: bytes, keyring: Keyring, holders: tuple[Party, ...]) -> list[bytes]:
        """What was saved for this `run` so far. A record cut short by a kill is dropped."""
        self._context = b"holdout-harness/progress/v1\n" + run
        self._stream.seek(0)
        records = _records(self._stream.read())
        saved, kept = [], 0
        header = next(records, b"")
        key = decrypt(header, keyring) if header else None
        if key:
            self._cipher, kept = AESGCM(key), _PREFIX + len(header)
            with suppress(InvalidTag, ValueError):
                for record in records:
                    saved.append(self._cipher.decrypt(record[:_NONCE], record[_NONCE:], self._context))
                    kept += _PREFIX + len(record)
        self._stream.truncate(kept)
        if not key:
            key = AESGCM.generate_key(256)
            self._cipher = AESGCM(key)
            self._append(encrypt(key, holders))
        return saved

    def save(self, data: bytes) -> None:
        if self._cipher:
            nonce = os.urandom(_NONCE)
            self._append(nonce + self._cipher.encrypt(nonce, data, self._context))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self._stream.close()

    def _append(self, record: bytes) -> None:
        try:
            self._stream.write(len(record).to_bytes(_PREFIX) + record)
        except OSError:
            self._cipher = None  # A full disk ends the saving, not a run that is already paid for.


def _records(data: bytes) -> Iterator[bytes]:
    start = 0
    while (end := start + _PREFIX + int.from_bytes(data[start : start + _PREFIX])) <= len(data):
        yield data[start + _PREFIX : end]
        start = end
