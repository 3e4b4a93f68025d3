"""A ledger's budgets and runs, as plain records."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

from harness.custody import reservations
from harness.custody.ledger import Ledger
from harness.trust.budgets import Account, Holdout, run_bits, tries_for
from harness.trust.bundle import Bundle, unverified
from harness.trust.fate import Fate, ResultAt, fates
from harness.trust.history import History
from harness.trust.policy import try_prices
from harness.trust.runs import Compared, Run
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
    """The last day, in UTC, on which a run may be charged."""
    budget_bits: int
    """How much its results may disclose in all."""
    spent_bits: int
    """How much of that is spent."""
    left_bits: int
    """How much can still be spent."""
    reserved_bits: int
    """How much of the holdout's budget is kept for it: what it has left, while its agreement is active."""
    runs_used: int
    """How many runs it has had. In a custodian's ledger, a pilot's runs count from the day they are granted."""
    runs_left: int
    """How many standard runs `left_bits` pays for."""
    failed_rehearsals: int
    """How many of its rehearsals have failed under its present agreement."""
    tries_left: int
    """How many tries with `if_better` `left_bits` pays for instead, if none but the last is better."""
    products: list[str]
    """The products that its agreement names, each of which has its own entry."""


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
    run_bits: int
    """What a standard run costs."""
    runs_left: int
    """How many standard runs `left_bits` pays for."""
    reserved_bits: int
    """How much active agreements have left."""
    unreserved_bits: int
    """How much can still be promised. Nothing can on a holdout that is retired or another custodian's."""
    unreserved_runs: int
    """How many standard runs that is."""
    overpromised_bits: int
    """By how much `reserved_bits` exceeds `left_bits`. Release 0.1.0 allowed that."""
    accepted: bool
    """Whether it is another custodian's, of which this workspace has a pilot's copy."""
    not_better_bits: int
    """What a standard try with `if_better` costs if it is not better."""
    better_bits: int
    """What it costs otherwise, which must be affordable beforehand."""
    tries_left: int
    """How many tries the active agreements can have, with those of as many default agreements as there is room for."""


@dataclass(frozen=True, slots=True)
class RunLine:
    """One charged run on a holdout, or a rescore of one."""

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
    """The day of the charge, in UTC."""
    operator: Operator
    """Who ran it."""
    level: str
    """Its disclosure level."""
    bits: int
    """What it cost. A rescore's bits are the holdout's, and not the organisation's."""
    image: str
    """The image's name."""
    digest: str
    """The image's config digest."""
    status: Status
    """Whether it was scored, is void, or was a try that was not better."""
    open: bool
    """Whether it is still running, or was interrupted and can be resumed. It counts as void meanwhile."""
    fate: Fate
    """What has happened since that bears on the result."""
    process_list_waived: bool
    """Whether it ran on a host where other users could see its processes."""
    edition: int
    """The edition that it was scored on."""
    rescores: int | None
    """For a rescore, the entry of the run whose answers it scores again."""
    product: str | None
    """Which of its agreement's products it is a run of, if that names any."""
    if_better: bool
    """Whether it was a try, which had to beat the best earlier result."""


@dataclass(frozen=True, slots=True)
class ComparisonLine:
    """A signed comparison."""

    entry: int
    """Its position in the ledger."""
    holdout: str
    """The holdout's name."""
    date: datetime.date
    """The day on which it was signed, in UTC."""
    operator: Operator
    """Who made it."""
    runs: list[int]
    """The entries of the runs that it compares."""
    bits: int
    """What it cost the holdout, or the pilot's grant."""
    fate: Fate
    """What has happened since to those runs' results."""


@dataclass(frozen=True, slots=True)
class RescoreLine:
    """A result that was made from an earlier run's answers, under corrected labels."""

    entry: int
    """Its position in the ledger, under which `Listing.runs` has the rest."""
    date: datetime.date
    """The day of the rescore, in UTC."""
    reason: str
    """The custodian's reason."""


@dataclass(frozen=True, slots=True)
class WithdrawalLine:
    """A result that the custodian marked as a mistake."""

    entry: int
    """The position of the run or the public result."""
    holdout: str | None
    """The holdout's name, or None for a public result."""
    organisation: str
    """Whose result it was."""
    date: datetime.date
    """The day of the withdrawal, in UTC."""
    reason: str
    """The custodian's reason."""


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
    """The day of the rehearsal, in UTC."""
    image: str
    """The image's name."""
    digest: str
    """The image's config digest."""
    fault: str
    """How the image failed."""


@dataclass(frozen=True, slots=True)
class AllowanceLine:
    """A second operator's runs on one edition."""

    holdout: str
    """The holdout's name."""
    edition: int
    """The edition that the runs are on."""
    operator: str
    """The second operator's name."""
    runs: int
    """How many runs are allowed in all."""
    runs_used: int
    """How many were made. The custodian's ledger counts only the confirmations that it has taken in."""
    bits: int
    """What the holdout paid for them all."""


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
    rescores: list[RescoreLine]
    """When and why each rescore among `runs` was made."""
    withdrawals: list[WithdrawalLine]
    """The results that were withdrawn, oldest first."""
    comparisons: list[ComparisonLine]
    """The signed comparisons, oldest first."""
    allowances: list[AllowanceLine]
    """The second operators' allowances. An operator's own ledger has one from its first run on."""


def read_listing(ledger: Ledger) -> Listing:
    history = ledger.read()
    public = set(history.public_runs)

    def result_at(position: int) -> Result | PublicResult:
        bundle = Bundle.parse(ledger.attachment(position).attestation)
        if position in public:
            return unverified(bundle, PublicResult).predicate
        return unverified(bundle, Result).predicate

    return listing(history, fates(history, result_at), result_at)


def listing(history: History, found: Mapping[int, Fate], result_at: ResultAt) -> Listing:
    return Listing(
        owner=history.owner.name,
        entries=len(history.tree),
        holdouts=[_holdout_spend(history, holdout) for holdout in history.holdouts.values()],
        runs=[_run_line(run, found[run.position]) for run in history.runs.values()],
        public_runs=history.public_runs,
        public_fates={at: found[at] for at in history.public_runs},
        failed_rehearsals=[
            FailedRehearsal(at, e.holdout, e.organisation, e.date, e.image.name, e.image.reference, e.fault)
            for at, e in history.failed_rehearsals.items()
        ],
        rescores=[_rescore_line(at, result_at(at)) for at, run in history.runs.items() if run.rescores],
        withdrawals=_withdrawals(history, result_at),
        comparisons=[_comparison_line(each, found[at]) for at, each in history.comparisons.items()],
        allowances=_allowances(history),
    )


def _allowances(history: History) -> list[AllowanceLine]:
    second_runs = history.second_runs
    return [
        AllowanceLine(
            holdout=each.holdout,
            edition=each.edition,
            operator=each.operator.name,
            runs=each.confirmations,
            runs_used=second_runs.used(each),
            bits=each.confirmations * each.bits,
        )
        for each in second_runs.allowances.values()
    ]


def _comparison_line(compared: Compared, fate: Fate) -> ComparisonLine:
    charge, runs = compared.runs[0].charge, [run.position for run in compared.runs]
    return ComparisonLine(
        compared.position, charge.holdout, compared.date, charge.terms.operator, runs, compared.bits, fate
    )


def _rescore_line(entry: int, result: Result | PublicResult) -> RescoreLine:
    assert isinstance(result, Result) and result.rescoring
    return RescoreLine(entry, result.rescoring.date, result.rescoring.reason)


def _withdrawals(history: History, result_at: ResultAt) -> list[WithdrawalLine]:
    lines = [
        WithdrawalLine(at, run.charge.holdout, run.charge.terms.organisation, why.date, why.reason)
        for at, run in history.runs.items()
        if (why := run.withdrawal)
    ]
    lines += [
        WithdrawalLine(at, None, result_at(at).organisation, why.date, why.reason)
        for at, why in history.withdrawn_public.items()
    ]
    return sorted(lines, key=lambda line: line.entry)


def _holdout_spend(history: History, holdout: Holdout) -> HoldoutSpend:
    manifest, each, accepted = holdout.manifest, run_bits(holdout.manifest), holdout.custodian_key is not None
    unreserved = 0 if holdout.retired or accepted else reservations.unreserved_bits(holdout)
    spends = [_spend(history, holdout, account, each) for account in holdout.accounts.values()]
    prices, default = try_prices(manifest), reservations.default_bits(manifest)
    agreed = sum(spend.tries_left for spend in spends if spend.state == "active" and not holdout.retired)
    to_agree = unreserved // default * tries_for(manifest, default, has_best=False)
    return HoldoutSpend(
        manifest.name,
        manifest.edition,
        manifest.sample,
        holdout.retired,
        manifest.policy.budget_bits,
        holdout.spent,
        holdout.left,
        spends,
        run_bits=each,
        runs_left=holdout.left // each,
        reserved_bits=reservations.reserved_bits(holdout),
        unreserved_bits=unreserved,
        unreserved_runs=unreserved // each,
        overpromised_bits=reservations.overpromised_bits(holdout),
        accepted=accepted,
        not_better_bits=prices.not_better,
        better_bits=prices.otherwise,
        tries_left=agreed + to_agree,
    )


def _spend(history: History, holdout: Holdout, account: Account, each: int) -> Spend:
    agreement = account.agreement.predicate
    state = "revoked" if account.revoked else "expired" if agreement.expires < today() else "active"
    self_run = agreement.self_run is not None
    has_best = history.has_result(agreement.holdout, agreement.organisation)
    return Spend(
        agreement.organisation,
        state,
        self_run,
        agreement.expires,
        agreement.budget_bits,
        account.spent,
        account.left,
        reserved_bits=reservations.reserved_by(holdout, account),
        runs_used=account.runs,
        runs_left=account.left // each,
        failed_rehearsals=account.failed_rehearsals,
        tries_left=tries_for(holdout.manifest, account.left, has_best=has_best),
        products=list(agreement.products or ()),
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
        run.bits,
        charge.image.name,
        charge.image.reference,
        run.status,
        run.attested_at is None,
        fate,
        terms.sandbox.process_list_waived,
        edition=run.manifest.predicate.edition,
        rescores=run.rescores.position if run.rescores else None,
        product=run.product,
        if_better=terms.if_better is not None,
    )
