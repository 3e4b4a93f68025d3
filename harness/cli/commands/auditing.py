"""The commands that check an attestation, and that witness a ledger."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.auditor_options import EvidenceOption, SiteArgument, WitnessesOption, reporting_refusals
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import JsonOption, KeyOption
from harness.cli.output import emit


@dataclass
class GateOptions:
    """What `verify` can require. Any of them makes it a gate."""

    org: Annotated[
        str | None, typer.Option("--org", metavar="ORG", description="Gate: it must be this organisation's.")
    ] = None
    holdout: Annotated[
        str | None, typer.Option("--holdout", metavar="NAME", description="Gate: it must be on this holdout.")
    ] = None
    operator: Annotated[
        str | None,
        typer.Option(
            "--operator",
            metavar="WHO",
            description="Gate: who ran it: custodian (the default), pilot, a key's fingerprint or a custodian's name.",
        ),
    ] = None
    require_ranked: Annotated[
        bool, typer.Option("--require-ranked", description="Gate: it must be ranked.")
    ] = False
    require_confirmed: Annotated[
        bool,
        typer.Option(
            "--require-confirmed", description="Gate: a second operator must have found that it stands."
        ),
    ] = False
    max_false_pass: Annotated[
        str | None,
        typer.Option(
            "--max-false-pass",
            metavar="P",
            description="Gate: the highest rate of false passes, such as 5%, at the band's worse edge.",
        ),
    ] = None
    max_false_reject: Annotated[
        str | None,
        typer.Option("--max-false-reject", metavar="P", description="Gate: likewise, of false rejects."),
    ] = None
    max_age: Annotated[
        int | None,
        typer.Option("--max-age", metavar="DAYS", description="Gate: it was run at most so many days ago."),
    ] = None
    allow_sample: Annotated[
        bool, typer.Option("--allow-sample", description="Gate: admit a result on a sample holdout.")
    ] = False
    allow_public: Annotated[
        bool, typer.Option("--allow-public", description="Gate: admit a result on a public set.")
    ] = False


def verify(
    *,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", description="The attestation to check, or evidence of a fork.")
    ],
    key: KeyOption,
    image: Annotated[
        str | None,
        typer.Option(
            "--image",
            metavar="IMAGE",
            description="Check that the attestation is about this image, a tag or an archive.",
        ),
    ] = None,
    ledger: Annotated[
        str | None,
        typer.Option(
            "--ledger",
            metavar="DIR|URL",
            description="Audit this published ledger, and say what has become of the result. A gate needs it current.",
        ),
    ] = None,
    witnesses: WitnessesOption = None,
    gate: GateOptions,
    evidence: EvidenceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check an attestation, and say what it proves."""
    from harness import files
    from harness.report.auditing import fork_text
    from harness.trust.forks import is_evidence
    from harness.trust.signing import fingerprint

    # Whoever asks for more than genuineness expects a result, and evidence of a fork must not pass for one.
    plain = (image, ledger, gate) == (None, None, GateOptions()) and not witnesses
    with reporting_refusals(as_json, evidence):
        if plain and os.path.isfile(file) and is_evidence(files.read(file)):  # A pipe can be read only once.
            fork = harness.verify_fork(file, key=key)
            return emit(as_json, {"verified": True, "fork": fork}, fork_text(fork))
        done = harness.verify(
            file, key=key, image=image, ledger=ledger, witnesses=witnesses or (), **asdict(gate)
        )
    attestation = done.content
    result = {
        "verified": True,
        "statement": attestation.statement,
        "checkpoint": done.checkpoint,
        "image": done.image,
        "signer": {
            "key": fingerprint(attestation.signer),
            "role": attestation.role,
            "on_trust": attestation.on_trust,
        },
        "fate": attestation.fate,
        "submission": _who_asked(attestation) if isinstance(attestation, harness.Verified) else None,
        "second_runs": attestation.second_runs if isinstance(attestation, harness.Verified) else (),
        "witnesses": done.witnessed,
        "existed_by": done.existed_by,
        "ledger_witnesses": done.ledger_witnessed,
        "gate": {"passed": True, "requirements": done.gate} if done.gate else None,
    }
    emit(as_json, result, lambda: _verified_text(done))


def witness(
    *,
    site: SiteArgument,
    key: KeyOption,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", description="Where to write the cosigned checkpoint.")
    ],
    evidence: EvidenceOption = None,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Cosign someone else's published ledger, if it only grew."""
    from harness.report.auditing import time_text

    with reporting_refusals(as_json, evidence):
        done = harness.witness(site, key=key, out=out, workspace=workspace.open())
    result = {
        "cosignature": done.cosignature,
        "checkpoint": done.checkpoint,
        "since": done.since,
        "time": done.sighting.time,
        "key": done.sighting.key,
        "key_file": done.key_file,
    }
    lines = [
        f"Cosigned {done.checkpoint.size} entries of {done.checkpoint.origin} at {time_text(done.sighting.time)}.",
        f"The ledger only grew from the {done.since.size} that this workspace cosigned before."
        if done.since
        else "This workspace had never seen that ledger, and will now cosign only what continues it.",
        f"Send {out} to the custodian, for `harness publish --cosignature`.",
        f"Readers name this witness with --witness and a copy of {done.key_file}, or with the key itself:",
        done.sighting.key,
    ]
    emit(as_json, result, "\n".join(lines))


def _verified_text(done: "harness.Verification") -> str:
    from harness.report.attestation import findings, summary, verdict
    from harness.report.auditing import gate_text, witnessed_text

    found = done.content
    if isinstance(found, harness.Verified):
        parts = [verdict(found), summary(found), findings(found, done.checkpoint, done.image)]
    else:
        from harness.report.signed_comparison import verified_text

        parts = [verified_text(found, done.checkpoint)]
    return "\n\n".join(filter(None, [*parts, witnessed_text(done), gate_text(done)]))


def _who_asked(attestation: "harness.Verified") -> dict[str, object] | None:
    from harness.trust.signing import fingerprint

    if not (signed := attestation.submission):
        return None
    return {
        "id": signed.bundle.id,
        "key": fingerprint(signed.signer),
        "product": signed.subject.name,
        **signed.predicate.model_dump(exclude={"lineage", "nonce"}),
    }
