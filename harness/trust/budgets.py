"""A holdout's agreements and spend, as its ledger has them."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.disclosure.release import Level
from harness.errors import Refused
from harness.profile import Profile
from harness.text import counted, excerpt, name_key
from harness.trust.bundle import Bundle, Subject
from harness.trust.entries import Charge
from harness.trust.policy import (
    price,
    require_allowed,
    require_in_force,
    require_product,
    try_price,
    try_prices,
)
from harness.trust.runs import Run
from harness.trust.signing import Signed
from harness.trust.statements import MAX_BITS, Agreement, Best, Manifest, Party, SelfRun, Terms
from harness.trust.submissions import require_submitted

MAX_FAILED_REHEARSALS = 5
"""Under one agreement. A failure is free and says which of a few things went wrong, so it must be rare."""


def run_bits(manifest: Manifest) -> int:
    """The price of a standard run, which is the unit that budgets are set and shown in."""
    return price(manifest, "standard").bits


def runs_and_bits(bits: int, each: int) -> str:
    """An amount in whole standard runs of `each` bits, with its bits beside them."""
    return f"{counted(bits // each, 'standard run')} ({counted(bits, 'bit')})"


def tries_for(manifest: Manifest, bits: int, *, has_best: bool) -> int:
    """How many standard tries with `--if-better` the bits pay for, if none but the last is better.

    With no result to beat yet, the first is an ordinary run.
    """
    if has_best:
        return try_prices(manifest).tries(bits)
    first = run_bits(manifest)
    return 0 if bits < first else 1 + try_prices(manifest).tries(bits - first)


@dataclass
class Account:
    """One organisation's standing with one holdout, over all its agreements."""

    agreement: Signed[Agreement]
    revoked_through: int = 0
    """The number of the last agreement that was revoked. A later one revives none before it."""
    spent: int = 0
    """In a custodian's ledger, a pilot's whole budget counts from the day it is granted."""
    runs: int = 0
    not_better: int = 0
    """How many of those runs were tries that were not better."""
    failed_rehearsals: int = 0
    """Under the present agreement."""
    agreement_ids: set[str] = field(default_factory=set)
    """Of every agreement since the last revocation. A submission must name one of them."""
    used_submissions: set[str] = field(default_factory=set)

    @property
    def revoked(self) -> bool:
        return self.agreement.predicate.number <= self.revoked_through

    @property
    def left(self) -> int:
        return max(0, self.agreement.predicate.budget_bits - self.spent)

    def require_requested(
        self, submission: Bundle | None, image: Subject, level: Level, *, is_try: bool = False
    ) -> None:
        """Under an agreement that binds the team's key, a run needs a submission of its own."""
        require_product(self.agreement.predicate, image.name)
        if signed := require_submitted(self.agreement.predicate, submission, image, level, is_try=is_try):
            if signed.bundle.id in self.used_submissions:
                raise Refused("This submission has had its run.", "For another run, the team submits again.")
            if signed.predicate.agreement not in self.agreement_ids:
                raise Refused(
                    "The submission names an agreement that was revoked, or that this ledger does not have.",
                    "Send the team its present agreement, and have it submit again.",
                )


@dataclass
class Holdout:
    manifests: list[Signed[Manifest]]
    accounts: dict[str, Account] = field(default_factory=dict)
    spent: int = 0
    retired_on: datetime.date | None = None
    granted: bool = False
    """A pilot has had a copy, so later runs by the custodian are not ranked."""
    custodian_key: bytes | None = None
    """Set in a pilot's ledger alone, as are `rotations`."""
    rotations: tuple[Bundle, ...] = ()

    @property
    def current(self) -> Signed[Manifest]:
        return self.manifests[-1]

    @property
    def retired(self) -> bool:
        return self.retired_on is not None

    @property
    def manifest(self) -> Manifest:
        return self.current.predicate

    @property
    def left(self) -> int:
        return max(0, self.manifest.policy.budget_bits - self.spent)

    @property
    def organisations(self) -> list[str]:
        return [account.agreement.predicate.organisation for account in self.accounts.values()]

    def account(self, organisation: str) -> Account:
        if account := self.accounts.get(name_key(organisation)):
            return account
        from harness.names import suggestion  # Only a miss needs it.

        meant = suggestion(organisation, self.organisations)
        raise Refused(
            f"{excerpt(organisation, 200)} has no agreement for the holdout {self.manifest.name}.",
            f"{meant} The custodian makes one with `harness agree`.".strip(),
        )

    def spend(self, account: Account, bits: int) -> None:
        account.spent += bits
        self.spent += bits

    def require_active(self) -> None:
        if self.retired:
            raise Refused(f"The holdout {self.manifest.name} is retired.", "Use another holdout.")

    def require_ours(self) -> None:
        self.require_active()
        self.require_custodian()

    def revoke(self, organisation: str) -> None:
        self.require_custodian()
        account = self.account(organisation)
        account.revoked_through = account.agreement.predicate.number
        account.agreement_ids.clear()

    def require_custodian(self) -> None:
        if self.custodian_key:
            raise Refused(f"Only its custodian can do that to {self.manifest.name}.", "Ask the custodian.")

    def admit(self, organisation: str, level: Level, sandbox: Profile, date: datetime.date) -> Account:
        """Every condition of a run but its cost."""
        self.require_active()
        account = self.account(organisation)
        agreement = account.agreement.predicate
        if account.revoked:
            raise Refused(
                f"The agreement with {agreement.organisation} was revoked.",
                "The custodian can make a new one with `harness agree`.",
            )
        if agreement.self_run and not self.custodian_key:
            raise Refused(
                f"{agreement.organisation} has a self-run agreement, and its budget is spent on its own machine.",
                "Take its results in with `harness ledger import`.",
            )
        if account.failed_rehearsals >= MAX_FAILED_REHEARSALS:
            raise Refused(
                f"The images of {agreement.organisation} have failed {MAX_FAILED_REHEARSALS} rehearsals, "
                "which is all that an agreement allows.",
                "Once an image passes `harness check --like`, the custodian can renew it with `harness agree`.",
            )
        require_allowed(self.manifest, agreement, level, sandbox, date)
        return account

    def require_affordable(self, account: Account, bits: int, *, is_try: bool = False) -> None:
        agreement = account.agreement.predicate
        what = "A try must be able to pay for being better, which costs" if is_try else "This run costs"
        if bits > account.left:
            runs_left = account.left // run_bits(self.manifest)
            raise Refused(
                f"{agreement.organisation} has used {counted(account.runs, 'run')}, and has "
                f"{counted(runs_left, 'standard run')} left. {what} {bits} bits, and "
                f"{agreement.organisation} has {account.left} of its budget of {agreement.budget_bits} left.",
                f"The custodian can raise it with `harness agree --runs {account.runs + self._runs_for(bits)}`.",
            )
        # A pilot's bits were set aside in the custodian's ledger.
        if not self.custodian_key:
            self.require_left(bits, what)

    def _runs_for(self, bits: int) -> int:
        return -(-bits // run_bits(self.manifest))

    def require_left(self, bits: int, what: str) -> None:
        if bits > self.left:
            raise Refused(
                f"{what} {bits} bits, and the holdout {self.manifest.name} has {self.left} "
                f"of its budget of {self.manifest.policy.budget_bits} left, "
                f"which is {counted(self.left // run_bits(self.manifest), 'standard run')}.",
                "Seal a new holdout, or raise the budget with `harness reseal --budget-bits`.",
            )

    def next_charge(
        self,
        organisation: str,
        level: Level,
        image: Subject,
        sandbox: Profile,
        date: datetime.date,
        version: str,
        *,
        timed: bool = True,
        submission: Bundle | None = None,
        best: Best | None = None,
    ) -> Charge:
        """The one charge that may be entered for this run. With a `best` to beat, it is a try."""
        account = self.admit(organisation, level, sandbox, date)
        account.require_requested(submission, image, level, is_try=bool(best))
        cost = try_price(self.manifest, level) if best else price(self.manifest, level, timed=timed)
        self.require_affordable(account, cost.bits, is_try=bool(best))
        like_this = (
            try_prices(self.manifest, level).tries(account.left) if best else account.left // cost.bits
        )
        terms = Terms(
            organisation=account.agreement.predicate.organisation,
            operator="pilot" if self.custodian_key else "custodian",
            run=account.runs + 1,
            runs_allowed=account.runs + like_this,
            date=date,
            sandbox=sandbox,
            harness_version=version,
            submission=submission,
            if_better=best,
            earlier_not_better=account.not_better or None,
        )
        return Charge(holdout=self.manifest.name, image=image, disclosure=cost, terms=terms)

    def edition(self, number: int) -> Signed[Manifest]:
        """Its last revision, which is the one whose ciphertext is kept."""
        return next(sealed for sealed in reversed(self.manifests) if sealed.predicate.edition == number)

    def admit_comparison(
        self, runs: Sequence[Run], date: datetime.date
    ) -> tuple[Signed[Manifest], Signed[Agreement] | None]:
        """Every condition but its cost for comparing these runs here. It gives the manifest, and a pilot's grant."""
        self.require_active()
        if withdrawn := next((run for run in runs if run.withdrawal), None):
            raise Refused(f"The result of {withdrawn} was withdrawn, so it is not compared.", "Leave it out.")
        edition, terms = runs[0].manifest.predicate.edition, runs[0].charge.terms
        if not self.custodian_key:
            if terms.operator == "pilot":
                raise Refused(
                    "These are a pilot's results, and their answers are on the pilot's machine.",
                    "The pilot can sign the comparison there. Take it in with `harness ledger import`.",
                )
            return self.edition(edition), None
        grant = self.account(terms.organisation).agreement
        require_in_force(grant.predicate, date)
        if edition != self.manifest.edition:
            raise Refused(
                f"These results are on edition {edition}, and the present grant is for {self.manifest.edition}.",
                "Evaluate the images on the present edition, and compare those results.",
            )
        return self.current, grant

    def require_room_for_comparison(self, bits: int) -> None:
        """A custodian's comparison is the holdout's to pay, since no team asked for it. A pilot pays for its own."""
        if not self.custodian_key:
            self.require_left(bits, "This comparison costs")
            return
        [account] = self.accounts.values()
        if bits > account.left:
            agreement = account.agreement.predicate
            raise Refused(
                f"This comparison costs {bits} bits, and {agreement.organisation} has {account.left} of its "
                f"budget of {agreement.budget_bits} left.",
                f"The custodian can renew the grant with `harness agree --budget-bits {account.spent + bits}`.",
            )

    def pay_for_comparison(self, bits: int) -> None:
        self.require_room_for_comparison(bits)
        self.spent += bits
        if self.custodian_key:
            [account] = self.accounts.values()
            account.spent += bits

    def next_self_run(self, organisation: str, pilot: Party) -> SelfRun:
        """The terms of a grant, such that no renewal or new workspace lets bits be spent twice."""
        bits = runs = 0
        if account := self.accounts.get(name_key(organisation)):
            bits, runs = account.spent, account.runs
            earlier = account.agreement.predicate.self_run
            if earlier and earlier.pilot.signing_key == pilot.signing_key:
                # The same ledger goes on counting there.
                bits, runs = earlier.carried_bits, earlier.carried_runs
        return SelfRun(pilot=pilot, manifest=self.current.bundle.id, carried_bits=bits, carried_runs=runs)

    def cheapest_run_bits(self, organisation: str, pilot: Party) -> int | None:
        """For a grant that follows another agreement. Runs under a grant to the same keys count against it too."""
        account = self.accounts.get(name_key(organisation))
        if not account:
            return None
        earlier = account.agreement.predicate
        if not earlier.self_run or earlier.self_run.pilot.signing_key != pilot.signing_key:
            return price(self.manifest, "standard", timed=False).bits
        # Release 0.1.0 left it out of a renewal, so such a line of grants may go back to any revision.
        unknown = not earlier.cheapest_run_bits and earlier.number > 1
        used = (self.current.bundle.id, earlier.self_run.manifest)
        manifests = (sealed.predicate for sealed in self.manifests if unknown or sealed.bundle.id in used)
        prices = (price(manifest, "standard", timed=False).bits for manifest in manifests)
        return min(earlier.cheapest_run_bits or MAX_BITS, *prices)

    def next_number(self, organisation: str) -> int:
        account = self.accounts.get(name_key(organisation))
        return account.agreement.predicate.number + 1 if account else 1

    def enter(self, agreement: Signed[Agreement]) -> Account:
        """Make this the organisation's agreement. Its spend stays."""
        account = self.accounts.setdefault(name_key(agreement.predicate.organisation), Account(agreement))
        account.agreement, account.failed_rehearsals = agreement, 0
        account.agreement_ids.add(agreement.bundle.id)
        return account
