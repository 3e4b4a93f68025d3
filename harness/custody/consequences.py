"""What an agreement or a revocation will do, in the sentences that the custodian is asked to confirm."""

from harness.custody.reservations import default_bits, reserved_by
from harness.text import counted, name_key
from harness.trust.budgets import Account, Holdout, run_bits, runs_and_bits
from harness.trust.signing import fingerprint
from harness.trust.statements import Agreement, Party


def of_agreement(holdout: Holdout, agreement: Agreement) -> str:
    """Empty for an agreement that risks no more than the default or the one before it."""
    account = holdout.accounts.get(name_key(agreement.organisation))
    parts = (
        _of_raise(holdout, account, agreement),
        _of_grant(holdout, agreement),
        _of_key(holdout, account, agreement),
    )
    return "\n".join(filter(None, parts))


def leak_text(bits: int) -> str:
    return f"{counted(bits, 'bit')}, or {counted(-(-bits // 8), 'byte')}"


def _of_raise(holdout: Holdout, account: Account | None, agreement: Agreement) -> str:
    manifest, bits, spent = holdout.manifest, agreement.budget_bits, account.spent if account else 0
    before = account.agreement.predicate.budget_bits if account else default_bits(manifest)
    if bits <= before:
        return ""
    return (
        f"This raises the budget of {agreement.organisation} on {manifest.name} from "
        f"{'' if account else 'the default of '}{before} bits to {bits}, which leaves it "
        f"{runs_and_bits(max(0, bits - spent), run_bits(manifest))} to use. "
        f"A verifier can write what it reads into its results, so up to {leak_text(bits)}, of the holdout "
        f"could leak to {agreement.organisation} in all. Each bit can answer one yes-or-no question about the "
        f"{manifest.fixtures} fixtures, and what has leaked can't be taken back."
    )


def _of_grant(holdout: Holdout, agreement: Agreement) -> str:
    if not (grant := agreement.self_run):
        return ""
    name, each = holdout.manifest.name, run_bits(holdout.manifest)
    granted = max(0, agreement.budget_bits - grant.carried_bits)
    text = (
        f"This gives {_party(grant.pilot)} a copy of {name}, which it can read and you can't recall. "
        f"Its {runs_and_bits(granted, each)} will count as spent at once."
    )
    if holdout.granted:
        return text
    text += f" Results from before now keep their rank, but no later run of yours on {name} will be ranked."
    others = (account for key, account in holdout.accounts.items() if key != name_key(agreement.organisation))
    if waiting := [runs for account in others if (runs := reserved_by(holdout, account) // each)]:
        text += (
            f" That includes the {counted(sum(waiting), 'standard run')} still promised to "
            f"{counted(len(waiting), 'other organisation')}."
        )
    return text


def _of_key(holdout: Holdout, account: Account | None, agreement: Agreement) -> str:
    team, earlier = agreement.team, account.agreement.predicate.team if account else None
    if not team or (earlier and earlier.signing_key == team.signing_key):
        return ""
    holders = {party.signing_key: f"the custodian {party.name}" for party in holdout.manifest.holders}
    for other in (each.agreement.predicate for each in holdout.accounts.values()):
        if other.team:
            holders[other.team.signing_key] = other.organisation
    sentences = []
    if holder := holders.get(team.signing_key):
        sentences.append(
            f"This card's key belongs to {holder}, who could then sign submissions as {agreement.organisation}."
        )
    if earlier:
        sentences.append(
            f"This replaces the key of {_party(earlier)} with that of {_party(team)}. "
            "Submissions signed with the old key will no longer run."
        )
    return " ".join(sentences)


def of_revocation(holdout: Holdout, account: Account) -> str:
    agreement = account.agreement.predicate
    text = f"This ends the agreement with {agreement.organisation} for {agreement.holdout}, in the public ledger. "
    if agreement.self_run:
        return text + (
            "Its copy of the holdout can't be recalled, and its budget stays spent. "
            "Results that it has not yet handed in will be refused, for good."
        )
    if reserved := reserved_by(holdout, account):
        text += f"It frees the {runs_and_bits(reserved, run_bits(holdout.manifest))} that it had left. "
    if agreement.team:
        text += "Submissions that have not run never will. "
    return text + "Its results keep their place, and are marked as revoked."


def _party(party: Party) -> str:
    return f"{party.name} ({fingerprint(party.signing_key)})"
