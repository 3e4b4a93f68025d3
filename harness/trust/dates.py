"""A ledger's dates never run backwards, and none lies in the future. The writer and the auditor share this."""

import datetime

from harness.errors import Refused
from harness.trust import entries
from harness.trust.bundle import Bundle, unverified
from harness.trust.confirmations import Allowance, Confirmation
from harness.trust.history import History
from harness.trust.statements import Agreement, Manifest, PublicResult, Rotation, Withdrawal


def written_on(entry: entries.Entry, attestation: bytes | None) -> datetime.date | None:
    """The day that this ledger's own clock showed, if the entry says.

    A `finish` has none: its result bears the day of the charge, which may be before midnight.
    """
    match entry:
        case entries.Rotate():
            return unverified(entry.rotation, Rotation).predicate.date
        case entries.Seal():
            return unverified(entry.manifest, Manifest).predicate.date
        case entries.Agree():
            return unverified(entry.agreement, Agreement).predicate.date
        case (
            entries.Revoke() | entries.Retire() | entries.Rehearsal() | entries.Rescore() | entries.Attempt()
        ):
            return entry.date
        case entries.Compare() if not entries.handed_in(entry):
            return entry.date
        case entries.Withdraw():
            return unverified(entry.withdrawal, Withdrawal).predicate.date
        case entries.Allow():
            return unverified(entry.allowance, Allowance).predicate.date
        case entries.Charge():
            return entry.terms.date
        case entries.Public() if attestation:
            return unverified(Bundle.parse(attestation), PublicResult).predicate.date
    return None


def require_not_before(date: datetime.date, latest: datetime.date | None) -> None:
    if latest and date < latest:
        raise Refused(
            f"The date {date} is before {latest}, which the ledger has already reached.",
            "Check this machine's clock: a ledger's dates can't run backwards.",
        )


def require_not_after(date: datetime.date, today: datetime.date) -> None:
    if date > today:
        raise Refused(
            f"The date {date} is in the future: by this machine's clock it is {today} (UTC).",
            "Check this machine's clock, and that of the machine that wrote the date.",
        )


def require_plausible_foreign(entry: entries.Entry, history: History, today: datetime.date) -> None:
    """A grant or a pilot's result comes from another machine, so it may be older than the entries before it."""
    if isinstance(entry, entries.Accept):
        require_not_after(unverified(entry.manifest, Manifest).predicate.date, today)
        require_not_after(unverified(entry.agreement, Agreement).predicate.date, today)
    elif isinstance(entry, entries.Compare) and entries.handed_in(entry):
        require_not_after(entry.date, today)
    elif isinstance(entry, entries.Confirm):
        require_not_after(unverified(entry.confirmation, Confirmation).predicate.date, today)
    elif isinstance(entry, entries.Import):
        terms = entry.charge.terms
        require_not_after(terms.date, today)
        for run in history.runs_of(entry.charge.holdout, terms.organisation):
            other = run.charge.terms
            backwards = (terms.run - other.run) * (terms.date - other.date).days < 0
            if backwards and run.agreement.bundle.id == entry.agreement:
                raise Refused(
                    f"The dates of {terms.organisation} run backwards: run {terms.run} is dated {terms.date}, "
                    f"and run {other.run} is dated {other.date}.",
                    "Audit the pilot's ledger, and have it check its clock.",
                )
