"""A ledger's rules for second operators. `History` hands their entries to this part of its state."""

from harness.errors import Refused
from harness.text import counted
from harness.trust import entries
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, unverified
from harness.trust.confirmations import Allowance, Confirmation, allowance_for, open_confirmation
from harness.trust.rules import require
from harness.trust.signing import Signed
from harness.trust.statements import Party

_Account = tuple[str, int, bytes]
_ByResult = dict[str, dict[bytes, Signed[Confirmation]]]


class SecondRuns:
    def __init__(self) -> None:
        self.allowed: dict[_Account, int] = {}
        """In the custodian's ledger: how many runs the holdout has paid for."""
        self.attempts: dict[_Account, list[str]] = {}
        """In the second operator's ledger: the id of the result that each run was for."""
        self.allowances: dict[_Account, Allowance] = {}
        """In either: the latest allowance that an entry holds."""
        self._paid_by: dict[str, Holdout] = {}
        self._handed_in: _ByResult = {}
        self._own: _ByResult = {}
        self._numbers: set[tuple[_Account, int]] = set()

    def of(self, result: str | None) -> list[Signed[Confirmation]]:
        """The confirmations of the result with this id that co-custodians handed in, under an allowance here."""
        return list(self._handed_in.get(result or "", {}).values())

    def own(self, result: str) -> list[Signed[Confirmation]]:
        """Those that this ledger's owner made. Nothing here vouches for their allowance, so they mark no result."""
        return list(self._own.get(result, {}).values())

    def used(self, allowance: Allowance) -> int:
        """How many of its runs this ledger knows of. The custodian's knows only those that were handed in."""
        entered = sum(account == allowance.account for account, _ in self._numbers)
        return max(entered, len(self.attempts.get(allowance.account, ())))

    def allow(self, holdout: Holdout, signed: Signed[Allowance]) -> None:
        allowance, manifest = signed.predicate, holdout.manifest
        holdout.require_ours()
        expected = allowance_for(manifest, allowance.operator, allowance.confirmations, allowance.date)
        require(
            (allowance, signed.subject) == (expected, holdout.current.subject)
            and allowance.operator in manifest.co_custodians,
            "an allowance is for a co-custodian, on the current revision and at its full price",
        )
        added = allowance.confirmations - self.allowed.get(allowance.account, 0)
        require(added >= 0, "an allowance is never lowered")
        holdout.require_left(added * allowance.bits, "These confirmations cost")
        holdout.spent += added * allowance.bits
        self.allowed[allowance.account] = allowance.confirmations
        self.allowances[allowance.account] = allowance
        self._paid_by[signed.bundle.id] = holdout

    def next_number(self, allowance: Allowance) -> int:
        used = len(self.attempts.get(allowance.account, ()))
        if used >= allowance.confirmations:
            raise Refused(
                f"The allowance of {counted(allowance.confirmations, 'confirmation')} on {allowance.holdout} "
                "is used up. Nothing was charged.",
                f"The custodian can raise it with `harness share CARD --holdout {allowance.holdout} --out DIR "
                f"--confirmations {used + 1}`.",
            )
        return used + 1

    def attempt(self, entry: entries.Attempt, owners: list[Party]) -> None:
        # This ledger does not hold the custodian's key. Whoever takes the confirmation checks the allowance.
        allowance = unverified(entry.allowance, Allowance).predicate
        require(allowance.operator in owners, "an attempt is made by the operator that its allowance names")
        self.next_number(allowance)
        self.attempts.setdefault(allowance.account, []).append(entry.of)
        self.allowances[allowance.account] = allowance

    def confirm(self, bundle: Bundle, *, has_result: bool) -> None:
        """Enter a confirmation: the second operator's own, or one that was handed to the custodian."""
        signed = open_confirmation(bundle)
        said = signed.predicate
        allowance = unverified(said.allowance, Allowance).predicate
        operator, holdout = allowance.operator, self._paid_by.get(said.allowance.id)
        earlier = (self._handed_in if holdout else self._own).setdefault(said.result.id, {})
        if holdout:
            require(has_result, "a confirmation is of a result in the ledger")
            if operator not in holdout.manifest.co_custodians:
                raise Refused(
                    f"{operator.name} is no longer a co-custodian of {allowance.holdout}.",
                    "Their confirmations are not taken in.",
                )
        elif self.attempts.get(allowance.account, [])[said.number - 1 : said.number] != [said.result.id]:
            raise Refused("This ledger made no such allowance.", "Import into the custodian's workspace.")
        if signed.signer in earlier or (allowance.account, said.number) in self._numbers:
            raise Refused(
                f"The ledger has another confirmation by {operator.name} of this result, or as their run "
                f"{said.number}.",
                "Audit their ledger: it may have been rolled back.",
            )
        earlier[signed.signer] = signed
        self._numbers.add((allowance.account, said.number))
