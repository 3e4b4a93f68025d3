"""An image's layers as folders on the engine's host, for a harness that is root there."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.sandbox import host
from harness.sandbox.contents import contents_of
from harness.sandbox.engine import Engine
from harness.sandbox.images import Image


def folders_of(engine: Engine, image: Image) -> list[str]:
    """Empty if the engine is elsewhere, does not stack folders, or keeps them closed to this user."""
    if not image.folders and host.runs_here(engine):
        data = (engine.inspect_image(image.id).get("GraphDriver") or {}).get("Data") or {}
        named = [path for name in ("UpperDir", "LowerDir") for path in data.get(name, "").split(":") if path]
        found = named or (_mounted(engine, image) if os.geteuid() == 0 else [])
        if all(os.access(folder, os.R_OK | os.X_OK) for folder in found):
            image.folders.extend(found)
    return image.folders


def walk(layer: str) -> Iterator[tuple[int, str, bool]]:
    """Each entry of a layer: a descriptor of the layer, the path within it, and whether it is a regular file.

    Paths stay relative, since an image's longest would not fit after the layer's own. No link is followed.
    A folder comes after its own listing, so that the caller can reset its access time.
    """
    root = os.open(layer, os.O_RDONLY | os.O_DIRECTORY)
    try:
        waiting = [""]
        while waiting:
            above = waiting.pop()
            folder = os.open(above or ".", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=root)
            try:
                for entry in list(os.scandir(folder)):
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{above}{entry.name}/")
                    else:
                        yield root, above + entry.name, entry.is_file(follow_symlinks=False)
            finally:
                os.close(folder)
            yield root, above or ".", False
    finally:
        os.close(root)


def _mounted(engine: Engine, image: Image) -> list[str]:
    """The containerd store names no folders, but mounts them for as long as it is sending a container's files."""
    with contents_of(engine, image.id, image.volumes) as contents, contents.mounted():
        mounts = ""
        with suppress(OSError):
            mounts = Path(f"/proc/{host.engines_pid(engine)}/mountinfo").read_text(errors="replace")
    pattern = rf"/{contents.container} .* - overlay \S+ \S*lowerdir=([^,\s]+),upperdir=([^,\s]+)"
    if not (found := re.search(pattern, mounts)):
        return []
    # A long list is given relative to the folder of snapshots. Its first is the container's own, and is gone.
    snapshots = posixpath.dirname(posixpath.dirname(found[2]))
    lower = [posixpath.join(snapshots, folder) for folder in found[1].split(":")]
    return lower[-len(image.layers) :] if 0 < len(image.layers) <= len(lower) else []
