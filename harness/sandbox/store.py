"""Looking into an engine's image store, from which another evaluation may be removing an image.

Docker reads an image in several steps and under no lock, so a removal in between fails the whole request. That is so
of an inspection on either store, and of a listing on the containerd store. Such a request is made again.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from docker.errors import APIError

from harness.sandbox.engine import Engine

T = TypeVar("T")
Details = dict[str, Any]
"""What an engine says of an image."""

_REFERENCE = re.compile(r"(?!.*\.\.)[A-Za-z0-9][\w.:/@\[\]-]*", re.ASCII)
_PAUSES_S = (0.01, 0.05, 0.1, 0.3)


def find(engine: Engine, reference: str) -> Details | None:
    def inspect() -> Details | None:
        try:
            return dict(engine.inspect_image(reference))
        except APIError as error:
            if error.is_client_error():
                return None
            raise

    return _patiently(inspect) if _REFERENCE.fullmatch(reference) else None


def image_ids(engine: Engine, *, intermediate: bool = True) -> list[str]:
    """Newest first. An `intermediate` image is one that a build left as the parent of another."""
    listed = _patiently(lambda: engine.images(all=intermediate))
    return [each["Id"] for each in sorted(listed, key=lambda each: -each["Created"])]


def _patiently(request: Callable[[], T]) -> T:
    for pause in _PAUSES_S:
        with suppress(APIError):
            return request()
        time.sleep(pause)
    return request()
