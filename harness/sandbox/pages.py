"""Reading files into the host's page cache, and dropping them from it.

As a program, it reads every file in or at the paths that it is given. It needs only the standard library, so that
it starts quickly, and it is a process of its own so that the harness can open a holdout meanwhile.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from functools import cache

_PIECE = 1 << 30
_WHOLE_FILE = ctypes.c_int64(0)
_WRITE_AND_WAIT = 7  # All three flags of sync_file_range(2).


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


def drop(path: str, root: int | None = None) -> None:
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=root)
    try:
        # A page that is not on disk yet can't be dropped, and a verifier can choose which ones are written.
        # fdatasync would wait for the disk even where there is nothing to write.
        if _libc().sync_file_range(file, _WHOLE_FILE, _WHOLE_FILE, _WRITE_AND_WAIT):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(file)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _read_all(paths: list[str]) -> None:
    # The first pass only asks, so that the disk works on many small files at once.
    for file in _opened(paths):
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_WILLNEED)
    with open(os.devnull, "wb") as nowhere:
        for file in _opened(paths):
            while os.sendfile(nowhere.fileno(), file, None, _PIECE):
                pass


def _opened(paths: list[str]) -> Iterator[int]:
    for given in paths:
        for root, path, is_file in [(None, given, True)] if os.path.isfile(given) else walk(given):
            if is_file:
                file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=root)
                yield file
                os.close(file)


if __name__ == "__main__":
    try:
        _read_all(sys.argv[1:])
    except OSError as error:
        sys.exit(error.strerror)
