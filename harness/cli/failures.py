"""How a command fails: a message on stderr, an exit status and, under `--json`, one object on stdout."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, NoReturn

import typer

from harness.cli.invocation import Invocation
from harness.cli.output import tell
from harness.errors import HarnessError, NotReady


@contextmanager
def reporting_failures(invocation: Invocation) -> Iterator[None]:
    """Report whatever goes wrong inside. What is raised again, typer turns into a message and a status."""
    try:
        yield
    except (typer.Exit, BrokenPipeError):
        raise
    except typer.TyperException as error:
        if _asks_for_json(invocation.arguments):
            _print_json(error.format_message(), "Add --help to see the options.")
        raise
    except (typer.Abort, KeyboardInterrupt):
        if invocation.as_json:
            _print_json("The command was interrupted.", "Repeat it when you are ready.")
        raise
    except HarnessError as error:
        fail(error, invocation.as_json)
    except Exception as error:
        # Only the kind and the place are shown, because an exception's message can hold a fixture or a key.
        fail(NotReady.unexpected(error), invocation.as_json)


def fail(error: HarnessError, as_json: bool, **fields: object) -> NoReturn:
    """Report `error` and exit. `fields` are added to the JSON object."""
    tell(f"Error: {error}")
    if as_json:
        _print_json(error.cause, error.next_step, **fields)
    sys.exit(error.exit_status)


def _print_json(cause: str, next_step: str, **fields: object) -> None:
    with suppress(OSError):  # The failure may be that stdout cannot be written.
        print(json.dumps({**fields, "error": cause, "next_step": next_step}), flush=True)


def _asks_for_json(arguments: Sequence[str]) -> bool:
    """Parsing stops at a usage error, maybe before `--json`. So parse again, for that option alone."""
    lenient = typer.Typer(add_completion=False)

    @lenient.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
    def only_json(as_json: Annotated[bool, typer.Option("--json")] = False) -> None: ...

    parsed = typer.main.get_command(lenient).make_context(None, list(arguments), resilient_parsing=True)
    return bool(parsed.params.get("as_json"))
