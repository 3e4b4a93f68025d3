"""An image's files, read without running any of them."""

import posixpath
import re
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any, cast

from docker.errors import APIError

from harness.files import MIB
from harness.profile import USER
from harness.sandbox import cleanup
from harness.sandbox.engine import Engine

MAX_ENTRIES = 100_000
MAX_BYTES = 1024 * MIB
_NOTHING_THERE = re.compile(
    "could not find the file|no such file|not a directory|too many (levels|links)", re.I
)
_UID, _GID = map(int, USER.split(":"))


class Contents:
    def __init__(self, engine: Engine, container: str) -> None:
        self._engine, self.container = engine, container

    def walk(self, path: str) -> Iterator[tarfile.TarInfo]:
        """`path`, then what is under it, by absolute name. The engine sends content too, hence the limits."""
        with self._tar(path) as tar:
            for count, entry in enumerate(tar or ()):
                entry.name = posixpath.join(posixpath.dirname(path), entry.name)
                yield entry
                if count == MAX_ENTRIES or entry.offset + entry.size > MAX_BYTES:
                    return

    def read(self, path: str) -> bytes:
        """The first MiB of a file. Nothing where there is none."""
        with self._tar(path) as tar:
            entry = tar and tar.next()
            content = tar.extractfile(entry) if tar and entry and entry.isfile() else None
            return content.read(MIB) if content else b""

    def barrier(self, path: str) -> tarfile.TarInfo | None:
        """The first folder on the way to `path`, itself included, that the sandbox's user can't enter."""
        for folder in [*reversed(PurePosixPath(path).parents[:-1]), path]:
            entry = next(self.walk(str(folder)), None)
            if entry and not allows(entry, 0o1):
                return entry
        return None

    @contextmanager
    def mounted(self) -> Iterator[None]:
        """The engine has the container's files mounted inside this block, since it is waiting to send more."""
        with self._tar("/"):
            yield

    @contextmanager
    def _tar(self, path: str) -> Iterator[tarfile.TarFile | None]:
        # docker-py's get_archive can't be closed early, and the engine locks the container while it sends.
        with self._engine.get(
            f"{self._engine.base_url}/v{self._engine.api_version}/containers/{self.container}/archive",
            params={"path": path},
            headers={"Accept-Encoding": "identity"},
            stream=True,
            timeout=self._engine.timeout,
        ) as response:
            if not response.ok:
                if not _NOTHING_THERE.search(response.text):
                    raise APIError(response.reason, response, response.text)
                yield None
                return
            with tarfile.open(fileobj=cast(IO[bytes], response.raw), mode="r|", bufsize=1 << 16) as tar:
                yield tar


@contextmanager
def contents_of(engine: Engine, image_id: str, volumes: Iterable[str]) -> Iterator[Contents]:
    with unstarted(engine, image_id, volumes) as container:
        yield Contents(engine, container)


@contextmanager
def unstarted(
    engine: Engine, image_id: str, volumes: Iterable[str], *mounts: dict[str, Any]
) -> Iterator[str]:
    """A container that never runs, through which to read or move files."""
    labels = cleanup.labels()
    # A tmpfs stops the engine from copying a volume's files to disk. It hides nothing until the container starts.
    no_copies = dict.fromkeys(map(absolute, volumes), "")
    settings = {
        "Image": image_id,
        "Labels": labels,
        "NetworkDisabled": True,
        "HostConfig": {"NetworkMode": "none", "Mounts": mounts, "Tmpfs": no_copies},
    }
    watchdog = cleanup.Watchdog(labels[cleanup.RUN])
    try:
        container = engine.create_container_from_config(settings)["Id"]
        try:
            yield container
        finally:
            cleanup.remove(engine, container)
    except BaseException:
        watchdog.take_over()
        raise
    watchdog.stand_down()


def absolute(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def allows(entry: tarfile.TarInfo, wanted: int) -> bool:
    """Whether the sandbox's user has the permission bits `wanted`: 4 to read, 1 to enter."""
    shift = 6 if entry.uid == _UID else 3 if entry.gid == _GID else 0
    return entry.issym() or (entry.mode >> shift) & wanted == wanted
