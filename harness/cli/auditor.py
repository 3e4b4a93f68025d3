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
    as_json: JsonOption = False,
) -> None:
    """Check an attestation, and say what it proves."""
    from harness.report.attestation import findings, summary

    try:
        done = harness.verify(file, key=key, image=image)
    except CheckFailed as error:
        fail(error, verified=False)
    attestation = done.attestation
    result = {
        "verified": True,
        "statement": attestation.statement,
        "checkpoint": done.checkpoint,
        "image": done.image,
    }
    emit(
        as_json,
        result,
        lambda: (
            f"Verified.\n\n{summary(attestation)}\n\n{findings(attestation, done.checkpoint, done.image)}"
        ),
    )
