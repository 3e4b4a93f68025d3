"""Commands that make and replace a workspace's keys."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.confirm import YesOption, confirm
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import JsonOption
from harness.cli.output import emit


def init(
    *,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", description="The owner's name, which auditors see.")
    ] = "Custodian",
    no_passphrase: Annotated[
        bool, typer.Option("--no-passphrase", description="Leave the keys unencrypted.")
    ] = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Make a workspace's keys and ledger."""
    from harness.report import custody

    ws = workspace.open(confirm_passphrase=True)
    identity = harness.init(name, locked=not no_passphrase, workspace=ws)
    emit(as_json, identity, lambda: f"Made keys for {identity.name}.\n{custody.identity_text(identity)}")


def rotate(
    *,
    to: Annotated[
        Path | None,
        typer.Option(
            "--to", metavar="CARD", description="Hand the workspace to the successor with this card."
        ),
    ] = None,
    yes: YesOption = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Replace the keys, or hand over to a successor. Earlier attestations still verify."""
    from harness.report import custody

    identity = harness.rotate(to=to, confirm=partial(confirm, yes=yes), workspace=workspace.open())
    if to:
        text = (
            f"Handed the workspace to {identity.name} ({identity.fingerprint}).\n"
            f"Give them the whole folder: {identity.private_keys} is in no earlier backup, and they need it.\n"
            "Their first command there with --keys, or HARNESS_KEYS, naming their own keys folder takes it up."
        )
    else:
        text = f"{custody.rotated_text(identity)}\nMake a backup now: no earlier one has these keys."
    emit(as_json, identity, text)
