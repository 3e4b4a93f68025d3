"""The first commands that anyone runs."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import JsonOption
from harness.cli.output import emit, say, tell
from harness.errors import NotReady
from harness.text import excerpt


def demo(
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", description="A new folder for the demo's files. Default: a temporary one."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Seal, evaluate and verify, in a throwaway workspace."""
    emit(as_json, harness.demo(out, narrate=tell if as_json else say), "")


def doctor(*, workspace: WorkspaceOptions, as_json: JsonOption = False) -> None:
    """Say whether this machine and workspace are fit to run a holdout."""
    diagnosis = harness.doctor(workspace=workspace.open(prompt=False))
    # Not `columns`, which would cut the advice short.
    width = max(len(check.name) for check in diagnosis.checks)
    table = "\n".join(
        f"  {check.status:4}  {check.name:{width}}  {excerpt(check.detail, 1000)}"
        for check in diagnosis.checks
    )
    emit(
        as_json,
        diagnosis,
        f"{table}\n\nThis machine is {'' if diagnosis.ready else 'not '}ready for a holdout.",
    )
    if not diagnosis.ready:
        raise typer.Exit(NotReady.exit_status)
