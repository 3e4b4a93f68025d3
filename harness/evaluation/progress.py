"""A running evaluation's answers, encrypted, so that a killed run can resume.

The file opens with a length and an age file that holds a random key. Each record after that is its
length and then its content, each as a nonce and an AES-256-GCM ciphertext under that key.
"""

import os
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from harness.custody.keys import Keyring, decrypt, encrypt
from harness.trust.statements import Party

_NONCE = 12
_TAG = 16
_PREFIX = 4


class Progress:
    def __init__(self, path: Path) -> None:
        self._stream = open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        self._cipher: AESGCM | None = None
        self._context = b""

    def begin(self, run: bytes, keyring: Keyring, holders: tuple[Party, ...]) -> list[bytes]:
        """What was saved for this `run` so far. A record cut short by a kill is dropped."""
        self._context = b"holdout-harness/progress/v1\n" + run
        self._stream.seek(0)
        stored = BytesIO(self._stream.read())
        saved, kept = [], 0
        length = int.from_bytes(stored.read(_PREFIX))
        header = stored.read(length)
        key = decrypt(header, keyring) if length and len(header) == length else None
        if key:
            self._cipher = cipher = AESGCM(key)

            def opened(size: int) -> bytes:
                return cipher.decrypt(stored.read(_NONCE), stored.read(size + _TAG), self._context)

            with suppress(InvalidTag, ValueError):
                while True:
                    kept = stored.tell()
                    saved.append(opened(int.from_bytes(opened(_PREFIX))))
        self._stream.truncate(kept)
        if not key:
            key = AESGCM.generate_key(256)
            self._cipher = AESGCM(key)
            header = encrypt(key, holders)
            self._append(len(header).to_bytes(_PREFIX) + header)
        return saved

    def save(self, data: bytes) -> None:
        if self._cipher:
            record = b""
            # A verifier chooses each record's length, and could spell out fixtures in lengths left in clear.
            for part in (len(data).to_bytes(_PREFIX), data):
                nonce = os.urandom(_NONCE)
                record += nonce + self._cipher.encrypt(nonce, part, self._context)
            self._append(record)

    def flush(self) -> None:
        with suppress(OSError):
            os.fsync(self._stream.fileno())

    def close(self) -> None:
        self._stream.close()

    def _append(self, record: bytes) -> None:
        with suppress(OSError):
            if self._stream.write(record) == len(record):
                return
        self._cipher = None  # A full disk ends the saving, not a run that is already paid for.
