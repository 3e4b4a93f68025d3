"""Clearing what a removed container left in the host's caches.

Containers of one image share its files, under gVisor too. Which pages are in memory, which missing names the
kernel remembers, and which files were read can each spell out a fixture to a later container.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.files import MIB
from harness.sandbox import counters, host
from harness.sandbox.contents import unstarted
from harness.sandbox.engine import Engine, engine_errors
from harness.sandbox.images import Image

_CGROUP_ROOT = Path("/sys/fs/cgroup")
# For each cgroup driver, the parent as Docker names it and as the kernel does. Each is inside Docker's default.
_PARENTS = {
    "cgroupfs": ("/docker/holdout-harness-{}", "docker/holdout-harness-{}"),
    "systemd": ("system-holdout_harness_{}.slice", "system.slice/system-holdout_harness_{}.slice"),
}
_INIT_FOLDERS = (
    "/usr/local/libexec/docker",
    "/usr/libexec/docker",
    "/usr/local/lib/docker",
    "/usr/lib/docker",
)
# The kernel spares what was used lately on its first passes.
_RECLAIM_PASSES = 4


def grouped(engine: Engine) -> dict[str, Any]:
    """Settings that put a container under a cgroup which outlives it, and which `clear` can then empty."""
    parent = _parent(engine)
    return {"HostConfig": {"CgroupParent": parent[0]}} if parent else {}


def clear(engine: Engine, image: Image) -> None:
    """Put the caches in a state that doesn't depend on what the image's containers did.

    Call it once they are all removed, and before another may start. It reads the whole image, and the time
    that it takes depends on what they did. Only root on the engine's host can clear everything.
    """
    with engine_errors("clear what the containers left in the host's caches"):
        if parent := _parent(engine):
            _reclaim(parent[1])
        info, here = host.info_of(engine), host.runs_here(engine)
        if not (here and _reset_layers(engine.inspect_image(image.id).get("GraphDriver") or {})):
            _load_through_engine(engine, image)
        if here:
            for path in _shared_files(engine, info):
                with suppress(OSError):
                    _reset_pages(path)


def _parent(engine: Engine) -> tuple[str, str] | None:
    if os.geteuid() != 0 or not host.runs_here(engine):
        return None
    with engine_errors("describe itself"):
        info = host.info_of(engine)
    rootless = "name=rootless" in (info.get("SecurityOptions") or ())
    if rootless or not (names := _PARENTS.get(info.get("CgroupDriver", ""))):
        return None
    # One for each engine: emptying a cgroup in which another engine's containers still run would hardly end.
    engine_id = hashlib.sha256(info["DockerRootDir"].encode()).hexdigest()[:12]
    return names[0].format(engine_id), names[1].format(engine_id)


def _reclaim(group: str) -> None:
    """Free the pages and remembered names that were charged to the group's containers."""
    for path, request in (
        (_CGROUP_ROOT / "memory" / group / "memory.force_empty", "0"),  # cgroup v1
        (_CGROUP_ROOT / group / "memory.reclaim", "1024T"),  # cgroup v2, since Linux 5.19
    ):
        for _ in range(_RECLAIM_PASSES if path.exists() else 0):
            with suppress(BlockingIOError):  # Version 2 says so when it has freed less than was asked for.
                path.write_text(request)


def _reset_layers(driver: dict[str, Any]) -> bool:
    """Reset every file in an image's layers. False if the engine names no folders, or they are closed to us."""
    data = driver.get("Data") or {}
    layers = [path for name in ("UpperDir", "LowerDir") for path in data.get(name, "").split(":") if path]
    # The kernel's own overlay never updates a lower layer's access times.
    times = driver.get("Name") == "fuse-overlayfs"
    try:
        for layer in layers:
            _reset_layer(layer, times=times)
    except OSError:
        return False
    return bool(layers)


def _reset_layer(layer: str, *, times: bool) -> None:
    # Paths stay relative, since an image's longest would not fit after the layer's own. No link is followed.
    root = os.open(layer, os.O_RDONLY | os.O_DIRECTORY)
    try:
        waiting = ["."]
        while waiting:
            path = waiting.pop()
            status = os.lstat(path, dir_fd=root)
            if stat.S_ISREG(status.st_mode):
                _reset_pages(path, root)
            elif stat.S_ISDIR(status.st_mode):
                folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=root)
                try:
                    waiting += (f"{path}/{name}".removeprefix("./") for name in os.listdir(folder))
                finally:
                    os.close(folder)
            if times:
                os.utime(path, ns=(status.st_mtime_ns,) * 2, dir_fd=root, follow_symlinks=False)
    finally:
        os.close(root)


def _reset_pages(path: str, root: int | None = None) -> None:
    """Reading all of a file evens out the disk's own cache, and dropping it then evens out the kernel's."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=root)
    try:
        while os.read(descriptor, MIB):
            pass
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(descriptor)


def _load_through_engine(engine: Engine, image: Image) -> None:
    """An export makes the engine read every file, which leaves them all in memory if they fit."""
    with unstarted(engine, image.id, image.volumes) as container:
        for _ in range(2):  # After one pass, the pages that a verifier had also read are still quicker.
            for _chunk in engine.export(container):
                pass


def _shared_files(engine: Engine, info: dict[str, Any]) -> Iterator[str]:
    """The host's files that every container can open: the init program, and the stand-ins for /proc."""
    for folder in (*_INIT_FOLDERS, None):
        if found := shutil.which(info.get("InitBinary") or "docker-init", path=folder):
            yield os.path.realpath(found)
    yield from counters.stand_in_files(engine)
