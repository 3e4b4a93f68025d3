"""Options and output that the commands share."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from harness.errors import HarnessError
from harness.text import printable

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
WorkspaceOption = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="DIR", help="Default: HARNESS_WORKSPACE, or the current folder."),
]
PassphraseFileOption = Annotated[
    Path | None,
    typer.Option("--passphrase-file", metavar="FILE", help="Default: HARNESS_PASSPHRASE, or a prompt."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The file's encoding if not Unicode, such as cp1256."),
]
FixturesOption = Annotated[
    Path | None, typer.Option("--fixtures", metavar="FILE", help="Default: the public set.")
]
KeyOption = Annotated[Path, typer.Option("--key", metavar="KEY.pub", help="The custodian's public key.")]
ImageArgument = Annotated[
    str, typer.Argument(metavar="IMAGE", help="A tag, a digest or a `docker save` archive.")
]


def say(text: str) -> None:
    """Print for people. Everything passes through `printable`, so no one's text can drive the terminal."""
    print(printable(text), flush=True)


def tell(text: str) -> None:
    """Like `say`, on stderr: for notices that are no part of the result."""
    print(printable(text), file=sys.stderr, flush=True)


def emit(as_json: bool, result: object, text: str | Callable[[], str]) -> None:
    """Print a command's result, as JSON or for people."""
    if as_json:
        from harness.models import to_builtins

        print(json.dumps(to_builtins(result)), flush=True)
    else:
        say(text if isinstance(text, str) else text())


def fail(error: HarnessError, **fields: object) -> NoReturn:
    tell(f"Error: {error}")
    emit_error(error, **fields)
    sys.exit(error.exit_status)


def emit_error(error: HarnessError, **fields: object) -> None:
    if "--json" in sys.argv:
        print(json.dumps({**fields, "error": error.cause, "next_step": error.next_step}))
