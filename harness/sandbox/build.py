"""Building an image from a folder, with no network."""

import re
import sys
from pathlib import Path

from docker.errors import APIError

from harness import files
from harness.errors import BadInput
from harness.sandbox.base_image import python_base
from harness.sandbox.engine import Engine, connect, engine_errors, explanation
from harness.sandbox.images import find
from harness.text import excerpt


def build(folder: files.StrPath, tag: str, *, base: str | None = None) -> str:
    """Build the folder's Dockerfile as `tag`, and return the tag.

    `base` fills the Dockerfile's `ARG BASE`. Where its default is a Python image that the engine
    lacks, one is made from the running Python.
    """
    dockerfile = files.read(Path(folder) / "Dockerfile").decode(errors="replace")
    engine = connect()
    with engine_errors("build the image"):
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
    for line in log:
        if "error" in line:
            raise BadInput(
                f"{folder} did not build: {excerpt(line['error'], 400)}.",
                "The build has no network, so fetch what it needs into the folder first.",
            )
    return tag


def _offline_base(engine: Engine, dockerfile: str) -> str | None:
    default = re.search(r"^ARG\s+BASE=[\"']?(python:[\w.-]+)", dockerfile, re.M)
    if default and sys.platform == "linux" and not find(engine, default[1]):
        return python_base(engine)
    return None
