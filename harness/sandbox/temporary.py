"""Images that an evaluation loaded or pulled, and must take away again.

Each is marked by an empty, labelled volume. The mark outlives a killed harness, so that its watchdog or the
next evaluation removes the image. An image that the engine had before is never marked.
"""

import os
from collections.abc import Callable, Collection
from contextlib import suppress

from docker.errors import APIError, NotFound

from harness.errors import NotReady
from harness.sandbox import cleanup
from harness.sandbox.engine import Engine, engine_errors
from harness.sandbox.loading import PATIENCE_S
from harness.sandbox.store import Details, find

IMAGE = "holdout-harness.temporary-image"
_LOADER = "holdout-harness.loaded-by"


def mark(engine: Engine, image_id: str) -> None:
    engine.create_volume(_volume(image_id), labels={IMAGE: image_id, _LOADER: cleanup.owner(os.getpid())})


def keep(engine: Engine, image_id: str) -> None:
    cleanup.remove_volume(engine, _volume(image_id))


def is_marked(engine: Engine, image_id: str) -> bool:
    with suppress(NotFound):
        return bool(engine.inspect_volume(_volume(image_id)))
    return False


def has_tag(details: Details) -> bool:
    """The containerd store lists a reference by digest among the tags."""
    return any("@" not in name for name in details.get("RepoTags") or ())


def remove(engine: Engine, image_id: str) -> bool:
    """Remove an image if it is marked, and say whether it went. One that is in use stays marked."""
    if not is_marked(engine, image_id):
        return False
    if details := find(engine, image_id):
        # Someone who has given it a tag meanwhile wants it kept.
        if has_tag(details):
            keep(engine, image_id)
            return False
        url = f"{engine.base_url}/v{engine.api_version}/images/{image_id}"
        response = engine.delete(url, params={"noprune": "1"}, timeout=PATIENCE_S)
        if response.status_code == 409:
            return False
        if response.status_code not in (200, 404):
            raise APIError(response.reason, response, response.text)
    keep(engine, image_id)
    return True


def remove_own(engine: Engine, *, sparing: Collection[str] = ()) -> None:
    """Remove the images that this process has marked."""
    _remove_marked(engine, cleanup.owner(os.getpid()).__eq__, sparing)


def remove_abandoned(engine: Engine, *, sparing: Collection[str] = ()) -> None:
    """Remove the marked images whose harness has ended. Call it in a holdout's turn: their traces are gone then."""
    _remove_marked(engine, cleanup._is_dead, sparing)


def _remove_marked(engine: Engine, by: Callable[[str], bool], sparing: Collection[str]) -> None:
    # If the engine fails, the marks stay, and a later evaluation tries again.
    with suppress(NotReady), engine_errors("remove an image"):
        for labels in (volume["Labels"] for volume in cleanup.volumes(engine, IMAGE)):
            if labels[IMAGE] not in sparing and by(labels.get(_LOADER, "")):
                remove(engine, labels[IMAGE])


def _volume(image_id: str) -> str:
    return f"holdout-harness-temporary-{image_id.removeprefix('sha256:')}"
