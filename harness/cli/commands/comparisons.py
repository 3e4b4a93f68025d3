"""Commands that compare results, or show them as a page."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.commands.scoring import ShowOption
from harness.cli.option_lists import ReadingOptions, WorkspaceOptions
from harness.cli.options import FixturesOption, JsonOption, OptionalKeyOption, TaskOption
from harness.cli.output import emit
from harness.errors import BadInput


def compare(
    *,
    results: Annotated[
        list[Path],
        typer.Argument(
            metavar="A B",
            description="Run records or predictions, or else attestations and signed comparisons of them.",
        ),
    ],
    sign: Annotated[
        bool,
        typer.Option(
            "--sign",
            description="Test holdout results on their stored answers, and sign the findings. It costs a few bits.",
        ),
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", description="Where to write the signed comparison."),
    ] = None,
    key: OptionalKeyOption = None,
    fixtures: FixturesOption = None,
    task: TaskOption = None,
    show: ShowOption = 20,
    reading: ReadingOptions,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Test which of two or more results are clearly better."""
    from harness.report import comparison_text

    if sign != (out is not None):
        raise BadInput(
            "--sign and --out go together.",
            "Add --out FILE." if sign else "Add --sign, or write a page with `harness report`.",
        )
    if out is None:
        compared = harness.compare(
            results,
            key=key,
            fixtures=fixtures,
            task=task,
            encoding=reading.encoding,
            columns=reading.columns(),
        )
        emit(as_json, getattr(compared, "summary", compared), lambda: comparison_text.summary(compared, show))
        return
    if fixtures or task or reading.encoding or reading.columns():
        raise BadInput("--fixtures, --task, --encoding and --column don't go with --sign.", "Leave them out.")
    if key:
        for result in results:
            harness.verify(result, key=key)
    signed = harness.sign_comparison(results, out=out, workspace=workspace.open())
    emit(as_json, comparison_text.signed_json(signed, results), lambda: comparison_text.signed_text(signed))


def report(
    results: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            description="A run record or an attestation. With several, and any signed comparisons, the page is for "
            "choosing among them.",
        ),
    ],
    out: Annotated[Path, typer.Option("--out", metavar="PAGE.html", description="The page to write.")],
    key: OptionalKeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one result or several as a self-contained web page."""
    page = harness.write_report(results, out=out, key=key)
    emit(as_json, {"page": page}, f"Wrote {page}.")
