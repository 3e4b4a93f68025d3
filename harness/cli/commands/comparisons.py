"""Commands that compare results, or show them as a page."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.commands.scoring import ShowOption
from harness.cli.option_lists import ReadingOptions
from harness.cli.options import (
    FixturesOption,
    JsonOption,
    OptionalKeyOption,
    TaskOption,
)
from harness.cli.output import emit


def compare(
    *,
    a: Annotated[
        Path, typer.Argument(metavar="A", description="A run record, predictions or an attestation.")
    ],
    b: Annotated[Path, typer.Argument(metavar="B", description="Another result on the same fixtures.")],
    key: OptionalKeyOption = None,
    fixtures: FixturesOption = None,
    task: TaskOption = None,
    show: ShowOption = 20,
    reading: ReadingOptions,
    as_json: JsonOption = False,
) -> None:
    """Test whether two results differ, and list what changed."""
    from harness.report.comparison_text import summary

    compared = harness.compare(
        a, b, key=key, fixtures=fixtures, task=task, encoding=reading.encoding, columns=reading.columns()
    )
    emit(as_json, compared, lambda: summary(compared, show))


def report(
    file: Annotated[Path, typer.Argument(metavar="FILE", description="A run record or an attestation.")],
    out: Annotated[Path, typer.Option("--out", metavar="PAGE.html", description="The page to write.")],
    key: OptionalKeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a result as one self-contained web page."""
    page = harness.write_report(file, out=out, key=key)
    emit(as_json, {"page": page}, f"Wrote {page}.")
