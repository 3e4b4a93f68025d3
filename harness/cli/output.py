"""Printing. Text for people passes through `printable`, so that no one's text can control the terminal."""

import json
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from harness.report.fitting import fitted, width_of
from harness.text import printable

_ERASE_LINE = "\r\x1b[K"


def emit(as_json: bool, result: object, text: str | Callable[[], str]) -> None:
    """Print a command's result, as JSON or for people. Pass a function for text that is costly to make."""
    if as_json:
        from harness.models import to_builtins

        print(json.dumps(to_builtins(result)), flush=True)
    else:
        say(text if isinstance(text, str) else text())


def say(text: str) -> None:
    """Print on stdout."""
    print(_shown(text, sys.stdout), flush=True)


def tell(text: str) -> None:
    """Print on stderr, for what is no part of the result."""
    print(_shown(text, sys.stderr), file=sys.stderr, flush=True)


def notify(text: str) -> None:
    """Print on stderr while work goes on. On a terminal, the progress bar moves down to the next line."""
    print(
        (_ERASE_LINE if sys.stderr.isatty() else "") + _shown(text, sys.stderr), file=sys.stderr, flush=True
    )


def _shown(text: str, stream: TextIO) -> str:
    return fitted(printable(text), width_of(stream))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A closed terminal must not stop the work.
            notify(record.getMessage())  # A record's traceback is left out, since it could hold a fixture.


def show_logged_notices() -> None:
    """Print what the library logs, such as that it is waiting for another run."""
    logger = logging.getLogger("harness")
    logger.handlers = [_Notices()]
    logger.propagate = False
