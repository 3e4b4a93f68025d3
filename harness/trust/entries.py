"""The lines of a ledger. Each line, without its newline, is one leaf of the Merkle tree."""

import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from harness.trust.bundle import Bundle, Sha256, Subject, decode
from harness.trust.statements import Disclosure, Status, Terms

RehearsalFault = Literal[
    "did-not-start", "error-reply", "invalid-result", "timeout", "crash", "out-of-memory", "too-slow"
]


class _Entry(Struct, frozen=True, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    pass


class Open(_Entry, frozen=True):
    """The first line: the format's version, and whose ledger this is."""

    version: Literal[1]
    card: Bundle


class Rotate(_Entry, frozen=True):
    rotation: Bundle


class Seal(_Entry, frozen=True):
    manifest: Bundle


class Agree(_Entry, frozen=True):
    agreement: Bundle


class Revoke(_Entry, frozen=True):
    holdout: str
    organisation: str
    date: datetime.date


class Retire(_Entry, frozen=True):
    holdout: str
    date: datetime.date


class Accept(_Entry, frozen=True):
    """In a pilot's ledger: a self-run agreement, and the custodian's key that it was checked with."""

    custodian_key: bytes
    manifest: Bundle
    agreement: Bundle
    rotations: tuple[Bundle, ...]


class Rehearsal(_Entry, frozen=True):
    """An image failed its rehearsal. That costs no bits, and an agreement allows only a few."""

    holdout: str
    organisation: str
    image: Subject
    fault: RehearsalFault
    date: datetime.date


class Charge(_Entry, frozen=True):
    """Written before the first holdout byte is sent. A charge with no `finish` is a void run."""

    holdout: str
    image: Subject
    disclosure: Disclosure
    terms: Terms


class Finish(_Entry, frozen=True):
    charge: int
    """The charge's position in the ledger, from 0."""
    status: Status
    attestation: Sha256


class Import(_Entry, frozen=True):
    """In a custodian's ledger: a result that a pilot handed in."""

    agreement: Sha256
    charge: Charge
    status: Status
    attestation: Sha256


class Public(_Entry, frozen=True):
    """A signed run on a public set. It costs nothing."""

    attestation: Sha256


Entry = (
    Open | Rotate | Seal | Agree | Revoke | Retire | Accept | Rehearsal | Charge | Finish | Import | Public
)
Attested = Finish | Import | Public


def to_line(entry: Entry) -> bytes:
    return msgspec.json.encode(entry)


def from_line(line: bytes) -> Entry:
    shape: Any = Entry
    entry: Entry = decode(line, shape, "ledger entry")
    return entry
