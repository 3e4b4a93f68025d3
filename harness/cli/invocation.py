"""What one command line says that holds for all of its commands, wherever on the line it is said."""

from dataclasses import dataclass
from pathlib import Path

import typer


@dataclass
class Invocation:
    """The root command makes one, and typer hands it down as `context.obj`."""

    arguments: tuple[str, ...]
    workspace: Path | None = None
    as_json: bool = False


def inherit_workspace(context: typer.Context, value: Path | None) -> Path | None:
    """The callback of `--workspace`: a command gets the last one on the line."""
    invocation: Invocation = context.obj
    invocation.workspace = value or invocation.workspace
    return invocation.workspace


def inherit_json(context: typer.Context, value: bool) -> bool:
    """The callback of `--json`, which a failure must also obey."""
    invocation: Invocation = context.obj
    invocation.as_json = value or invocation.as_json
    return invocation.as_json
