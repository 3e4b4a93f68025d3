"""A ledger's budgets and runs, as plain records."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

from harness.custody.ledger import Ledger
from harness.trust.budgets import Account, Holdout
from harness.trust.bundle import Bundle, unverified
from harness.trust.fate import Fate, fates
from harness.trust.history import History, Run
from harness.trust.statements import Operator, PublicResult, Result, Status, today


@dataclass(frozen=True, slots=True)
class Spend:
    """One organisation's budget on one holdout."""

    organisation: str
    """The organisation's name."""
    state: str
    """Its agreement's state: `active`, `expired` or `revoked`."""
    self_run: bool
    """Whether it runs the holdout on its own machine."""
    expires: datetime.date
    """The last day on which a run may be charged."""
    budget_bits: int
    """How much its results may disclose in all."""
    spent_bits: int
    """How much of that is spent."""
    left_bits: int
    """How much can still be spent."""


@dataclass(frozen=True, slots=True)
class HoldoutSpend:
    """One holdout's budget, and each organisation's part in it."""

    name: str
    """The holdout's name."""
    edition: int
    """Its current edition."""
    sample: bool
    """Whether it holds, or once held, fixtures of the published sample."""
    retired: bool
    """Whether its runs were ended for good."""
    budget_bits: int
    """How much all organisations' results may disclose in all."""
    spent_bits: int
    """How much of that is spent."""
    left_bits: int
    """How much can still be spent."""
    organisations: list[Spend]
    """Every organisation that has had an agreement."""


@dataclass(frozen=True, slots=True)
class RunLine:
    """One charged run on a holdout."""

    entry: int
    """Its position in the ledger."""
    holdout: str
    """The holdout's name."""
    organisation: str
    """Whose image it was."""
    run: int
    """Its number among that organisation's runs."""
    runs_allowed: int
    """How many runs the organisation's budget allowed when this one was charged."""
    date: datetime.date
    """The day of the charge."""
    operator: Operator
    """Who ran it."""
    level: str
    """Its disclosure level."""
    bits: int
    """What it cost."""
    image: str
    """The image's name."""
    digest: str
    """The image's config digest."""
    status: Status
    """Whether it was scored or is void."""
    open: bool
    """Whether it is still running, or was interrupted and can be resumed. It counts as void meanwhile."""
    fate: Fate
    """What has happened since that bears on the result."""
    process_list_waived: bool
    """Whether it ran on a host where other users could see its processes."""


@dataclass(frozen=True, slots=True)
class FailedRehearsal:
    """An image that failed on public fixtures before a run, and so was not charged."""

    entry: int
    """Its position in the ledger."""
    holdout: str
    """The holdout's name."""
    organisation: str
    """Whose image it was."""
    date: datetime.date
    """The day of the rehearsal."""
    image: str
    """The image's name."""
    digest: str
    """The image's config digest."""
    fault: str
    """How the image failed."""


@dataclass(frozen=True, slots=True)
class Listing:
    """What a ledger records."""

    owner: str
    """The name of the ledger's owner."""
    entries: int
    """How many entries it has."""
    holdouts: list[HoldoutSpend]
    """Each holdout's budgets."""
    runs: list[RunLine]
    """Every run on a holdout, oldest first."""
    public_runs: list[int]
    """The entries of signed runs on public sets."""
    public_fates: dict[int, Fate]
    """What has happened since each of those runs, by entry."""
    failed_rehearsals: list[FailedRehearsal]
    """The rehearsals that failed, oldest first."""


def read_listing(ledger: Ledger) -> Listing:
    history = ledger.read()
    public = set(history.public_runs)

    def result_at(position: int) -> Result | PublicResult:
        bundle = Bundle.parse(ledger.attachment(position).attestation)
        if position in public:
            return unverified(bundle, PublicResult).predicate
        return unverified(bundle, Result).predicate

    return listing(history, fates(history, result_at))


def listing(history: History, found: Mapping[int, Fate]) -> Listing:
    return Listing(
        owner=history.owner.name,
        entries=len(history.tree),
        holdouts=[_holdout_spend(holdout) for holdout in history.holdouts.values()],
        runs=[_run_line(run, found[run.position]) for run in history.runs.values()],
        public_runs=history.public_runs,
        public_fates={at: found[at] for at in history.public_runs},
        failed_rehearsals=[
            FailedRehearsal(at, e.holdout, e.organisation, e.date, e.image.name, e.image.reference, e.fault)
            for at, e in history.failed_rehearsals.items()
        ],
    )


def _holdout_spend(holdout: Holdout) -> HoldoutSpend:
    manifest = holdout.manifest
    return HoldoutSpend(
        manifest.name,
        manifest.edition,
        manifest.sample,
        holdout.retired,
        manifest.policy.budget_bits,
        holdout.spent,
        holdout.left,
        [_spend(account) for account in holdout.accounts.values()],
    )


def _spend(account: Account) -> Spend:
    agreement = account.agreement.predicate
    state = "revoked" if account.revoked else "expired" if agreement.expires < today() else "active"
    self_run = agreement.self_run is not None
    return Spend(
        agreement.organisation,
        state,
        self_run,
        agreement.expires,
        agreement.budget_bits,
        account.spent,
        account.left,
    )


def _run_line(run: Run, fate: Fate) -> RunLine:
    charge, terms = run.charge, run.charge.terms
    return RunLine(
        run.position,
        charge.holdout,
        terms.organisation,
        terms.run,
        terms.runs_allowed,
        terms.date,
        terms.operator,
        charge.disclosure.level,
        charge.disclosure.bits,
        charge.image.name,
        charge.image.reference,
        run.status,
        run.attested_at is None,
        fate,
        terms.sandbox.process_list_waived,
    )
