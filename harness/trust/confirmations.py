"""A second operator's statements, and how they must fit the result that they are about.

The custodian pays for an `Allowance` out of the holdout's budget. The co-custodian's own ledger takes each
attempt from it before the verifier sees a fixture, and the custodian's ledger takes in the `Confirmation`.
"""

import datetime
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from harness.disclosure.confirming import confirmation_bits
from harness.errors import CheckFailed, Refused
from harness.models import INTEGER, ClosedModel, Date, Items
from harness.profile import Profile
from harness.trust.bundle import Bundle, Sha256, unverified
from harness.trust.policy import deadline_of, require_allowed
from harness.trust.signing import Signed, fingerprint
from harness.trust.statements import Agreement, Bits, Manifest, Ordinal, Party, Result


class Allowance(ClosedModel):
    """A co-custodian's right to repeat runs on one edition. Its subject is a ciphertext that they can open."""

    kind: ClassVar[str] = "allowance"
    holdout: str
    lineage: str
    edition: Ordinal
    operator: Party
    confirmations: Ordinal
    """How many runs in all. A later allowance for the same operator and edition counts the earlier one's too."""
    bits: Bits
    """The price of each."""
    plaintext_hmac: Sha256
    date: Date

    @property
    def account(self) -> tuple[str, int, bytes]:
        return self.lineage, self.edition, self.operator.signing_key


class Confirmation(ClosedModel):
    """A second operator ran an attested image. Its subject is that of the result."""

    kind: ClassVar[str] = "confirmation"
    stands: bool
    """Whether every count came within the tolerance. This is all that the verifier can influence."""
    tolerance_bands: Annotated[Literal[1], INTEGER]
    number: Ordinal
    """Which of the allowance's runs this was."""
    date: Date
    sandbox: Profile
    harness_version: str
    result: Bundle
    allowance: Bundle
    rotations: Items[Bundle]
    """The custodian's, up to the allowance."""


@dataclass(frozen=True, slots=True)
class SecondRun:
    """What a confirmation says of a result."""

    operator: str
    """The co-custodian's name."""
    key: str
    """The fingerprint of their signing key."""
    stands: bool
    """Whether their run gave the same counts, within the tolerance."""
    date: datetime.date
    """The day of their run."""
    id: str
    """The id of the signed statement."""

    @classmethod
    def of(cls, signed: Signed[Confirmation]) -> "SecondRun":
        said = signed.predicate
        name = unverified(said.allowance, Allowance).predicate.operator.name
        return cls(name, fingerprint(signed.signer), said.stands, said.date, signed.bundle.id)


def price_of(manifest: Manifest) -> int:
    return confirmation_bits(deadline_of(manifest.policy))


def allowance_for(manifest: Manifest, operator: Party, confirmations: int, date: datetime.date) -> Allowance:
    return Allowance(
        holdout=manifest.name,
        lineage=manifest.lineage,
        edition=manifest.edition,
        operator=operator,
        confirmations=confirmations,
        bits=price_of(manifest),
        plaintext_hmac=manifest.plaintext_hmac,
        date=date,
    )


def require_confirmable(result: Result, allowance: Allowance, sandbox: Profile) -> None:
    """What must hold before a second run, and what `verify` asks again after it."""
    manifest = unverified(result.manifest, Manifest).predicate
    if result.status != "scored":
        raise Refused("The result has no counts, so there is nothing to confirm.", "Name a scored result.")
    if (manifest.lineage, manifest.edition, price_of(manifest)) != (*allowance.account[:2], allowance.bits):
        raise Refused("The allowance is for another holdout or edition than the result.", "Ask for another.")
    if result.log_key == allowance.operator.log_key:
        raise Refused(
            f"{allowance.operator.name} ran this result, so their second run would not be independent.",
            "Ask another co-custodian.",
        )
    # The result's date, since an agreement that has since expired does not stop a result from being checked.
    agreement = unverified(result.agreement, Agreement).predicate
    require_allowed(manifest, agreement, result.disclosure.level, sandbox, result.date)


def open_confirmation(bundle: Bundle) -> Signed[Confirmation]:
    """Check a confirmation against the allowance and the result that it carries. The caller vouches for those."""
    stated = unverified(bundle, Confirmation).predicate
    allowance, result = unverified(stated.allowance, Allowance).predicate, unverified(stated.result, Result)
    signed = Signed(bundle, Confirmation, [allowance.operator.signing_key])
    require_confirmable(result.predicate, allowance, stated.sandbox)
    _require(signed.subject == result.subject, "is of another image than its result")
    _require(stated.number <= allowance.confirmations, "is for a run beyond its allowance")
    _require(max(allowance.date, result.predicate.date) <= stated.date, "is older than what it rests on")
    return signed


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise CheckFailed(f"The confirmation {fault}.", "Do not rely on it.")
