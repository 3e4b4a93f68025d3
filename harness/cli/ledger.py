"""The `ledger` commands."""

import os
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.common import JsonOption, PassphraseFileOption, WorkspaceOption, emit
from harness.cli.options import open_workspace

app = typer.Typer()
ledger = typer.Typer()
app.add_typer(ledger, name="ledger")

EntryArgument = Annotated[
    int, typer.Argument(metavar="ENTRY", help="The run's entry, from `harness ledger`.")
]


@ledger.callback(invoke_without_command=True)
def show(context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """List spend and runs, or write a lost attestation out again."""
    if context.invoked_subcommand:
        if workspace:
            os.environ["HARNESS_WORKSPACE"] = str(workspace)
        return
    from harness.report.ledger import listing_text

    listing = harness.list_ledger(workspace=workspace)
    emit(as_json, listing, lambda: listing_text(listing))


@ledger.command()
def export(
    entry: EntryArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Where to write it.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run's attestation and proof out again."""
    harness.export_attestation(entry, out=out, workspace=workspace)
    emit(as_json, {"attestation": out}, f"Wrote {out}.")


@ledger.command()
def void(
    entry: EntryArgument,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Close an interrupted run for good."""
    harness.void_run(entry, workspace=open_workspace(workspace, passphrase_file))
    emit(as_json, {"void": entry}, f"The run at entry {entry} is closed as void.")


@ledger.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A pilot's attestation.")],
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Enter a result that a pilot handed in."""
    attestation = harness.import_attestation(file, workspace=open_workspace(workspace, passphrase_file))
    emit(
        as_json,
        {"statement": attestation.statement},
        f"Entered the result of {attestation.result.organisation}.",
    )
