"""Verifying a confirmation by itself. docs/guides/second-operator.md lists the same steps."""

from dataclasses import replace

from harness.trust.attestation import Verified, recomputing, verify_attestation
from harness.trust.authority import Authority
from harness.trust.bundle import Bundle, predicate_type, stated_type, unverified
from harness.trust.confirmations import Allowance, Confirmation, SecondRun, open_confirmation
from harness.trust.keyfile import KeyFile, Trusted
from harness.trust.signing import Signed


def is_confirmation(bundle: Bundle) -> bool:
    return stated_type(bundle) == predicate_type(Confirmation)


def verify_confirmation(bundle: Bundle, trusted: Trusted) -> Verified:
    """The result that the confirmation carries, with its `confirmation` set. Else CheckFailed."""
    trusted = KeyFile.of(trusted)
    stated = unverified(bundle, Confirmation).predicate
    # 1. The result that it carries verifies.
    result = verify_attestation(stated.result, trusted)
    # 2. The custodian signed the allowance.
    authority = Authority(trusted, stated.rotations)
    open_allowance(stated.allowance, authority)
    # 3. The allowance's operator signed the confirmation, and 4. its terms fit the allowance and the result.
    with recomputing():
        signed = open_confirmation(bundle)
    return replace(result, confirmation=SecondRun.of(signed), on_trust=result.on_trust or authority.on_trust)


def open_allowance(bundle: Bundle, authority: Authority) -> Signed[Allowance]:
    signed = Signed(bundle, Allowance, authority.keys)
    authority.require_standing(signed, Allowance.kind)
    return signed
