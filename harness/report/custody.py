"""Keys, holdouts and agreements in plain words. The command line loads this, so it imports little."""

from typing import TYPE_CHECKING

from harness.text import counted

if TYPE_CHECKING:
    from harness.custody.agreements import Agreed
    from harness.custody.identity import Identity
    from harness.custody.sealing import Sealed
    from harness.trust.statements import Party


def identity_text(identity: "Identity") -> str:
    return (
        f"  Public key    {identity.public_key} ({identity.fingerprint}): give the whole file to auditors\n"
        f"  Card          {identity.card}: send it to a custodian, to be a team, a pilot or a co-custodian\n"
        f"  Private keys  {identity.private_keys}: back it up, with the ledger"
    )


def rotated_text(identity: "Identity") -> str:
    return (
        f"Rotated the keys of {identity.name}.\n{identity_text(identity)}\n"
        "Hand out the new public key file, and publish again. Under the old file, the former key can still sign."
    )


def party_text(party: "Party") -> str:
    from harness.trust.signing import fingerprint

    return f"{party.name} ({fingerprint(party.signing_key)})"


def tries_text(tries: int) -> str:
    return f"{tries} {'try' if tries == 1 else 'tries'} with --if-better"


def sealed_text(sealed: "Sealed") -> str:
    from harness.report.attestation import provenance_text
    from harness.report.terminal import columns
    from harness.trust.budgets import runs_and_bits, tries_for
    from harness.trust.caveats import SAMPLE
    from harness.trust.policy import deadline_of, profile_for, try_prices

    manifest, standard = sealed.manifest, sealed.bits["standard"]
    prices, tries = try_prices(manifest), tries_for(manifest, sealed.organisation_bits, has_best=False)
    rows = [
        ("Labels", provenance_text(manifest.provenance)),
        ("A run costs", ", ".join(f"{bits} bits at {level}" for level, bits in sealed.bits.items())),
        ("Holdout's budget", f"{runs_and_bits(sealed.bits_left, standard)} left"),
        ("Each organisation", f"{runs_and_bits(sealed.organisation_bits, standard)} by default"),
    ]
    if tries > sealed.organisation_bits // standard:
        costs = f"{prices.not_better} bits if not better, {prices.otherwise} if better"
        rows.append(("Or instead", f"up to {tries_text(tries)}: {costs}"))
    rows += [
        ("Sandbox", profile_for(manifest.policy, isolate=False, runtime=None, gpus=None).describe()),
        ("Deadline", f"{deadline_of(manifest.policy):g} s for a whole run"),
    ]
    if manifest.twins:
        rows.append(("Twins allowed", str(manifest.twins)))
    lines = [
        f"Sealed {manifest.fixtures} {manifest.task} fixtures in {sealed.folder}, as edition {manifest.edition}.",
        columns(rows),
        SAMPLE if manifest.sample else "",
    ]
    return "\n".join(filter(None, lines))


def agreed_text(agreed: "Agreed") -> str:
    agreement, used = agreed.agreement, agreed.runs_used
    lines = [
        f"{agreement.organisation} may be evaluated on {agreement.holdout} through {agreement.expires} (UTC): "
        f"{counted(agreed.runs_left, 'standard run')} left{f' after {used} used' if used else ''} "
        f"({agreed.bits_left} of {agreement.budget_bits} bits)."
    ]
    if agreed.tries_left > agreed.runs_left:
        lines.append(f"The same bits pay for up to {tries_text(agreed.tries_left)}.")
    if products := agreement.products:
        lines.append(f"Each of its products has its own entry, from that one budget: {', '.join(products)}.")
        lines += _products_beyond_budget(agreed, len(products))
    if agreement.self_run:
        lines.append(f"It runs on the machine of {party_text(agreement.self_run.pilot)}.")
    if agreement.team:
        lines.append(f"Only submissions signed by {party_text(agreement.team)} will run.")
    if agreement.terms:
        lines.append(f"The SHA-256 of its terms is {agreement.terms}.")
    return "\n".join(lines)


def _products_beyond_budget(agreed: "Agreed", products: int) -> list[str]:
    if agreed.runs_used:
        return []
    if agreed.runs_left < products:
        return [f"That is less than a run for each. For one each, repeat this with --runs {products}."]
    if agreed.agreement.self_run and agreed.comparison_bits:
        return [
            f"A signed comparison of them all takes {agreed.comparison_bits} of those bits, beside their runs."
        ]
    return []
