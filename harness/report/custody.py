"""Keys, holdouts and agreements in plain words. The command line loads this, so it imports little."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.custody.agreements import Agreed
    from harness.custody.identity import Identity
    from harness.custody.sealing import Sealed
    from harness.trust.statements import Party


def identity_text(identity: "Identity") -> str:
    return (
        f"  Public key    {identity.public_key} ({identity.fingerprint}): give the whole file to auditors\n"
        f"  Card          {identity.card}: send it to a custodian, to be a pilot or a co-custodian\n"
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


def sealed_text(sealed: "Sealed") -> str:
    from harness.report.attestation import provenance_text
    from harness.report.terminal import columns
    from harness.trust.caveats import SAMPLE
    from harness.trust.policy import deadline_of, profile_for

    manifest, standard = sealed.manifest, sealed.bits["standard"]
    rows = [
        ("Labels", provenance_text(manifest.provenance)),
        ("A run costs", ", ".join(f"{bits} bits at {level}" for level, bits in sealed.bits.items())),
        ("Holdout's budget", f"{sealed.bits_left} bits left ({_runs(sealed.bits_left // standard)})"),
        (
            "Each organisation",
            f"{sealed.organisation_bits} bits by default ({_runs(sealed.organisation_bits // standard)})",
        ),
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
    agreement = agreed.agreement
    pilot = (
        f"\nIt runs on the machine of {party_text(agreement.self_run.pilot)}." if agreement.self_run else ""
    )
    return (
        f"{agreement.organisation} may be evaluated on {agreement.holdout} until {agreement.expires}: "
        f"{agreed.bits_left} of {agreement.budget_bits} bits left ({_runs(agreed.runs_left)}).{pilot}"
    )


def _runs(number: int) -> str:
    return f"{number} standard run{'s' * (number != 1)}"
