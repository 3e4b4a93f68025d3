"""The command line. A command parses its options, calls one function of the library and prints the result."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from harness.cli.common import WorkspaceOption, emit_error, fail
from harness.errors import BadInput, HarnessError, NotReady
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

# Written out, so that `--help` need not load every command. A test keeps it complete.
COMMANDS = """\b
To begin:
  demo      Show the whole story, in a throwaway workspace
  doctor    Say whether this machine is fit to run a holdout

\b
For verifier teams:
  new       Write a working verifier to start from
  build     Build an image with no network or registry
  check     Find out whether a verifier would work on a holdout
  run       Score a verifier on a public set
  score     Score a file of answers, with no container
  compare   Test whether two results differ
  report    Write a result as one web page

\b
For people who write fixtures:
  fixtures  Check, import, export, review and split sets
  generate  Make multiple-choice questions from a source text
  kappa     Measure a judge's agreement with people's grades

\b
For custodians and pilots:
  init      Make a workspace's keys and ledger
  seal      Encrypt fixtures as a holdout
  agree     Sign or renew an organisation's agreement
  accept    Take in a self-run agreement, as a pilot
  evaluate  Run an image on a holdout, and sign the result
  attest    Run an image on a public set, and sign the result
  ledger    List spend and runs, or write a lost result out again
  publish   Write the ledger and the leaderboard for anyone to audit
  evidence  Show a key holder exact tables
  reseal    Change a holdout's fixtures or policy
  share     Add or remove a co-custodian
  rotate    Replace the keys
  revoke    End an agreement
  retire    End all runs on a holdout
  worker    Lend this machine's engine to a Dask cluster

\b
For auditors:
  verify    Check an attestation, and say what it proves
  audit     Replay a published ledger, and check its leaderboard
"""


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


def build_app(command: str) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        epilog=COMMANDS,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # Its tracebacks can print local variables.
    )
    if command not in ("--help", "--version"):
        for role in [role for role, commands in ROLES.items() if command in commands] or ROLES:
            app.add_typer(import_module(f"harness.cli.{role}").app)
    return app


def main() -> None:
    gc.set_threshold(100_000)  # Importing makes many objects and no garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app(sys.argv[1] if sys.argv[1:] else "--help")(prog_name="harness")
    except SystemExit as stop:
        if stop.code == BadInput.exit_status:  # typer has said why, on stderr.
            emit_error(BadInput("The options are not valid.", "Read stderr, or add --help."))
        raise
    except HarnessError as error:
        fail(error)
    except Exception as error:
        # Only the kind and the place are shown: an exception's message can hold a fixture or a key.
        fail(NotReady.unexpected(error))
    finally:
        gc.freeze()  # Or the interpreter would search everything for cycles on its way out.
