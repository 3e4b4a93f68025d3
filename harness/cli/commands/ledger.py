"""The `ledger` commands."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.confirm import YesOption, confirm
from harness.cli.declare import command
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import JsonOption, WorkspaceOption
from harness.cli.output import emit

group = typer.Typer()

EntryArgument = Annotated[
    int, typer.Argument(metavar="ENTRY", description="The run's entry number, as `harness ledger` lists it.")
]


@group.callback(invoke_without_command=True)
def show(context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """List the budgets and the runs, or manage one run."""
    if context.invoked_subcommand:
        return
    from harness.report.ledger import listing_text

    listing = harness.list_ledger(workspace=workspace)
    emit(as_json, listing, lambda: listing_text(listing))


@group.command()
@command
def export(
    entry: EntryArgument,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", description="Where to write the attestation.")
    ],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run's attestation, or a signed comparison, out again with its proof."""
    harness.export_attestation(entry, out=out, workspace=workspace)
    emit(as_json, {"attestation": out}, f"Wrote {out}.")


@group.command()
@command
def void(
    *,
    entry: EntryArgument,
    yes: YesOption = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Close an interrupted run, so that it cannot be resumed."""
    harness.void_run(entry, confirm=partial(confirm, yes=yes), workspace=workspace.open())
    emit(as_json, {"void": entry}, f"The run at entry {entry} is closed as void.")


@group.command()
@command
def withdraw(
    *,
    entry: EntryArgument,
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", description="Why. It is published.")],
    yes: YesOption = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Mark a result as a mistake. Nothing is hidden or refunded."""
    harness.withdraw_result(
        entry, reason=reason, confirm=partial(confirm, yes=yes), workspace=workspace.open()
    )
    emit(
        as_json,
        {"withdrawn": entry},
        f"The result at entry {entry} is withdrawn. Publish again, so that the site shows it.",
    )


@group.command("import")
@command
def import_(
    *,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", description="A pilot's attestation, or a second operator's confirmation."
        ),
    ],
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Record a result or a comparison that a pilot sent, or a second operator's confirmation."""
    attestation = harness.import_attestation(file, workspace=workspace.open())
    if isinstance(attestation, harness.VerifiedComparison):
        pilot = attestation.comparison.results[0].organisation
        emit(as_json, {"statement": attestation.statement}, f"Entered the comparison by {pilot}.")
        return
    text = f"Entered the result of {attestation.result.organisation} for {attestation.image.name}."
    if attestation.confirmation:
        from harness.report.second_runs import sentences

        text = "\n".join(["Entered the confirmation.", *sentences(attestation.second_runs)])
    emit(as_json, {"statement": attestation.statement, "confirmation": attestation.confirmation}, text)
