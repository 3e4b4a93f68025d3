"""What a reader must be told wherever the counts of an attestation are shown or compared."""

from harness.trust.attestation import Verified
from harness.trust.signing import fingerprint

SAMPLE = "SAMPLE: this holdout's key is published, so the result says nothing about unseen data."
ERRORS = (
    "A crash, a time-out or an invalid reply is scored as the worst answer. A holdout does not count such "
    "errors apart, so any or all of the mistakes counted may be errors."
)
ON_TRUST = (
    "This rests on a former key of the custodian, and the key file does not list what that key had signed "
    "when it was replaced. Whoever holds that key could have made it. Ask the custodian for a fresh signing.pub."
)


def signer_text(attestation: Verified) -> str:
    role, key = attestation.role, fingerprint(attestation.signer)
    manifest, agreement = attestation.manifest, attestation.agreement
    if agreement and agreement.self_run:
        return f"the pilot {agreement.self_run.pilot.name} ({key})"
    if manifest and role == "co-custodian":
        name = next(party.name for party in manifest.co_custodians if party.signing_key == attestation.signer)
        return f"the co-custodian {name} ({key})"
    return f"the custodian's key ({key})" if role == "current key" else f"a {role} of the custodian ({key})"
