"""Building an image from a folder, with no network."""

import re
import sys
from pathlib import Path

from docker.errors import APIError

from harness import files
from harness.errors import BadInput
from harness.sandbox.base_image import STAND_INS
from harness.sandbox.engine import Engine, connect, engine_errors, explanation
from harness.sandbox.images import find
from harness.sandbox.turns import take_turn
from harness.text import excerpt, printable

_TAG = re.compile(r"(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?", re.ASCII)
_COLOUR = re.compile(r"\x1b\[\d*m")
_KEPT = 2000


def build(folder: files.StrPath, tag: str, *, base: str | None = None) -> str:
    """Build an image from a folder's Dockerfile, with no network.

    Args:
        folder: The folder that holds the Dockerfile.
        tag: The name to give the image.
        base: Fills the Dockerfile's `ARG BASE`. Where its default is a Python, Node or Go image that the
            engine lacks, one is made from this machine's own.

    Returns:
        The tag.
    """
    if not _TAG.fullmatch(tag):
        raise BadInput(f"{excerpt(tag)!r} can't name an image.", "Use lower case, as in my-verifier:1.0.")
    dockerfile = files.read(Path(folder) / "Dockerfile").decode("utf-8-sig", errors="replace")
    engine = connect()
    with engine, take_turn(engine), engine_errors("build the image"):
        if base and not find(engine, base):
            raise BadInput(f"The engine has no image called {excerpt(base)}.", "Pull or load it first.")
        base = base or _offline_base(engine, dockerfile)
        arguments = {"BASE": base} if base else {}
        try:
            log = list(
                engine.build(
                    str(folder), tag, buildargs=arguments, network_mode="none", forcerm=True, decode=True
                )
            )
        except APIError as error:
            log = [{"error": explanation(error)}]
        except OSError as error:
            # docker-py packs the folder itself, and reports a file that it can't read in this way.
            if not str(error).startswith("Can not read file in context"):
                raise
            raise BadInput(f"{error}.", "Make it readable, or list it in .dockerignore.") from None
    for line in log:
        if "error" in line:
            raise BadInput(
                f"{folder} did not build: {excerpt(line['error'], 400).rstrip('.')}.",
                "The build has no network and may have no shell: fetch what it needs into the folder first, "
                f"or use `docker build`.{_last_step(log)}",
            )
    return tag


def _offline_base(engine: Engine, dockerfile: str) -> str | None:
    default = re.search(rf"^\s*(?i:ARG)\s+BASE=[\"']?(({'|'.join(STAND_INS)}):[\w.-]+)", dockerfile, re.M)
    if default and sys.platform == "linux" and not find(engine, default[1]):
        return STAND_INS[default[2]](engine)
    return None


def _last_step(log: list[dict[str, str]]) -> str:
    """What the failing step printed, such as a compiler's errors."""
    output = _COLOUR.sub("", "".join(line.get("stream", "") for line in log))
    step = re.split(r"^(?=Step \d+/\d+ :)", output, flags=re.M)[-1]
    said = re.sub(r"^( ---> |Removing intermediate container).*\n", "", step, flags=re.M).strip()
    return f"\n{printable(said[-_KEPT:])}" if said else ""
