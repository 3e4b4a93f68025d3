"""The command that checks an attestation."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.failures import fail
from harness.cli.options import (
    JsonOption,
    KeyOption,
)
from harness.cli.output import emit
from harness.errors import CheckFailed


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", description="The attestation to check.")],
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
        Path | None,
        typer.Option(
            "--ledger",
            metavar="DIR",
            description="Audit this published folder, and say whether the result is ranked there.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check an attestation, and say what it proves."""
    from harness.report.attestation import findings, summary, verdict
    from harness.trust.signing import fingerprint

    try:
        done = harness.verify(file, key=key, image=image, ledger=ledger)
    except CheckFailed as error:
        fail(error, as_json, verified=False)
    attestation = done.attestation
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
        "second_runs": attestation.second_runs,
        "submission": _who_asked(attestation),
    }
    emit(
        as_json,
        result,
        lambda: (
            f"{verdict(attestation)}\n\n{summary(attestation)}\n\n{findings(attestation, done.checkpoint, done.image)}"
        ),
    )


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
