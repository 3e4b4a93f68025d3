"""Commands that guard a workspace against loss."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.confirm import YesOption, confirm
from harness.cli.option_lists import WorkspaceOptions, first_line
from harness.cli.options import JsonOption
from harness.cli.output import emit
from harness.errors import CheckFailed


def backup(
    *,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", description="A new file for the backup.")],
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Write the whole workspace to one encrypted file."""
    # Unlocked keys can't show that a passphrase was mistyped, so it is asked for twice.
    ws = workspace.open(confirm_passphrase=not workspace.open().locked_keys.exists())
    done = harness.backup(out, workspace=ws)
    lines = [f"Backed up the keys, the holdouts and a ledger of {done.entries} entries in {done.file}."]
    if done.complete:
        lines.append("The passphrase alone restores it. Keep the two apart, and off this machine.")
    else:
        lines += ["It is NOT complete, so keep your earlier backups, and run `harness doctor`.", *done.faults]
    emit(as_json, done, "\n".join(lines))
    if not done.complete:
        raise typer.Exit(CheckFailed.exit_status)


def restore(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", description="A backup. Without one, this workspace is caught up."),
    ] = None,
    *,
    site: Annotated[
        Path | None,
        typer.Option("--site", metavar="DIR", description="The latest published folder, to catch up from."),
    ] = None,
    accept_loss: Annotated[
        bool,
        typer.Option(
            "--accept-loss",
            description="Go on without entries that are lost for good. This forks the ledger.",
        ),
    ] = False,
    yes: YesOption = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Restore a backup, and catch up from what was published."""
    done = harness.restore(
        file,
        site=site,
        accept_loss=accept_loss,
        confirm=partial(confirm, yes=yes),
        workspace=workspace.open(),
    )
    source = f", {done.caught_up} of them from {site}" if site else ""
    lines = [f"The ledger has {done.entries} entries{source}.", *(f"- {loss}" for loss in done.losses)]
    if not done.ready:
        lines.append("The workspace is NOT ready until that is put right.")
    elif site:
        lines.append("The workspace is ready, unless something was signed elsewhere after that publication.")
    elif file:
        lines.append(
            "If anything was signed after this backup, run `harness restore --site DIR` before you sign."
        )
    emit(as_json, done, "\n".join(lines))


def passphrase(
    *,
    new_passphrase_file: Annotated[
        Path | None,
        typer.Option(
            "--new-passphrase-file",
            metavar="FILE",
            description="A file whose first line is the new passphrase. Default: HARNESS_NEW_PASSPHRASE, or a prompt.",
        ),
    ] = None,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Change the keys' passphrase, or give them one."""
    given = (
        first_line(new_passphrase_file) if new_passphrase_file else os.environ.get("HARNESS_NEW_PASSPHRASE")
    )
    path = harness.change_passphrase(given or _ask_for_new_passphrase, workspace=workspace.open())
    text = (
        f"{path} is locked with the new passphrase.\n"
        "Earlier backups still open with the old one. If that has leaked, run `harness rotate` too."
    )
    emit(as_json, {"private_keys": path}, text)


def _ask_for_new_passphrase() -> str:
    if not sys.stdin.isatty():
        return ""
    return str(typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))
