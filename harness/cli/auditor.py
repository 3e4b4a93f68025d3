"""The `verify` command."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.common import JsonOption, KeyOption, emit, fail
from harness.errors import CheckFailed

app = typer.Typer()


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An attestation.")],
    key: KeyOption,
    image: Annotated[
        str | None, typer.Option("--image", metavar="IMAGE", help="Match this tag or archive with it.")
    ] = None,
    ledger: Annotated[
        Path | None,
        typer.Option("--ledger", metavar="DIR", help="Audit this published folder, and say if it is ranked."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check an attestation, and say what it proves."""
    from harness.report.attestation import findings, summary, verdict
    from harness.trust.signing import fingerprint

    try:
        done = harness.verify(file, key=key, image=image, ledger=ledger)
    except CheckFailed as error:
        fail(error, verified=False)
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
    }
    emit(
        as_json,
        result,
        lambda: (
            f"{verdict(attestation)}\n\n{summary(attestation)}\n\n{findings(attestation, done.checkpoint, done.image)}"
        ),
    )
