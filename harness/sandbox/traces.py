"""Clearing what a removed container left in the host's caches.

Containers of one image share its files, under gVisor too. Which pages are in memory, which missing names the
kernel remembers, and which files were read can each spell out a fixture to a later container.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from harness.children import environment_for_child
from harness.errors import NotReady
from harness.sandbox import counters, host, layers, pages, temporary
from harness.sandbox.contents import unstarted
from harness.sandbox.engine import Engine, engine_errors
from harness.sandbox.images import Image
from harness.sandbox.store import find, image_ids
from harness.text import excerpt

_CGROUP_ROOT = Path("/sys/fs/cgroup")
# For each cgroup driver, the parent as Docker names it and as the kernel does. Each is inside Docker's default.
_PARENTS = {
    "cgroupfs": ("/docker/holdout-harness-{}", "docker/holdout-harness-{}"),
    "systemd": ("system-holdout_harness_{}.slice", "system.slice/system-holdout_harness_{}.slice"),
}
_INIT_FOLDERS = ("/usr/local/libexec", "/usr/libexec", "/usr/local/lib", "/usr/lib")
# The kernel spares what was used lately on its first passes.
_RECLAIM_PASSES = 4
_CLEARING = "clear what the containers left in the host's caches"


def grouped(engine: Engine) -> dict[str, Any]:
    """Settings that put a container under a cgroup which outlives it, and which `clear` can then empty."""
    parent = _parent(engine)
    return {"HostConfig": {"CgroupParent": parent[0]}} if parent else {}


def prepare(engine: Engine, image: Image, starting: Iterable[str] = ()) -> None:
    """Read every file of the image, before its containers see a secret.

    The disk's own cache, which can't be emptied, then holds them all, and so can't show which ones a verifier
    reads. This is the part of clearing that takes longer for a larger image, and so it comes before the charge.
    `starting` is for `layers.folders_of`.
    """
    with engine_errors(_CLEARING):
        paths = [*_readable_shared_files(engine), *layers.folders_of(engine, image, starting)]
    if paths:
        with _host_errors():
            command = [sys.executable, "-I", "-S", pages.__file__, *paths]
            done = subprocess.run(command, capture_output=True, text=True, env=environment_for_child())
            if done.returncode:
                raise OSError(0, excerpt(done.stderr.strip()) or "the reader of its files was killed")


def clear(engine: Engine, image: Image) -> None:
    """Put the caches in a state that doesn't depend on what the image's containers did, or raise NotReady.

    Call it once they are all removed, and before another may start. An image that the evaluation brought is
    removed. The time that all this takes depends a little on what they did, so it belongs before the fixed
    moment. Root on the engine's host reads no file, and is the only one who can clear everything.
    """
    if parent := _parent(engine):
        # First: after the engine has loaded every page, this would drop just those that the verifier had read.
        with _host_errors():
            _reclaim(parent[1])
    with engine_errors(_CLEARING):
        if not image.folders and not find(engine, image.id):
            return  # Another sandbox on this engine has removed the image, after all its containers, and cleared.
        info, folders = host.info_of(engine), layers.folders_of(engine, image)
        # Removing comes before dropping: the pages of a deleted file need not be written out first.
        if not folders and not _remove_with_all_layers(engine, image):
            _load_through_engine(engine, image)
        temporary.remove(engine, image.id)
        shared = _readable_shared_files(engine)
    with _host_errors():
        for layer in filter(os.path.exists, folders):
            # The kernel's own overlay never updates a lower layer's access times.
            _reset_layer(layer, times=info.get("Driver") == "fuse-overlayfs")
        for path in shared:
            pages.drop(path)


@contextmanager
def _host_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NotReady(
            f"The harness could not {_CLEARING}: {error.strerror}.", "Run `harness doctor`."
        ) from None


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


def _reset_layer(layer: str, *, times: bool) -> None:
    for root, path, is_file in pages.walk(layer):
        if is_file:
            pages.drop(path, root)
        if times:
            changed = os.lstat(path, dir_fd=root).st_mtime_ns
            os.utime(path, ns=(changed, changed), dir_fd=root, follow_symlinks=False)


def _remove_with_all_layers(engine: Engine, image: Image) -> bool:
    """Remove a temporary image that shares no layer with another, which leaves nothing to clear."""
    if not temporary.is_marked(engine, image.id):
        return False
    for other in set(image_ids(engine)) - {image.id}:
        # A layer is shared only with all those below it.
        theirs = ((find(engine, other) or {}).get("RootFS") or {}).get("Layers") or ()
        if tuple(theirs[:1]) == image.layers[:1]:
            return False
    return temporary.remove(engine, image.id)


def _load_through_engine(engine: Engine, image: Image) -> None:
    """An export makes the engine read every file, which leaves them all in memory if they fit."""
    with unstarted(engine, image.id, image.volumes) as container:
        for _ in range(2):  # After one pass, the pages that a verifier had also read are still quicker.
            for _chunk in engine.export(container):
                pass


def _readable_shared_files(engine: Engine) -> list[str]:
    """The stand-ins are closed to all but root."""
    found = _shared_files(engine, host.info_of(engine)) if host.runs_here(engine) else ()
    return [path for path in found if os.access(path, os.R_OK)]


def _shared_files(engine: Engine, info: dict[str, Any]) -> Iterator[str]:
    """The host's files that every container can open: the init program, and the stand-ins for /proc."""
    maker, init = ("podman", "catatonit") if host.is_podman(engine) else ("docker", "docker-init")
    for folder in (*(f"{parent}/{maker}" for parent in _INIT_FOLDERS), None):
        if found := shutil.which(info.get("InitBinary") or init, path=folder):
            yield os.path.realpath(found)
    yield from counters.stand_in_files(engine)
