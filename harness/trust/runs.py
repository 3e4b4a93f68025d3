"""A run and a comparison, as a ledger's replay holds them."""

import datetime
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from harness.errors import BadInput, Refused
from harness.text import name_key
from harness.trust import policy
from harness.trust.entries import Charge
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, Status, Withdrawal


@dataclass
class Run:
    """A charge, a result that a pilot handed in, or a rescore."""

    position: int
    line: bytes
    """Its entry, as the ledger has it."""
    charge: Charge
    manifest: Signed[Manifest]
    agreement: Signed[Agreement]
    status: Status = "void"
    attested_at: int | None = None
    """The position of the entry that names its attestation. None while it is unfinished."""
    attestation: str | None = None
    """That attestation's id."""
    after_grant: bool = False
    """A pilot already had a copy of the holdout when the image ran."""
    rescores: "Run | None" = None
    """The run on an earlier edition whose answers this one scores again."""
    rescored_as: int | None = None
    """The position of the latest rescore of the same answers, on a later edition than this one's."""
    withdrawal: Withdrawal | None = None
    rivals: Sequence["Run"] = ()
    """For a try that this ledger charged, the results of which it had to beat the best."""

    @property
    def original(self) -> "Run":
        """The run in which the image gave these answers."""
        run = self
        while run.rescores:
            run = run.rescores
        return run

    @property
    def product(self) -> str | None:
        """Which of its agreement's products it is a run of, if that names any."""
        return self.charge.image.name if self.agreement.predicate.products else None

    @property
    def entrant(self) -> tuple[str, str]:
        """Whose entry on a board it is: the organisation's, or that of one of its products."""
        return entrant(self.charge.terms.organisation, self.product)

    @property
    def board(self) -> Hashable:
        return self.charge.holdout, self.manifest.predicate.edition, self.charge.terms.operator

    @property
    def order(self) -> tuple[int, int]:
        """Among its organisation's runs. A pilot's tries can use numbers that a grant to other keys uses again."""
        grant = self.agreement.predicate.self_run
        return grant.carried_runs if grant else 0, self.charge.terms.run

    @property
    def replaces(self) -> bool:
        """Whether it takes the place of its entrant's earlier runs. A try does so only by being better."""
        return not self.withdrawal and (self.status == "scored" or not self.charge.terms.if_better)

    @property
    def bits(self) -> int:
        """What it cost, which is less than its charge if it was not better."""
        disclosure = self.charge.disclosure
        if self.status == "not_better":
            disclosure = policy.try_price(self.manifest.predicate, disclosure.level, self.status)
        return disclosure.bits

    def may_be_of(self, product: str | None) -> bool:
        """False only if it is a run of another of its organisation's products."""
        return not (product and self.product) or name_key(product) == name_key(self.product)

    def __str__(self) -> str:
        return f"run {self.charge.terms.run} of {self.charge.terms.organisation}"


@dataclass(frozen=True)
class Compared:
    """A signed comparison's entry."""

    position: int
    attestation: str
    runs: Sequence[Run]
    """In the order of the statement's `results`."""
    bits: int
    date: datetime.date
    manifest: Signed[Manifest]
    grant: Signed[Agreement] | None
    """The agreement that paid for it, if a pilot made it."""


def entrant(organisation: str, product: str | None) -> tuple[str, str]:
    return name_key(organisation), name_key(product or "")


def require_comparable(runs: Sequence[Run]) -> None:
    """Refuse results that no signed comparison may hold together."""
    first = runs[0]
    for at, run in enumerate(runs):
        if any(run is other for other in runs[:at]):
            raise BadInput(f"The result of {run} is given twice.", "Give each result once.")
        if run.status == "void":
            raise BadInput(f"There is nothing to compare in {run}: it is void.", "Leave it out.")
        if run.status == "not_better":
            # Its team asked that it release nothing else.
            raise Refused(
                f"A try that was not better releases only that, so {run} can't be compared.",
                "Leave it out, or evaluate its image without --if-better.",
            )
        if run.board != first.board:
            raise BadInput(
                f"Results compare only within one edition of one holdout, run by one operator: {_placed(first)}, "
                f"and {_placed(run)}.",
                "Give results from one board. `harness rescore` can bring a result onto a corrected edition.",
            )


def _placed(run: Run) -> str:
    edition, operator = run.manifest.predicate.edition, run.charge.terms.operator
    return f"{run} is the {operator}'s, on edition {edition} of {run.charge.holdout}"
