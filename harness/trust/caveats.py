"""What a reader must be told wherever the counts of an attestation are shown or compared."""

from harness.text import excerpt
from harness.trust.attestation import Verified
from harness.trust.comparisons import VerifiedComparison
from harness.trust.signing import fingerprint
from harness.trust.statements import MAX_REASON, Agreement, Rescoring, Withdrawal

SAMPLE = "SAMPLE: this holdout's key is published, so the result says nothing about unseen data."
ERRORS = (
    "A crash, a time-out or an invalid reply is scored as the worst answer. A holdout does not count such "
    "errors apart, so any or all of the mistakes counted may be errors."
)
ON_TRUST = (
    "This rests on a former key of the custodian, and the key file does not list what that key had signed "
    "when it was replaced. Whoever holds that key could have made it. Ask the custodian for a fresh signing.pub."
)


def reason_text(reason: str) -> str:
    """A custodian's reason, quoted and on one line, so that it can't pass for the harness's own words."""
    return f"“{excerpt(reason, MAX_REASON)}”"


def rescoring_text(rescoring: Rescoring) -> str:
    changed = "1 fixture was" if rescoring.changed == 1 else f"{rescoring.changed:,} fixtures were"
    return (
        f"No image ran for this result. The stored answers of an earlier run were scored again on {rescoring.date}, "
        f"after {changed} corrected or taken out. The reason given: {reason_text(rescoring.reason)}"
    )


def withdrawal_text(withdrawal: Withdrawal) -> str:
    return (
        f"The custodian withdrew this result on {withdrawal.date}. "
        f"The reason given: {reason_text(withdrawal.reason)}"
    )


def requester_text(agreement: Agreement) -> str:
    """Who asked for a run that was verified under this agreement."""
    if agreement.team:
        return f"{excerpt(agreement.team.name)} ({fingerprint(agreement.team.signing_key)})"
    if agreement.self_run:
        return "the pilot, which ran it itself"
    return "nobody signed for it: the agreement binds no key of the organisation's"


def signer_text(attestation: Verified | VerifiedComparison) -> str:
    role, key = attestation.role, fingerprint(attestation.signer)
    manifest, agreement = attestation.manifest, attestation.agreement
    if agreement and agreement.self_run:
        return f"the pilot {agreement.self_run.pilot.name} ({key})"
    if manifest and role == "co-custodian":
        name = next(party.name for party in manifest.co_custodians if party.signing_key == attestation.signer)
        return f"the co-custodian {name} ({key})"
    return f"the custodian's key ({key})" if role == "current key" else f"a {role} of the custodian ({key})"
