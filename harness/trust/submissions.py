"""Whether a team asked for a run. The ledger asks before the charge, and `verify` asks again after."""

from harness.disclosure.release import Level
from harness.errors import CheckFailed, Refused
from harness.trust.bundle import Bundle, Subject
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Submission


def require_submitted(
    agreement: Agreement, bundle: Bundle | None, image: Subject, level: Level, *, is_try: bool = False
) -> Signed[Submission] | None:
    """The team's signed request for this very run. None under an agreement that binds no key."""
    organisation = agreement.organisation
    if not bundle:
        if agreement.team:
            raise Refused(
                f"The agreement with {organisation} allows only runs that it has signed for.",
                "The team makes a submission with `harness submit`; evaluate that folder.",
            )
        return None
    signed = signed_by_team(agreement, bundle)
    asked = signed.predicate
    # A renewal changes the agreement's id, and leaves a submission good while the key and the terms stand.
    if (asked.lineage, asked.organisation, asked.terms) != (agreement.lineage, organisation, agreement.terms):
        raise Refused(
            f"The submission was made under other terms than those of the agreement with {organisation}.",
            "Send the team its present agreement, and have it submit again.",
        )
    if (signed.subject, asked.level) != (image, level):
        raise Refused(
            "The image, the product's name or the level is not the one that the team signed for.",
            "Ask the team to send the submission again.",
        )
    if is_try and not asked.if_better:
        raise Refused(
            "The team signed for a run that releases its counts, and not for a try with --if-better.",
            "Evaluate the submission as it is.",
        )
    return signed


def signed_by_team(agreement: Agreement, bundle: Bundle) -> Signed[Submission]:
    organisation = agreement.organisation
    if not agreement.team:
        raise Refused(
            f"The agreement with {organisation} binds no key, so a submission can't be checked.",
            "The custodian binds one with `harness agree --card`.",
        )
    try:
        return Signed(bundle, Submission, [agreement.team.signing_key])
    except CheckFailed:
        raise Refused(
            f"The submission was not signed by the key that the agreement with {organisation} binds.",
            "If the team has new keys, renew the agreement with `harness agree --card`.",
        ) from None
