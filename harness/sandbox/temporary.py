"""Images that an evaluation loaded or pulled, and must take away again.

Each is marked by an empty, labelled volume. The mark outlives a killed harness, so that its watchdog or the
next evaluation removes the image. An image that the engine had before is never marked.
"""

import os
from collections.abc import Collection
from contextlib import suppress

from docker.errors import APIError, NotFound

from harness.sandbox import cleanup
from harness.sandbox.engine import Engine

IMAGE = "holdout-harness.temporary-image"
_LOADER = "holdout-harness.loaded-by"
_REMOVAL_TIMEOUT_S = 3600


def mark(engine: Engine, image_id: str) -> None:
    engine.create_volume(_volume(image_id), labels={IMAGE: image_id, _LOADER: cleanup.owner(os.getpid())})


def keep(engine: Engine, image_id: str) -> None:
    cleanup.remove_volume(engine, _volume(image_id))


def is_marked(engine: Engine, image_id: str) -> bool:
    with suppress(NotFound):
        return bool(engine.inspect_volume(_volume(image_id)))
    return False


def remove(engine: Engine, image_id: str) -> bool:
    """Remove an image if it is marked, and say whether it went. One that is in use stays marked."""
    if not is_marked(engine, image_id):
        return False
    with suppress(NotFound):
        # Someone who has given it a tag meanwhile wants it kept.
        if any("@" not in name for name in engine.inspect_image(image_id).get("RepoTags") or ()):
            keep(engine, image_id)
            return False
        # docker-py's remove_image gives up after a minute.
        url = f"{engine.base_url}/v{engine.api_version}/images/{image_id}"
        response = engine.delete(url, params={"noprune": "1"}, timeout=_REMOVAL_TIMEOUT_S)
        if response.status_code == 409:
            return False
        if response.status_code not in (200, 404):
            raise APIError(response.reason, response, response.text)
    keep(engine, image_id)
    return True


def remove_abandoned(engine: Engine, *, sparing: Collection[str]) -> None:
    """Remove the marked images whose harness has ended. Only in a turn, when their traces have been cleared."""
    for volume in cleanup.volumes(engine, IMAGE):
        image_id, loader = volume["Labels"][IMAGE], volume["Labels"].get(_LOADER, "")
        if image_id not in sparing and cleanup._is_dead(loader):
            remove(engine, image_id)


def _volume(image_id: str) -> str:
    return f"holdout-harness-temporary-{image_id.removeprefix('sha256:')}"
