"""Asking before a step that can't be undone."""

import sys
from typing import Annotated

import typer

from harness.cli.output import tell
from harness.errors import Refused

YesOption = Annotated[
    bool, typer.Option("--yes", description="Don't ask before a step that can't be undone.")
]


def on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(what_will_happen: str, *, yes: bool) -> None:
    """Say what is about to be done and, on a terminal, ask first. A script goes ahead."""
    tell(what_will_happen)
    try:
        confirmed = yes or not on_a_terminal() or typer.confirm("Go ahead?", default=False, err=True)
    except typer.Abort:  # Ctrl-C or Ctrl-D, which a guarded function would report as an unexpected fault.
        raise KeyboardInterrupt from None
    if not confirmed:
        raise Refused("Nothing was changed, because you did not confirm.")
