"""The command line. A command parses its options, calls one function of the library and prints the result.

`root` lists the commands, which are in `commands`.
"""

import gc
import io
import os
import sys

from harness.cli.output import show_logged_notices
from harness.cli.root import application

__all__ = ["application", "main"]


def main() -> None:
    gc.set_threshold(1_000_000)  # Importing makes many objects and no garbage, so collect less often.
    sys.setswitchinterval(0.0005)  # A thread that waits for the engine gets its turn while another computes.
    # A plugin would be shown every fixture, and looking for one reads each installed package's metadata.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    show_logged_notices()
    try:
        application(sys.argv[1:])(prog_name="harness")
    finally:
        gc.freeze()  # This spares the interpreter a search of every object for cycles when it exits.
