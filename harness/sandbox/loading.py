"""Sending an archive to an engine."""

import json
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from harness.errors import BadInput, NotReady
from harness.sandbox import send_buffer
from harness.sandbox.engine import Engine
from harness.text import excerpt

PATIENCE_S = 3600
"""docker-py gives up after a minute, and an engine is silent while it unpacks or gathers a large image."""

_PIECES_AHEAD = 16
_LOADED = re.compile(r"Loaded image(?: ID)?: (\S+)")  # Podman leaves out "ID".
_DISK_FULL = re.compile("no space left on device|disk quota exceeded", re.I)


def load(engine: Engine, content: Iterator[bytes], name: str, on_stored: Callable[[str], None]) -> str:
    """The engine's id for the image in `content`. `on_stored` is told the id even if the image is of no use."""
    url = f"{engine.base_url}/v{engine.api_version}/images/load"
    send_buffer.widen(engine, url)
    with closing(_read_ahead(content)) as pieces:
        response = engine.post(url, params={"quiet": "1"}, data=filter(None, pieces), timeout=PATIENCE_S)
    said = " ".join(map(_text_of, response.content.splitlines()))
    if loaded := _LOADED.search(said):
        on_stored(loaded[1])
    # The containerd store reports an image as loaded, and then that it could not unpack it.
    if not loaded or "Error unpacking" in said:
        raise failure(f"load {name}", said, "Save the image again.")
    return loaded[1]


def failure(doing: str, said: str, next_step: str) -> BadInput | NotReady:
    """The error for what an engine said. A full disk is not the image's fault."""
    cause = f"The engine could not {doing}: {excerpt(said.strip(), 300).rstrip('.')}."
    if _DISK_FULL.search(said):
        return NotReady(cause, "Free space on the engine's disk. It needs twice the image's size meanwhile.")
    return BadInput(cause, next_step)


def _read_ahead(pieces: Iterator[bytes]) -> Generator[bytes, None, None]:
    """The same pieces, made in another thread, so that the engine does not wait while the next is hashed."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, pieces, None) for _ in range(_PIECES_AHEAD))
        while (piece := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, pieces, None))
            yield piece


def _text_of(line: bytes) -> str:
    with suppress(ValueError, AttributeError):
        message = json.loads(line)
        return str(message.get("stream") or message.get("error") or message.get("message") or "")
    return line.decode(errors="replace")
