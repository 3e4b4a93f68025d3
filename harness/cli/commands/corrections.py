"""The command that refills a board after a holdout was corrected."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.confirm import YesOption, confirm
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import HoldoutOption, JsonOption
from harness.cli.output import emit


def rescore(
    *,
    holdout: HoldoutOption,
    reason: Annotated[
        str,
        typer.Option(
            "--reason", metavar="TEXT", description="Why the holdout was corrected. It is published."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", description="A folder for the new attestations and their proofs."
        ),
    ] = None,
    workspace: WorkspaceOptions,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Score stored answers again on a corrected holdout, at no cost to any team."""
    from harness.report.corrections import rescored_text

    done = harness.rescore(
        holdout, reason=reason, out=out, confirm=partial(confirm, yes=yes), workspace=workspace.open()
    )
    emit(as_json, done, lambda: rescored_text(done))
