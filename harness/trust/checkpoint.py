"""Signed checkpoints and offline proofs: c2sp.org/tlog-checkpoint, /signed-note and /tlog-proof."""

import re
from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from harness.errors import CheckFailed
from harness.trust import merkle

PROOF_HEADER = b"c2sp.org/tlog-proof@v1"

_BASE64 = rb"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_HASH = rb"[A-Za-z0-9+/]{43}="
_NUMBER = rb"(0|[1-9][0-9]{0,18})"
_DASH = "—".encode()
# Further signature lines, such as a witness's, are allowed and ignored.
_NOTE = re.compile(rb"(([!-*,-~]+)\n%b\n(%b)\n)\n((?:%b \S+ %b\n){1,100})" % (_NUMBER, _HASH, _DASH, _BASE64))
_PROOF = re.compile(
    rb"%b\nextra (%b)\nindex %b\n((?:%b\n){0,64})\n(.*)" % (re.escape(PROOF_HEADER), _BASE64, _NUMBER, _HASH),
    re.S,
)


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    def sign(self, key: Ed25519PrivateKey) -> bytes:
        name = self.origin.encode()
        body = b"%b\n%d\n%b\n" % (name, self.size, b64encode(self.root))
        signature = _key_id(name, key.public_key().public_bytes_raw()) + key.sign(body)
        return b"%b\n%b %b %b\n" % (body, _DASH, name, b64encode(signature))

    @classmethod
    def verified(cls, note: bytes, log_keys: Iterable[bytes], what: str = "checkpoint") -> "Checkpoint":
        parts = _NOTE.fullmatch(_as_signed(note))
        if not parts:
            raise CheckFailed(f"The {what} is damaged.", "Ask for a fresh copy.")
        body, origin, size, root, lines = parts.groups()
        keys = {_key_id(origin, key): key for key in log_keys}
        for _, name, encoded in (line.split(b" ") for line in lines.splitlines()):
            signature = b64decode(encoded)
            if name == origin and (key := keys.get(signature[:4])):
                with suppress(InvalidSignature, ValueError):
                    Ed25519PublicKey.from_public_bytes(key).verify(signature[4:], body)
                    return cls(origin.decode(), int(size), b64decode(root))
        raise CheckFailed(
            f"The {what} has no valid signature from this ledger's keys.",
            "Check that it belongs to this ledger.",
        )


@dataclass(frozen=True)
class Proof:
    """That `entry` is in a ledger. The entry itself travels as the format's extra data."""

    entry: bytes
    index: int
    hashes: list[bytes]
    note: bytes

    def to_bytes(self) -> bytes:
        hashes = b"".join(b64encode(digest) + b"\n" for digest in self.hashes)
        return b"%b\nextra %b\nindex %d\n%b\n%b" % (
            PROOF_HEADER,
            b64encode(self.entry),
            self.index,
            hashes,
            self.note,
        )

    @classmethod
    def parse(cls, data: bytes) -> "Proof":
        parts = _PROOF.fullmatch(_as_signed(data))
        if not parts:
            raise CheckFailed("The ledger proof is damaged.", "Ask for a fresh copy.")
        return cls(b64decode(parts[1]), int(parts[2]), [*map(b64decode, parts[3].split())], parts[4])

    def verified(self, log_key: bytes) -> Checkpoint:
        head = Checkpoint.verified(self.note, [log_key], "ledger proof's checkpoint")
        if not merkle.includes(head.root, head.size, self.index, merkle.leaf_hash(self.entry), self.hashes):
            raise CheckFailed("The ledger proof does not lead to its checkpoint.", "Ask for a fresh copy.")
        return head


def _as_signed(text: bytes) -> bytes:
    """Undo what mail and editors do to a text file's ends of lines."""
    return b"".join(line.rstrip() + b"\n" for line in text.removeprefix(BOM_UTF8).strip().splitlines())


def _key_id(name: bytes, key: bytes) -> bytes:
    return sha256(name + b"\n\1" + key).digest()[:4]
