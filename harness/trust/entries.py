"""The lines of a ledger. Each line, without its newline, is one leaf of the Merkle tree."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from harness.models import INTEGER, Base64, ClosedModel, Date, Items, OmitNone, to_bytes
from harness.trust.bundle import Bundle, Sha256, Subject, decode
from harness.trust.statements import MAX_COMPARED, Bits, Disclosure, Status, Terms

RehearsalFault = Literal[
    "did-not-start",
    "error-reply",
    "invalid-result",
    "timeout",
    "crash",
    "out-of-memory",
    "too-slow",
    "model-failed",
]


def _require_kind(schema: dict[str, Any]) -> None:
    schema["required"].insert(0, "kind")


class _Entry(ClosedModel):
    """Code leaves `kind` to its default, and a line must state it."""

    model_config = ConfigDict(json_schema_extra=_require_kind)


class Open(_Entry):
    """The first line: the format's version, and whose ledger this is."""

    kind: Literal["open"] = "open"
    version: Annotated[Literal[1], INTEGER]
    card: Bundle


class Rotate(_Entry):
    kind: Literal["rotate"] = "rotate"
    rotation: Bundle


class Seal(_Entry):
    kind: Literal["seal"] = "seal"
    manifest: Bundle


class Agree(_Entry):
    kind: Literal["agree"] = "agree"
    agreement: Bundle


class Revoke(_Entry):
    kind: Literal["revoke"] = "revoke"
    holdout: str
    organisation: str
    date: Date


class Retire(_Entry):
    kind: Literal["retire"] = "retire"
    holdout: str
    date: Date


class Accept(_Entry):
    """In a pilot's ledger: a self-run agreement, and the custodian's key that it was checked with."""

    kind: Literal["accept"] = "accept"
    custodian_key: Base64
    manifest: Bundle
    agreement: Bundle
    rotations: Items[Bundle]


class Rehearsal(_Entry):
    """An image failed its rehearsal. That costs no bits, and an agreement allows only a few."""

    kind: Literal["rehearsal"] = "rehearsal"
    holdout: str
    organisation: str
    image: Subject
    fault: RehearsalFault
    date: Date
    submission: OmitNone[Sha256 | None] = None
    """The id of the submission that asked for it, which is then used up."""


class Charge(_Entry):
    """Written before the first holdout byte is sent. A charge with no `finish` is a void run.

    A try with `--if-better` is charged its dearest outcome. Its `finish` lowers that if it was not better.
    """

    kind: Literal["charge"] = "charge"
    holdout: str
    image: Subject
    disclosure: Disclosure
    terms: Terms


class Finish(_Entry):
    kind: Literal["finish"] = "finish"
    charge: int
    """The charge's position in the ledger, from 0."""
    status: Status
    attestation: Sha256


class Import(_Entry):
    """In a custodian's ledger: a result that a pilot handed in."""

    kind: Literal["import"] = "import"
    agreement: Sha256
    charge: Charge
    status: Status
    attestation: Sha256


class Rescore(_Entry):
    """A result on the current edition, made from the stored answers of a run on an earlier one."""

    kind: Literal["rescore"] = "rescore"
    of: Sha256
    """The id of the earlier attestation."""
    bits: Bits
    date: Date
    attestation: Sha256


class Compare(_Entry):
    """A signed comparison of results on one edition. A pair that was tested before costs nothing."""

    kind: Literal["compare"] = "compare"
    results: Annotated[Items[Sha256], Field(min_length=2, max_length=MAX_COMPARED)]
    """The ids of their attestations."""
    bits: Bits
    date: Date
    attestation: Sha256
    agreement: OmitNone[Sha256 | None] = None
    """Set in a custodian's ledger if a pilot handed the comparison in: the id of the grant that paid for it."""


class Withdraw(_Entry):
    """A result was a mistake. It stays in the ledger, and nothing is refunded."""

    kind: Literal["withdraw"] = "withdraw"
    withdrawal: Bundle


class Public(_Entry):
    """A signed run on a public set. It costs nothing."""

    kind: Literal["public"] = "public"
    attestation: Sha256


class Allow(_Entry):
    """The holdout pays for a co-custodian's confirmations."""

    kind: Literal["allow"] = "allow"
    allowance: Bundle


class Attempt(_Entry):
    """In a second operator's ledger: one run of an allowance, written before the first holdout byte is sent."""

    kind: Literal["attempt"] = "attempt"
    allowance: Bundle
    of: Sha256
    """The id of the result."""
    date: Date


class Confirm(_Entry):
    """A second operator's finding, in their own ledger and, once it is handed in, in the custodian's."""

    kind: Literal["confirm"] = "confirm"
    confirmation: Bundle


Entry = (
    Open
    | Rotate
    | Seal
    | Agree
    | Revoke
    | Retire
    | Accept
    | Rehearsal
    | Charge
    | Finish
    | Import
    | Public
    | Rescore
    | Withdraw
    | Compare
    | Allow
    | Attempt
    | Confirm
)
Line: Any = Annotated[Entry, Field(discriminator="kind")]
Attested = Finish | Import | Public | Rescore | Compare


def handed_in(entry: Entry) -> bool:
    """Whether a pilot signed and dated its attestation, whose proof is then of the pilot's own ledger."""
    return isinstance(entry, Import) or (isinstance(entry, Compare) and entry.agreement is not None)


def to_line(entry: Entry) -> bytes:
    return to_bytes(entry)


def from_line(line: bytes) -> Entry:
    entry: Entry = decode(line, Line, "ledger entry")
    return entry
