"""An image's layers as folders on the engine's host, for a harness that is root there."""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.sandbox import host
from harness.sandbox.contents import contents_of
from harness.sandbox.engine import Engine
from harness.sandbox.images import Image


def folders_of(engine: Engine, image: Image, starting: Iterable[str] = ()) -> list[str]:
    """Empty if the engine is elsewhere, does not stack folders, or keeps them closed to this user.

    `starting` are containers of the image that may be mounted now. Looking at one spares making another.
    """
    if not image.folders and host.runs_here(engine):
        found = _named(engine, image) or (_mounted(engine, image, starting) if os.geteuid() == 0 else [])
        if all(os.access(folder, os.R_OK | os.X_OK) for folder in found):
            image.folders.extend(found)
    return image.folders


def _named(engine: Engine, image: Image) -> list[str]:
    if host.has_containerd_store(engine):
        return []
    data = (engine.inspect_image(image.id).get("GraphDriver") or {}).get("Data") or {}
    return [path for name in ("UpperDir", "LowerDir") for path in data.get(name, "").split(":") if path]


def _mounted(engine: Engine, image: Image, starting: Iterable[str]) -> list[str]:
    """The containerd store names no folders, but mounts them while a container runs or its files are being sent."""
    mounts = Path(f"/proc/{host.engines_pid(engine)}/mountinfo")
    for container in starting:
        if found := _lower_folders(mounts, container, len(image.layers)):
            return found
    with contents_of(engine, image.id, image.volumes) as contents, contents.mounted():
        return _lower_folders(mounts, contents.container, len(image.layers))


def _lower_folders(mounts: Path, container: str, layers: int) -> list[str]:
    listed = ""
    with suppress(OSError):
        listed = mounts.read_text(errors="replace")
    pattern = rf"/{container} .* - overlay \S+ \S*lowerdir=([^,\s]+),upperdir=([^,\s]+)"
    if not (found := re.search(pattern, listed)):
        return []
    # A long list is given relative to the folder of snapshots. Its first is the container's own, and is gone.
    snapshots = posixpath.dirname(posixpath.dirname(found[2]))
    lower = [posixpath.join(snapshots, folder) for folder in found[1].split(":")]
    return lower[-layers:] if 0 < layers <= len(lower) else []
