"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.common import JsonOption, emit

app = typer.Typer()


@app.command()
def report(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A run record or an attestation.")],
    out: Annotated[Path, typer.Option("--out", metavar="PAGE.html", help="The page to write.")],
    key: Annotated[
        Path | None, typer.Option("--key", metavar="KEY.pub", help="Verify the attestation with this key.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a result as one self-contained web page."""
    page = harness.write_report(file, out=out, key=key)
    emit(as_json, {"page": page}, f"Wrote {page}.")
