"""Commands that make and replace a workspace's keys."""

from typing import Annotated

import typer

import harness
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
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Replace the keys. Earlier attestations still verify."""
    from harness.report import custody

    identity = harness.rotate(workspace=workspace.open())
    emit(as_json, identity, lambda: custody.rotated_text(identity))
