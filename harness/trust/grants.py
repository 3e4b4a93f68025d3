"""A pilot's grants: accepting one, what it has used of them, and what it may hand in under them."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from harness.errors import BadInput, Refused
from harness.text import name_key
from harness.trust import chain, entries
from harness.trust.budgets import Account, Holdout
from harness.trust.runs import Compared, Run
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, Party

Grant = tuple[Signed[Manifest], Signed[Agreement]]
_Line = tuple[str, str, int]
"""A grant and its renewals to the same keys, which count their runs and bits together."""


class Grants:
    """In a custodian's ledger: the self-run agreements, and what has been handed in under each."""

    def __init__(self, holdouts: Mapping[str, Holdout]) -> None:
        self._holdouts = holdouts
        self._by_id: dict[str, Grant] = {}
        self._runs: dict[_Line, set[int]] = defaultdict(set)
        self._bits = Counter[_Line]()

    def add(self, sealed: Signed[Manifest], agreed: Signed[Agreement]) -> None:
        self._by_id[agreed.bundle.id] = sealed, agreed

    def named(self, agreement: str) -> Grant:
        if agreement not in self._by_id:
            raise Refused(
                "This ledger made no such self-run agreement.", "Import into the custodian's workspace."
            )
        return self._by_id[agreement]

    def take_run(self, run: Run) -> Account:
        agreement, terms = run.agreement.predicate, run.charge.terms
        assert agreement.self_run
        account = self._admit(agreement, terms.organisation, terms.date, "run")
        handed_in = self._runs[_line(agreement)]
        if terms.run in handed_in:
            raise Refused(
                f"Another result was already handed in as run {terms.run} of {terms.organisation}.",
                "Audit the pilot's ledger: it may have been rolled back.",
            )
        handed_in.add(terms.run)
        # The grant took a run number for each run at the full price.
        number = terms.run - (terms.earlier_not_better or 0)
        within = agreement.self_run.carried_runs < number <= account.runs
        self._count(agreement, account, run.bits, within=within)
        return account

    def take_comparison(self, entry: entries.Compare, runs: Sequence[Run]) -> Grant:
        assert entry.agreement
        sealed, agreed = self.named(entry.agreement)
        agreement, board = agreed.predicate, (sealed.predicate.name, sealed.predicate.edition, "pilot")
        if any((run.board, run.entrant[0]) != (board, name_key(agreement.organisation)) for run in runs):
            raise Refused(
                f"The comparison holds results that {agreement.organisation} did not run on its copy.",
                "Audit the pilot's ledger.",
            )
        account = self._admit(agreement, agreement.organisation, entry.date, "comparison")
        self._count(agreement, account, entry.bits)
        return sealed, agreed

    def _admit(self, agreement: Agreement, organisation: str, date: datetime.date, what: str) -> Account:
        holdout = self._holdouts[agreement.holdout]
        account = holdout.account(organisation)
        if agreement.number <= account.revoked_through:
            raise Refused(f"The agreement with {organisation} was revoked.", "Its results are not taken in.")
        if holdout.retired_on and date > holdout.retired_on:
            raise Refused(
                f"{agreement.holdout} was retired before this {what}.", "Its result is not taken in."
            )
        return account

    def _count(self, agreement: Agreement, account: Account, bits: int, *, within: bool = True) -> None:
        assert agreement.self_run
        self._bits[_line(agreement)] += bits
        if not within or agreement.self_run.carried_bits + self._bits[_line(agreement)] > account.spent:
            raise Refused(
                f"The results of {agreement.organisation} exceed its budget.", "Audit the pilot's ledger."
            )


def _line(agreement: Agreement) -> _Line:
    assert agreement.self_run
    return agreement.holdout, name_key(agreement.organisation), agreement.self_run.carried_runs


def same_line(a: Agreement, b: Agreement) -> bool:
    """Whether one ledger goes on counting from the first of an organisation's agreements to the second."""
    if a.self_run and b.self_run:
        return a.self_run == b.self_run.model_copy(update={"manifest": a.self_run.manifest})
    return not (a.self_run or b.self_run)


def accept(
    entry: entries.Accept, holdouts: dict[str, Holdout], owners: Sequence[Party]
) -> tuple[Holdout, Account]:
    """In a pilot's ledger, make this the grant in force."""
    keys = chain.custodian_keys([entry.custodian_key], entry.rotations)
    sealed, agreed = chain.open_pair(entry.manifest, entry.agreement, keys)
    name, agreement, grant = sealed.predicate.name, agreed.predicate, agreed.predicate.self_run
    if not grant:
        raise BadInput(
            "This agreement has the custodian run the image, so there is nothing to accept.",
            "A team gives the folder to `harness submit`. A pilot needs one from `harness agree --self-run`.",
        )
    if grant.pilot not in owners:
        raise BadInput(
            "The agreement was not made for this workspace's keys.",
            "Send keys/card.json to the custodian, for `harness agree --self-run`.",
        )
    holdout = holdouts.setdefault(name, Holdout([sealed], custodian_key=entry.custodian_key))
    others = holdout.accounts.keys() - {name_key(agreement.organisation)}
    if holdout.custodian_key not in keys or holdout.manifest.lineage != agreement.lineage or others:
        raise BadInput(
            f"This workspace has another holdout or organisation for {name}.", "Use a separate workspace."
        )
    if agreement.number < holdout.next_number(agreement.organisation):
        raise BadInput("This agreement, or a later one, was accepted before.", "Go on to `harness evaluate`.")
    if holdout.current.bundle.id != sealed.bundle.id:
        holdout.manifests.append(sealed)
    holdout.rotations, holdout.granted = entry.rotations, True
    return holdout, holdout.enter(agreed)


def count_earlier_use(
    holdout: Holdout, account: Account, runs: Sequence[Run], comparisons: Iterable[Compared]
) -> None:
    """In a pilot's ledger, set what an account has used, now that it has accepted a grant."""
    agreement = account.agreement.predicate
    grant = agreement.self_run
    assert grant
    # What was done under any other line of grants is already inside what this one carries.
    ours = [run for run in runs if same_line(run.agreement.predicate, agreement)]
    compared = [each for each in comparisons if each.grant and same_line(each.grant.predicate, agreement)]
    used = sum(run.bits for run in ours) + sum(each.bits for each in compared)
    holdout.spend(account, grant.carried_bits + used - account.spent)
    account.runs = max(account.runs, grant.carried_runs + len(ours))
    # Tries under other lines can have used numbers beyond those that this one carries.
    not_at_full_price = account.runs - grant.carried_runs - sum(run.status != "not_better" for run in ours)
    account.not_better = min(not_at_full_price, sum(run.status == "not_better" for run in runs))
