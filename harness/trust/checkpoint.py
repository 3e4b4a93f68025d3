"""Signed checkpoints and offline proofs: c2sp.org/tlog-checkpoint, /signed-note and /tlog-proof."""

import re
from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from harness.errors import CheckFailed
from harness.trust import merkle

PROOF_HEADER = b"c2sp.org/tlog-proof@v1"
LOG_SIGNATURE, COSIGNATURE = b"\1", b"\4"
"""The types of signature, as they stand in a key's id."""

_BASE64 = rb"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_HASH = rb"[A-Za-z0-9+/]{43}="
_NUMBER = rb"(0|[1-9][0-9]{0,18})"
_DASH = "—".encode()
_SIGNATURES = rb"((?:%b [^\0- ]++ %b\n){1,100}+)" % (_DASH, _BASE64)
# Extension lines may follow the root. They are signed, and mean nothing here.
_NOTE = re.compile(rb"(([!-*,-~]++)\n%b\n(%b)\n(?:[^\0-\x1f]++\n)*+)\n%b" % (_NUMBER, _HASH, _SIGNATURES))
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
        body = b"%b\n%d\n%b\n" % (self.origin.encode(), self.size, b64encode(self.root))
        key_id = NoteKey(self.origin, LOG_SIGNATURE, key.public_key().public_bytes_raw()).id
        return Note(self, body, (SignatureLine(self.origin, key_id, key.sign(body)),)).to_bytes()

    @classmethod
    def verified(cls, note: bytes, log_keys: Iterable[bytes], what: str = "checkpoint") -> "Checkpoint":
        parsed = Note.parse(note, what)
        parsed.require_signer(log_keys, what)
        return parsed.head


class SignatureLine(NamedTuple):
    name: str
    key_id: bytes
    signature: bytes

    def to_bytes(self) -> bytes:
        return b"%b %b %b\n" % (_DASH, self.name.encode(), b64encode(self.key_id + self.signature))


@dataclass(frozen=True)
class NoteKey:
    """A named Ed25519 key. As text it is what C2SP calls a verifier key, or vkey."""

    name: str
    type: bytes
    key: bytes

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + self.type + self.key).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(self.type + self.key).decode()}"

    def claimed_in(self, note: "Note") -> list[bytes]:
        """The signatures that are said to be this key's."""
        return [line.signature for line in note.signatures if line[:2] == (self.name, self.id)]

    def signed(self, message: bytes, signature: bytes) -> bool:
        with suppress(InvalidSignature, ValueError):
            Ed25519PublicKey.from_public_bytes(self.key).verify(signature, message)
            return True
        return False


@dataclass(frozen=True)
class Note:
    """A checkpoint as it is written, with the signatures of its log and of any witnesses. None is checked."""

    head: Checkpoint
    body: bytes
    """What the signatures cover."""
    signatures: tuple[SignatureLine, ...]

    @classmethod
    def parse(cls, data: bytes, what: str = "checkpoint") -> "Note":
        if parts := _NOTE.fullmatch(data) or _NOTE.fullmatch(_as_signed(data)):
            body, origin, size, root, lines = parts.groups()
            with suppress(UnicodeDecodeError):
                body.decode()
                return cls(Checkpoint(origin.decode(), int(size), b64decode(root)), body, _lines(lines))
        raise CheckFailed(f"The {what} is damaged.", "Ask for a fresh copy.")

    @classmethod
    def parse_all(cls, data: bytes, what: str) -> list["Note"]:
        """Notes that were written one after another."""
        notes, at = [], 0
        while at < len(data):
            if not (found := _NOTE.match(data, at)):
                raise CheckFailed(f"The {what} is damaged.", "Ask for a fresh copy.")
            notes.append(cls.parse(found[0], what))
            at = found.end()
        return notes

    def to_bytes(self) -> bytes:
        return self.body + b"\n" + b"".join(line.to_bytes() for line in self.signatures)

    def signer(self, log_keys: Iterable[bytes]) -> bytes | None:
        """Which of these keys signed it as its log, if any."""
        for key in log_keys:
            named = NoteKey(self.head.origin, LOG_SIGNATURE, key)
            if any(named.signed(self.body, signature) for signature in named.claimed_in(self)):
                return key
        return None

    def require_signer(self, log_keys: Iterable[bytes], what: str) -> bytes:
        if key := self.signer(log_keys):
            return key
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
        parts = _PROOF.fullmatch(data) or _PROOF.fullmatch(_as_signed(data))
        if not parts:
            raise CheckFailed("The ledger proof is damaged.", "Ask for a fresh copy.")
        return cls(b64decode(parts[1]), int(parts[2]), [*map(b64decode, parts[3].split())], parts[4])

    def verified(self, log_key: bytes) -> Checkpoint:
        head = Checkpoint.verified(self.note, [log_key], "ledger proof's checkpoint")
        self.require_leads_to(head)
        return head

    def require_leads_to(self, head: Checkpoint) -> None:
        if not merkle.includes(head.root, head.size, self.index, merkle.leaf_hash(self.entry), self.hashes):
            raise CheckFailed("The ledger proof does not lead to its checkpoint.", "Ask for a fresh copy.")


def origin_of(first_key: bytes) -> str:
    """The name, in checkpoints, of the ledger that was opened with this signing key."""
    return "holdout-harness/" + sha256(first_key).hexdigest()[:32]


def _lines(text: bytes) -> tuple[SignatureLine, ...]:
    parts = (line.split(b" ") for line in text.splitlines())
    decoded = ((name.decode(), b64decode(encoded)) for _, name, encoded in parts)
    return tuple(SignatureLine(name, data[:4], data[4:]) for name, data in decoded)


def _as_signed(text: bytes) -> bytes:
    """Undo what mail and editors do to a text file's ends of lines."""
    return b"".join(line.rstrip() + b"\n" for line in text.removeprefix(BOM_UTF8).strip().splitlines())
