"""The command line. A command parses its options, calls one function of the library and prints the result."""

import io
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from harness.cli.common import WorkspaceOption, fail
from harness.errors import HarnessError, NotReady
from harness.version import VERSION

# Each role's module defines `app`. A command loads its own module alone.
ROLES = {
    "start": ("demo", "doctor"),
    "kit": ("new", "check"),
    "team": ("build", "run", "score", "compare"),
    "pages": ("report",),
    "fixtures": ("fixtures",),
    "generate": ("generate", "kappa"),
    "custodian": ("init", "seal", "reseal", "agree", "revoke", "retire", "rotate", "share", "evidence"),
    "operator": ("accept", "evaluate", "attest", "worker"),
    "ledger": ("ledger",),
    "publish": ("publish", "audit"),
    "auditor": ("verify",),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"harness {VERSION}")
        raise typer.Exit


def _root(
    workspace: WorkspaceOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Evaluate a container on secret data, and sign a result that leaks a bounded number of bits.

    Start with `harness demo`.
    """
    if workspace:
        os.environ["HARNESS_WORKSPACE"] = str(workspace)


def build_app(command: str = "") -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # Its tracebacks can print local variables.
    )
    for role in [role for role, commands in ROLES.items() if command in commands] or ROLES:
        if find_spec(f"harness.cli.{role}"):
            app.add_typer(import_module(f"harness.cli.{role}").app)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app(sys.argv[1] if sys.argv[1:] else "")(prog_name="harness")
    except HarnessError as error:
        fail(error)
    except Exception as error:
        # Only the kind and the place are shown: an exception's message can hold a fixture or a key.
        fail(NotReady.unexpected(error))
