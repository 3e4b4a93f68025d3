"""Reading and writing files without losing any: bounded reads, whole writes, no silent overwrite."""

import errno
import fcntl
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from harness.errors import BadInput, NotReady

StrPath = str | os.PathLike[str]

MIB = 1 << 20
_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG)


@contextmanager
def reading(path: StrPath) -> Iterator[BufferedReader]:
    """Open a file that the user named."""
    try:
        stream = open(path, "rb")  # noqa: SIM115 - only the opening is this function's to explain
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    with stream:
        yield stream


def read(path: StrPath, limit: int = 16 * MIB) -> bytes:
    """A whole file, refused if it is larger than `limit` bytes."""
    with reading(path) as stream:
        size = os.fstat(stream.fileno()).st_size
        if size <= limit:
            # A pipe has no size, so the read is bounded too.
            data = stream.read(size or limit + 1)
            if len(data) <= limit:
                return data
    raise BadInput(f"{path} is larger than {limit / MIB:g} MiB.", "Check that it is the right file.")


def holds(path: StrPath, data: bytes) -> bool:
    return Path(path).is_file() and read(path) == data


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Explain a failure to write `path`."""
    try:
        yield
    except FileExistsError:
        raise _taken(path) from None
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror}."
        if error.errno in _MACHINE_FAULTS:
            raise NotReady(cause, "Free some disk space and try again.") from None
        raise BadInput(cause, "Choose a path in a folder that exists and is writable.") from None


def check_writable(path: StrPath, *, replacing: bytes | None = None) -> None:
    """Fail now, before any work, if `create` or `save` would fail later."""
    target = Path(path)
    with writing(path):
        if os.path.lexists(target) and not _is_ours(target, replacing):
            raise _taken(path)
        with _staged(target, b"\n", 0o600, durable=False):
            pass


def create(path: StrPath, data: bytes, *, mode: int = 0o666) -> None:
    """Write a new file durably. An existing file is never touched."""
    target = Path(path)
    with writing(path):
        if _link_unnamed(target, data, mode):
            return
        with _staged(target, data, mode) as staged:
            # Claiming the name, unlike a hard link, also works on the FAT drives that cross an air gap.
            target.touch(mode, exist_ok=False)
            _move(staged, target)


def replace(path: StrPath, data: bytes, *, mode: int = 0o666) -> None:
    """Swap in a file's new content durably: a reader sees all of the old or all of the new."""
    target = Path(path)
    with writing(path), _staged(target, data, mode) as staged:
        _move(staged, target)


def save(path: StrPath, data: bytes, *, replacing: bytes) -> None:
    """Write a report. It may replace an earlier one, known by `replacing` in its first kilobyte."""
    check_writable(path, replacing=replacing)
    replace(path, data)


def remove(path: StrPath) -> None:
    """Delete a file durably, if it is there."""
    target = Path(path)
    if os.path.lexists(target):
        with writing(path):
            target.unlink(missing_ok=True)
            _sync_folder(target.parent)


def make_folder(path: StrPath) -> Path:
    with writing(path):
        Path(path).mkdir(parents=True, exist_ok=True)
    return Path(path)


def make_private_folder(path: StrPath) -> Path:
    """A folder that no other user can enter. One that is open to everyone, as 0.1.0 made them, is closed.

    A folder that was opened to a group alone, for a co-custodian, is left as it is.
    """
    folder = Path(path)
    make_folder(folder.parent)
    with writing(path):
        folder.mkdir(0o700, exist_ok=True)
    # Only its owner can change it, and a FAT drive has no modes.
    with suppress(OSError):
        if folder.stat().st_mode & 0o007:
            folder.chmod(0o700)
    return folder


@contextmanager
def locked(folder: Path, waiting_for: str) -> Iterator[None]:
    """Hold a folder's lock, which ends with the process if not before."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logging.getLogger(__name__).warning("Waiting for %s to end.", waiting_for)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def make_empty_folder(path: StrPath) -> Path:
    """A folder for new output: created if missing, refused if it holds anything."""
    folder = make_folder(path)
    if any(folder.iterdir()):
        raise BadInput(f"{path} is not empty.", "Name a new folder.")
    return folder


def _taken(path: StrPath) -> BadInput:
    return BadInput(f"{path} already exists and will not be overwritten.", "Choose another path.")


def _is_ours(target: Path, marker: bytes | None) -> bool:
    if marker is None or not target.is_file():
        return False
    with target.open("rb") as stream:
        head = stream.read(1024)
    return not head or marker in head


def _link_unnamed(target: Path, data: bytes, mode: int) -> bool:
    """Write a file that has no name until it is whole, so that a kill leaves no hidden copy of a holdout.

    False where the system or the drive has no such files.
    """
    if sys.platform != "linux" or not os.path.isdir("/proc/self/fd"):
        return False
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        try:
            descriptor = os.open(".", os.O_TMPFILE | os.O_WRONLY, mode, dir_fd=folder)
        except OSError:
            return False
        with open(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(descriptor)
            # With a folder's descriptor Python calls linkat, which alone can follow this link to the file.
            os.link(f"/proc/self/fd/{descriptor}", target.name or ".", dst_dir_fd=folder)
        os.fsync(folder)
    finally:
        os.close(folder)
    return True


@contextmanager
def _staged(target: Path, data: bytes, mode: int, *, durable: bool = True) -> Iterator[Path]:
    staged = target.parent / f".{os.urandom(8).hex()}.part"
    descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            if durable:
                os.fsync(descriptor)
        yield staged
    finally:
        staged.unlink(missing_ok=True)


def _move(staged: Path, target: Path) -> None:
    staged.replace(target)
    _sync_folder(target.parent)


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def state_home() -> Path:
    """Where this user's programs keep their state. Raises RuntimeError if the user has no home folder."""
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    # The XDG specification says to ignore a relative path.
    return home if home.is_absolute() else Path.home() / ".local" / "state"
