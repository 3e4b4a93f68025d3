"""What gets signed: the predicate of each kind of in-toto statement."""

import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from harness.disclosure.derived import Interval
from harness.disclosure.moments import MAX_DEADLINE_S, MIN_DEADLINE_S
from harness.disclosure.release import Count, Level
from harness.profile import Limits, Profile
from harness.tasks.base import Sizes
from harness.trust.bundle import Bundle, Sha256, Subject

HOLDOUT_NAME = r"^[^\W_][\w.-]{0,63}$"
MAX_BITS = 10**9

Bits = Annotated[int, Meta(ge=0, le=MAX_BITS)]
Ordinal = Annotated[int, Meta(ge=1, le=10**9)]
Size = Annotated[int, Meta(ge=1, le=10**7)]
Deadline = Annotated[float, Meta(ge=MIN_DEADLINE_S, le=MAX_DEADLINE_S)]
Operator = Literal["custodian", "pilot"]
Status = Literal["scored", "void"]


def today() -> datetime.date:
    """The only time that is ever recorded: a finer one could carry a verifier's message."""
    return datetime.datetime.now(datetime.UTC).date()


class _Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Party(_Part, frozen=True, kw_only=True):
    """Someone's public keys."""

    name: str
    signing_key: bytes
    """ECDSA P-256, as a DER SubjectPublicKeyInfo."""
    log_key: bytes
    """Ed25519, raw. It signs ledger checkpoints."""
    recipient: str
    """An age recipient."""


class Card(_Part, frozen=True, kw_only=True):
    """Signed by the party itself, so that its signing key vouches for its other keys."""

    kind: ClassVar[str] = "card"
    party: Party
    replaces: bytes | None = None


class Rotation(_Part, frozen=True, kw_only=True):
    """Signed by the outgoing key, around the incoming key's card. Each so vouches for the other."""

    kind: ClassVar[str] = "rotation"
    card: Bundle
    date: datetime.date


class Policy(_Part, frozen=True, kw_only=True):
    levels: tuple[Level, ...]
    budget_bits: Bits
    """For all organisations, over the holdout's life."""
    gates: dict[str, float]
    limits: Limits
    isolate: bool = False
    runtime: str | None = None
    shots: int = 0
    judge: Subject | None = None
    deadline_s: Deadline | None = None
    """The longest that a run may take. Release 0.1.0 wrote none, and the default then applies."""


class Manifest(_Part, frozen=True, kw_only=True):
    """A sealed holdout. Its subject is the ciphertext."""

    kind: ClassVar[str] = "manifest"
    name: Annotated[str, Meta(pattern=HOLDOUT_NAME)]
    lineage: str
    """Budgets follow this id through resealing and key rotation."""
    revision: Ordinal
    edition: Ordinal
    """Rises when the fixtures or the terms of scoring change. Results compare within one edition."""
    date: datetime.date
    task: str
    sample: bool
    fixtures: Size
    sizes: Sizes
    provenance: dict[str, int]
    twins: int
    """Pairs of near-identical fixtures with different labels that the custodian allowed."""
    plaintext_hmac: Sha256
    policy: Policy
    custodian: Party
    co_custodians: tuple[Party, ...] = ()
    judge_trial: dict[str, Count] | None = None
    """For each kind of answer that the judge was tried on at sealing, how many it judged rightly."""

    @property
    def holders(self) -> tuple[Party, ...]:
        return self.custodian, *self.co_custodians


class SelfRun(_Part, frozen=True, kw_only=True):
    pilot: Party
    manifest: Sha256
    """The one revision that the pilot holds a copy of."""
    carried_bits: Bits
    carried_runs: Bits
    """What the organisation had used before this pilot's own ledger began to count."""


class Agreement(_Part, frozen=True, kw_only=True):
    """An organisation's right to runs. Its subject is the ciphertext, or the pilot's copy of it."""

    kind: ClassVar[str] = "agreement"
    holdout: str
    lineage: str
    organisation: str
    number: Ordinal
    """A later agreement with the same organisation replaces an earlier one; the spend stays."""
    budget_bits: Bits
    date: datetime.date
    expires: datetime.date
    """The last day, in UTC, on which a run may be charged."""
    self_run: SelfRun | None = None
    copy_hmac: Sha256 | None = None
    """Commits to the plaintext of a pilot's copy. Release 0.1.0 copied the manifest's plaintext whole."""
    cheapest_run_bits: Ordinal | UnsetType = UNSET
    """In a grant that follows another agreement: the lowest price of a run that counts against it."""


class Terms(_Part, frozen=True, kw_only=True):
    """What is fixed at the charge, before the verifier sees the holdout."""

    organisation: str
    operator: Operator
    run: Ordinal
    runs_allowed: Ordinal
    date: datetime.date
    sandbox: Profile
    harness_version: str


class Disclosure(_Part, frozen=True, kw_only=True):
    level: Level
    bits: Bits
    deadline_s: Deadline | None = None
    """The deadline whose moments the bits pay for. Release 0.1.0 charged for the counts alone."""


class Result(Terms, frozen=True, kw_only=True):
    """A run on a holdout. Its subject is the image's config digest."""

    kind: ClassVar[str] = "result"
    holdout: str
    task: str
    sample: bool
    status: Status
    disclosure: Disclosure
    counts: dict[str, Count]
    figures: dict[str, Interval]
    unranked: str | None
    """Why the result gets no rank, or null if it gets one."""
    log_key: bytes
    manifest: Bundle
    agreement: Bundle
    rotations: tuple[Bundle, ...]


class PublicSet(_Part, frozen=True, kw_only=True):
    name: str
    sha256: Sha256
    fixtures: Size
    sizes: Sizes
    provenance: dict[str, int]
    shots: int = 0
    judge: Subject | None = None
    sample: bool = False


class PublicResult(_Part, frozen=True, kw_only=True):
    """A run on a public set, with exact figures. Its subject is the image's config digest."""

    kind: ClassVar[str] = "public-result"
    organisation: str
    task: str
    date: datetime.date
    sandbox: Profile
    harness_version: str
    set: PublicSet
    counts: dict[str, Count]
    figures: dict[str, Interval]
    unranked: str | None
    credits: Annotated[str, Meta(pattern="^[012-]*$")]
    """For each fixture in order: 2 correct, 1 half credit, 0 worst, - not scored."""
    score: dict[str, Any]
    log_key: bytes
    rotations: tuple[Bundle, ...]
