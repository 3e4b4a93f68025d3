"""The command line. A command parses its options, calls one function of the library and prints the result.

`root` lists the commands, which are in `commands`. `app` is the whole typer application.
"""

import gc
import io
import sys

from harness.cli.output import show_logged_notices
from harness.cli.root import app

__all__ = ["app", "main"]


def main() -> None:
    gc.set_threshold(100_000)  # Importing makes many objects and no garbage, so collect less often.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    show_logged_notices()
    try:
        app(prog_name="harness")
    finally:
        gc.freeze()  # This spares the interpreter a search of every object for cycles when it exits.
