"""A board and its entries, as leaderboard.json has them and the pages show them."""

import datetime
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.disclosure.comparison import Finding
from harness.disclosure.derived import Interval
from harness.disclosure.release import Count, Level
from harness.profile import HostedModel, ModelImage
from harness.site import relations
from harness.stats.ranks import RankRange
from harness.trust import fate, runs
from harness.trust.bundle import Subject
from harness.trust.confirmations import SecondRun
from harness.trust.statements import Status, Withdrawal

Kind = Literal["custodian", "pilot", "public"]
Outcome = Literal["better", "worse", "mixed", "none"]


@dataclass(frozen=True, slots=True)
class Difference:
    """What a test shows of an entry against the first entry of another rank."""

    rank: int
    significant: Outcome


@dataclass(kw_only=True, slots=True)
class Entry:
    """One run. Paths are from the top of the published folder."""

    org: str
    rank: int | None = None
    reason: fate.Reason | None = None
    unranked: str | None = None
    """The reason as a sentence."""
    status: Status
    sample: bool
    entry: int
    """Its position in the ledger, from 0: that of the charge, where there is one."""
    attested_at: int | None
    run: int
    runs_allowed: int | None = None
    runs_missing: int = 0
    """Lower run numbers that this ledger has no record of: a pilot has not handed them in."""
    void_runs: int = 0
    """Its entrant's void runs on this board, up to this one. A void try replaces nothing, and is not counted."""
    date: datetime.date
    image: str
    digest: str
    level: Level | None = None
    bits: int | None = None
    counts: dict[str, Count]
    figures: dict[str, Interval]
    values: dict[str, float] = field(default_factory=dict)
    """The headline figures that are known exactly."""
    against_first: Difference | None = None
    against_next: Difference | None = None
    attestation: str | None
    page: str
    badge: str | None = None
    product: str | None = None
    """The name that the team signed for, or that the agreement lists. Without one, `image` is the operator's word."""
    submission: relations.Submitted | None = None
    terms: str | None = None
    """The SHA-256 of the legal document that its agreement binds."""
    rescoring: relations.Rescored | None = None
    rescored_as: int | None = None
    """The entry that scores the same answers on a later edition."""
    not_carried_over: bool = False
    """It is the organisation's last result, and was not rescored on the current edition."""
    withdrawal: Withdrawal | None = None
    same_image: relations.SameImage | None = None
    failed_rehearsals: int = 0
    """All of the organisation's on this holdout."""
    ranks: RankRange | None = None
    """The ranks that it could truly have. `rank` is its place in the table, and lies within them."""
    narrowed: bool = False
    """Signed comparisons made `ranks` narrower than the released counts alone would."""
    own_entry: bool = False
    """Its agreement names products, so it stands for `product`, and not for the whole organisation."""
    if_better: bool = False
    later_tries: int = 0
    """How many tries with `--if-better` have since left this result standing."""
    second_runs: tuple[SecondRun, ...] = ()
    model: ModelImage | HostedModel | None = None

    @property
    def entrant(self) -> tuple[str, str]:
        return runs.entrant(self.org, self.product if self.own_entry else None)

    @property
    def name(self) -> str:
        """What the entry goes by. Two organisations may have a product of one name."""
        return self.image if self.own_entry else self.org

    @property
    def full_name(self) -> str:
        return f"{self.image} ({self.org})" if self.own_entry else self.org


@dataclass(frozen=True, slots=True)
class SignedFindings:
    """Whether the entry at the ledger position `a` is better or worse than that at `b`, on each measure."""

    a: int
    b: int
    findings: dict[str, Finding]
    among: int
    """How many pairs the test was corrected for."""


@dataclass(frozen=True, slots=True)
class BoardComparison:
    """A signed comparison of results on a board."""

    entry: int
    date: datetime.date
    bits: int
    attestation: str
    results: list[int]
    pairs: list[SignedFindings]


@dataclass(frozen=True, slots=True)
class LeftBehind:
    """An organisation's last result, where that is on an earlier edition."""

    org: str
    edition: int
    entry: int
    page: str
    product: str | None = None
    """Set if the entry was a product's own."""


@dataclass(kw_only=True, slots=True)
class Board:
    """One edition of a holdout under one kind of operator, or one public set."""

    id: str
    kind: Kind
    name: str
    edition: int | None = None
    sha256: str | None = None
    task: str
    sample: bool
    retired: bool = False
    superseded: bool = False
    """The holdout has a later edition."""
    fixtures: int
    provenance: dict[str, int]
    gates: dict[str, float]
    shots: int
    judge: Subject | None
    entries: list[Entry] = field(default_factory=list)
    """The latest run of each organisation, or of each of its products: the ranked in order, then the unranked."""
    earlier: list[Entry] = field(default_factory=list)
    not_carried_over: list[LeftBehind] = field(default_factory=list)
    """On the current edition's board: the organisations that have a result on an earlier edition alone."""
    comparisons: list[BoardComparison] = field(default_factory=list)
    model: ModelImage | None = None
    """The language model that the holdout's policy gives every verifier."""
    across: dict[str, Any] = field(default_factory=dict)
    """On a public set, the task's figures that belong to no one entry, such as a correlation."""

    @property
    def page(self) -> str:
        return f"boards/{self.id}.html"
