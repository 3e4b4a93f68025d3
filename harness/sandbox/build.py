"""Building an image from a folder, with no network."""

import logging
import re
import sys
from pathlib import Path

from docker.utils import version_lt

from harness import files
from harness.errors import BadInput, NotReady
from harness.sandbox import builders, host
from harness.sandbox.base_image import STAND_INS
from harness.sandbox.dockerfile import Dockerfile
from harness.sandbox.engine import Engine, connect, engine_errors
from harness.sandbox.store import find
from harness.sandbox.turns import take_turn
from harness.text import excerpt, printable

_TAG = re.compile(r"(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?", re.ASCII)
_HEREDOCS_API = "1.42"  # Docker 23
_KEPT = 2000
_log = logging.getLogger(__name__)


class Built(str):
    """The tag of an image that was built. It is a string, and also says how the image was made."""

    bases: list[str]
    """The images that the Dockerfile's stages started from, in order."""
    builder: str
    """What built it: "BuildKit", "Buildah" on Podman, or "classic"."""


def build(folder: files.StrPath, tag: str, *, base: str | None = None) -> Built:
    """Build an image from a folder's Dockerfile. Its steps have no network.

    Args:
        folder: The folder that holds the Dockerfile.
        tag: The name to give the image.
        base: Fills the Dockerfile's `ARG BASE`. Where its default is a Python, Node or Go image that the
            engine lacks, one is made from this machine's own, whose version may differ. A warning says so.

    Returns:
        The tag, which also names the bases that were used.
    """
    if not _TAG.fullmatch(tag):
        raise BadInput(f"{excerpt(tag)!r} can't name an image.", "Use lower case, as in my-verifier:1.0.")
    source = files.read(Path(folder) / "Dockerfile")
    dockerfile = Dockerfile(source.decode("utf-8-sig", errors="replace"))
    engine, built = connect(), Built(tag)
    with engine, take_turn(engine), engine_errors("build the image"):
        order = builders.Order(Path(folder), source, tag, _arguments(engine, dockerfile, base))
        built.bases = dockerfile.bases(order.arguments)
        built.builder, failure = _run_builder(engine, dockerfile, order)
    if failure:
        raise _explained(folder, failure, built)
    if base and base not in built.bases:
        _log.warning(f"{excerpt(base)} was not used: the Dockerfile needs `ARG BASE`, and then `FROM $BASE`.")
    return built


def _arguments(engine: Engine, dockerfile: Dockerfile, base: str | None) -> dict[str, str]:
    if base and not find(engine, base):
        raise BadInput(f"The engine has no image called {excerpt(base)}.", "Pull or load it first.")
    base = base or _stand_in(engine, dockerfile.arguments({}).get("BASE", ""))
    return {"BASE": base} if base else {}


def _stand_in(engine: Engine, wanted: str) -> str | None:
    official, _, version = wanted.partition(":")
    if official not in STAND_INS or not version or sys.platform != "linux" or find(engine, wanted):
        return None
    made = STAND_INS[official](engine)
    _log.warning(
        f"The engine lacks {excerpt(wanted)}, so the base is {made}: this machine's own version, with no shell. "
        f"To build on the real one, run `docker pull {excerpt(wanted)}` first."
    )
    return made


def _run_builder(
    engine: Engine, dockerfile: Dockerfile, order: builders.Order
) -> tuple[str, builders.Failure | None]:
    if host.is_podman(engine):
        return "Buildah", builders.with_api(engine, order, buildkit=False)
    syntax, reads_heredocs = dockerfile.standard_syntax, not version_lt(engine.api_version, _HEREDOCS_API)
    if syntax and not find(engine, syntax) and (reads_heredocs or not dockerfile.has_heredoc):
        # The engine has that parser built in, and would go to a registry for it all the same.
        order = order._replace(dockerfile=b"#\n" + order.dockerfile.partition(b"\n")[2])
    elif dockerfile.has_heredoc and not reads_heredocs and not syntax:
        raise NotReady(
            f"{order.folder / 'Dockerfile'} has a heredoc (<<), which Docker reads from version 23 on.",
            "Upgrade Docker, or put that text in a file of its own.",
        )
    if builders.has_buildx():
        return "BuildKit", builders.with_buildx(order)
    # Without buildx, BuildKit can't ask for the credentials to fetch a base, which the classic builder can.
    buildkit = dockerfile.needs_buildkit
    return "BuildKit" if buildkit else "classic", builders.with_api(engine, order, buildkit=buildkit)


def _explained(folder: files.StrPath, failure: builders.Failure, built: Built) -> BadInput | NotReady:
    cause = f"{folder} did not build on {excerpt(', '.join(built.bases), 200)}: "
    cause += f"{excerpt(failure.cause, 400).rstrip('.')}."
    if "no space left" in failure.cause.lower():
        return NotReady(
            cause, "Free some space on the engine's disk; `docker system df` shows what it holds."
        )
    if "no active session" in failure.cause:
        return NotReady(cause, "Fetch its bases with `docker pull` first, or install Docker's buildx.")
    output = failure.output.strip()
    return BadInput(
        cause,
        "The build has no network and may have no shell: fetch what it needs into the folder first, "
        "or use `docker build`." + (f"\n{printable(output[-_KEPT:])}" if output else ""),
    )
