"""What gets signed: the predicate of each kind of in-toto statement."""

import datetime
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, PlainSerializer, SerializationInfo, ValidationInfo, field_validator
from pydantic.json_schema import SkipJsonSchema

from harness.disclosure.comparison import Finding
from harness.disclosure.derived import Interval
from harness.disclosure.moments import MAX_DEADLINE_S, MIN_DEADLINE_S
from harness.disclosure.release import Count, Level
from harness.models import AnyJson, Base64, ClosedModel, Date, Items, OmitNone
from harness.profile import Limits, ModelImage, Profile
from harness.trust.bundle import SIGNING, Bundle, Sha256, Subject

HOLDOUT_NAME = r"^[^\W_][\w.-]{0,63}$"
MAX_BITS = 10**9

Bits = Annotated[int, Field(ge=0, le=MAX_BITS)]
Ordinal = Annotated[int, Field(ge=1, le=10**9)]
Size = Annotated[int, Field(ge=1, le=10**7)]
Deadline = Annotated[float, Field(ge=MIN_DEADLINE_S, le=MAX_DEADLINE_S)]
MAX_REASON = 500
Reason = Annotated[str, Field(min_length=1, max_length=MAX_REASON)]
Operator = Literal["custodian", "pilot"]
Status = Literal["scored", "void", "not_better"]
MAX_PRODUCTS = 50
"""In one agreement."""
MAX_COMPARED = 50
"""Results in one signed comparison."""


def today() -> datetime.date:
    """The only time that is ever recorded: a finer one could carry a verifier's message."""
    return datetime.datetime.now(datetime.UTC).date()


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return list(map(_sorted, value)) if isinstance(value, list | tuple) else value


def _sorted_for_signing(value: Any, info: SerializationInfo) -> Any:
    return _sorted(value) if info.context == SIGNING else value


T = TypeVar("T")
ByName = Annotated[dict[str, T], PlainSerializer(_sorted_for_signing)]
"""A mapping whose keys are sorted in a payload, so that their order carries nothing."""


class Party(ClosedModel):
    """Someone's public keys."""

    name: str
    signing_key: Base64
    """ECDSA P-256, as a DER SubjectPublicKeyInfo."""
    log_key: Base64
    """Ed25519, raw. It signs ledger checkpoints."""
    recipient: str
    """An age recipient."""


class Card(ClosedModel):
    """Signed by the party itself, so that its signing key vouches for its other keys."""

    kind: ClassVar[str] = "card"
    party: Party
    replaces: Base64 | None = None


class Rotation(ClosedModel):
    """Signed by the outgoing key, around the incoming key's card. Each so vouches for the other."""

    kind: ClassVar[str] = "rotation"
    card: Bundle
    date: Date


class Policy(ClosedModel):
    levels: Items[Level]
    budget_bits: Bits
    """For all organisations, over the holdout's life."""
    gates: ByName[float]
    limits: Limits
    isolate: bool = False
    runtime: str | None = None
    shots: int = 0
    judge: Subject | None = None
    deadline_s: Deadline | None = None
    """The longest that a run may take. Release 0.1.0 wrote none, and the default then applies."""
    model: OmitNone[ModelImage | None] = None
    """The language model that a verifier may ask. It sees the fixtures, so it is never an endpoint."""


class Manifest(ClosedModel):
    """A sealed holdout. Its subject is the ciphertext."""

    kind: ClassVar[str] = "manifest"
    name: Annotated[str, Field(pattern=HOLDOUT_NAME)]
    lineage: str
    """Budgets follow this id through resealing and key rotation."""
    revision: Ordinal
    edition: Ordinal
    """Rises when the fixtures or the terms of scoring change. Results compare within one edition."""
    date: Date
    task: str
    sample: bool
    fixtures: Size
    sizes: ByName[dict[str, int]]
    provenance: ByName[int]
    twins: int
    """Pairs of near-identical fixtures with different labels that the custodian allowed."""
    plaintext_hmac: Sha256
    policy: Policy
    custodian: Party
    co_custodians: Items[Party] = ()
    judge_trial: ByName[Count] | None = None
    """For each kind of answer that the judge was tried on at sealing, how many it judged rightly."""

    @property
    def holders(self) -> tuple[Party, ...]:
        return self.custodian, *self.co_custodians


class SelfRun(ClosedModel):
    pilot: Party
    manifest: Sha256
    """The one revision that the pilot holds a copy of."""
    carried_bits: Bits
    carried_runs: Bits
    """What the organisation had used before this pilot's own ledger began to count."""


def _drop_default(schema: dict[str, Any]) -> None:
    del schema["default"]


class Agreement(ClosedModel):
    """An organisation's right to runs. Its subject is the ciphertext, or the pilot's copy of it."""

    kind: ClassVar[str] = "agreement"
    holdout: str
    lineage: str
    organisation: str
    number: Ordinal
    """A later agreement with the same organisation replaces an earlier one; the spend stays."""
    budget_bits: Bits
    date: Date
    expires: Date
    """The last day, in UTC, on which a run may be charged."""
    self_run: SelfRun | None = None
    copy_hmac: Sha256 | None = None
    """Commits to the plaintext of a pilot's copy. Release 0.1.0 copied the manifest's plaintext whole."""
    cheapest_run_bits: OmitNone[Ordinal | SkipJsonSchema[None]] = Field(
        default=None, json_schema_extra=_drop_default
    )
    """In a grant that follows another agreement: the lowest price of a run that counts against it."""
    team: OmitNone[Party | None] = None
    """The team's keys. If they are bound, only what the team has signed a `Submission` for can run."""
    terms: OmitNone[Sha256 | None] = None
    """The SHA-256 of the legal document that the two parties agreed to."""
    products: OmitNone[Annotated[Items[str], Field(min_length=1, max_length=MAX_PRODUCTS)] | None] = None
    """If any are named, each run is of one of them, and each has its own entry. They share the budget."""

    @field_validator("cheapest_run_bits")
    @classmethod
    def _absent_but_never_null(cls, bits: int | None, info: ValidationInfo) -> int | None:
        if bits is None and info.mode == "json":
            raise ValueError("the value must be an integer")
        return bits


class Submission(ClosedModel):
    """A team's request for one run. Its subject is the product's name and the image's config digest."""

    kind: ClassVar[str] = "submission"
    holdout: str
    lineage: str
    organisation: str
    agreement: Sha256
    """The id of the agreement that the team held, which it so countersigns."""
    terms: Sha256 | None
    """That agreement's hash of the legal document."""
    level: Level
    date: Date
    nonce: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    """Each submission runs once, so one that is made again must differ."""
    if_better: OmitNone[bool | None] = None
    """The counts are to be released only if they are clearly better than the team's best."""


class Withdrawal(ClosedModel):
    """The custodian's word that a result was a mistake. Its subject is the id of the attestation."""

    kind: ClassVar[str] = "withdrawal"
    reason: Reason
    date: Date


class Rescoring(ClosedModel):
    """How a result follows from an earlier one: the same answers, under corrected labels."""

    of: Sha256
    """The id of the earlier attestation."""
    counts: ByName[Count]
    """What that one released."""
    changed: Annotated[int, Field(ge=0, le=10**7)]
    """How many fixtures have since been given another label or group, or been taken out."""
    reason: Reason
    date: Date


class Best(ClosedModel):
    """The result that a try with `--if-better` has to beat."""

    attestation: Sha256
    counts: ByName[Count]
    """What it released."""


class Terms(ClosedModel):
    """What is fixed at the charge, before the verifier sees the holdout."""

    organisation: str
    operator: Operator
    run: Ordinal
    runs_allowed: Ordinal
    date: Date
    sandbox: Profile
    harness_version: str
    submission: OmitNone[Bundle | None] = None
    """The team's signed request, under an agreement that binds its key."""
    if_better: OmitNone[Best | None] = None
    """Set if the run is a try, which releases its counts only if they are clearly better than these."""
    earlier_not_better: OmitNone[Ordinal | None] = None
    """How many of the organisation's earlier runs were tries that were not better, and so cost less, if any were."""


class Disclosure(ClosedModel):
    level: Level
    bits: Bits
    deadline_s: Deadline | None = None
    """The deadline whose moments the bits pay for. Release 0.1.0 charged for the counts alone."""


class Result(Terms):
    """A run on a holdout. Its subject is the image's config digest."""

    kind: ClassVar[str] = "result"
    holdout: str
    task: str
    sample: bool
    status: Status
    disclosure: Disclosure
    counts: ByName[Count]
    figures: ByName[Interval]
    unranked: str | None
    """Why the result gets no rank, or null if it gets one."""
    log_key: Base64
    manifest: Bundle
    agreement: Bundle
    rotations: Items[Bundle]
    rescoring: OmitNone[Rescoring | None] = None
    """Set if no image ran for this result. Its terms are then the earlier run's, and its bits the holdout's to pay."""


class ComparedResult(ClosedModel):
    """One of the results in a comparison."""

    attestation: Sha256
    organisation: str
    image: Subject
    """The name that the result is published under, and the image's config digest."""
    run: Ordinal


class ComparedPair(ClosedModel):
    """What the exact paired test found for two results."""

    a: Annotated[int, Field(ge=0, lt=MAX_COMPARED)]
    b: Annotated[int, Field(ge=0, lt=MAX_COMPARED)]
    """Places in the comparison's `results`, from 0. `a` is the lower."""
    findings: ByName[Finding]
    """For each measure, whether `a` is better or worse than `b`, or the difference is unclear."""
    among: Ordinal
    """The number of pairs that the test was corrected for: its level is 5% divided by this."""
    repeats: OmitNone[Sha256 | None] = None
    """The id of the comparison that tested this pair, if an earlier one did. Its findings and `among` stand."""


class Comparison(ClosedModel):
    """Results on one edition, tested against each other. Its subject is the holdout's name and the manifest's id."""

    kind: ClassVar[str] = "comparison"
    holdout: str
    task: str
    sample: bool
    operator: Operator
    date: Date
    harness_version: str
    results: Annotated[Items[ComparedResult], Field(min_length=2, max_length=MAX_COMPARED)]
    pairs: Items[ComparedPair]
    """Every pair of the results, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
    bits: Bits
    """The price of the pairs that are not repeats. The holdout pays it, or a pilot from its grant."""
    log_key: Base64
    manifest: Bundle
    agreement: OmitNone[Bundle | None] = None
    """The grant, if a pilot made the comparison."""
    rotations: Items[Bundle]


class PublicSet(ClosedModel):
    name: str
    sha256: Sha256
    fixtures: Size
    sizes: ByName[dict[str, int]]
    provenance: ByName[int]
    shots: int = 0
    judge: Subject | None = None
    sample: bool = False


class PublicResult(ClosedModel):
    """A run on a public set, with exact figures. Its subject is the image's config digest."""

    kind: ClassVar[str] = "public-result"
    organisation: str
    task: str
    date: Date
    sandbox: Profile
    harness_version: str
    set: PublicSet
    counts: ByName[Count]
    figures: ByName[Interval]
    unranked: str | None
    credits: Annotated[str, Field(pattern="^[012-]*$")]
    """For each fixture in order: 2 correct, 1 half credit, 0 worst, - not scored."""
    score: ByName[AnyJson]
    log_key: Base64
    rotations: Items[Bundle]
