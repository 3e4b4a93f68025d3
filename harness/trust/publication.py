"""What a ledger publishes, before any of it is checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Attachment:
    attestation: bytes
    proof: bytes | None


@dataclass(frozen=True)
class Publication:
    """All of a ledger that is public."""

    lines: Iterable[bytes]
    checkpoint: bytes
    attachments: Mapping[int, Attachment]
    """By the position of the entry that names the attestation."""
    witnessed: bytes = b""
    """The checkpoints that witnesses have cosigned, one after another."""
