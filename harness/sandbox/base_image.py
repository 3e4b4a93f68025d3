"""A base image made from the running Python, for hosts that reach no registry. It has no shell."""

import platform
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from harness.sandbox.engine import Engine
from harness.sandbox.images import find

REPOSITORY = "holdout-harness-base"
_UNNEEDED = {
    "site-packages",
    "dist-packages",
    "test",
    "idlelib",
    "tkinter",
    "turtledemo",
    "ensurepip",
    "lib2to3",
}
# Binary wheels may count on these, whether or not Python itself does.
_FOR_WHEELS = (
    "libstdc++.so.6",
    "libgcc_s.so.1",
    "libpthread.so.0",
    "libdl.so.2",
    "librt.so.1",
    "libutil.so.1",
)


def python_base(engine: Engine) -> str:
    """The tag of the base, which is made on first use."""
    version = f"python{platform.python_version()}"
    if not find(engine, f"{REPOSITORY}:{version}"):
        python = Path(sys.executable).resolve()
        files = dict(_standard_library())
        files |= shared_libraries([python, *(path for path in files.values() if path.suffix == ".so")])
        files["usr/local/bin/python3"] = python
        import_files(engine, version, files, links={"usr/local/bin/python": "python3"})
    return f"{REPOSITORY}:{version}"


def shared_libraries(programs: Iterable[Path]) -> dict[str, Path]:
    """What the programs link to, placed where the loader looks without being told."""
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    linked = {name: Path(path) for name, path in re.findall(r"^\s+([^/\s]+) => (/.*) \(0x", listing, re.M)}
    loaders = re.findall(r"^\s+(/\S+) (?:=> .* )?\(0x", listing, re.M)
    home = linked["libc.so.6"].parent if "libc.so.6" in linked else Path("/lib")
    linked = {name: home / name for name in _FOR_WHEELS if (home / name).exists()} | linked
    placed = {str(home / name): path for name, path in linked.items()} | {
        path: Path(path) for path in loaders
    }
    return {name.lstrip("/"): path for name, path in placed.items()}


def import_files(engine: Engine, tag: str, files: dict[str, Path], links: dict[str, str]) -> None:
    """Make the image REPOSITORY:`tag` from host files, each keyed by its path in the image."""
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    with tempfile.TemporaryFile() as archive:
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.addfile(_entry("tmp", tarfile.DIRTYPE, 0o1777))
            for folder in sorted(folders):
                tar.addfile(_entry(folder, tarfile.DIRTYPE))
            for name, path in files.items():
                entry, status = _entry(name, tarfile.REGTYPE), path.stat()
                # Compiled modules count only while their source keeps its time.
                entry.size, entry.mtime = status.st_size, int(status.st_mtime)
                with path.open("rb") as content:
                    tar.addfile(entry, content)
            for name, target in links.items():
                entry = _entry(name, tarfile.SYMTYPE)
                entry.linkname = target
                tar.addfile(entry)
        archive.seek(0)
        changes = ["ENV PATH=/usr/local/bin:/usr/bin:/bin", "ENV LANG=C.UTF-8"]
        engine.import_image_from_data(archive, repository=REPOSITORY, tag=tag, changes=changes)


def _entry(name: str, kind: bytes, mode: int = 0o755) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode = kind, mode
    return entry


def _standard_library() -> Iterator[tuple[str, Path]]:
    root = Path(sysconfig.get_path("stdlib"))
    for top in root.iterdir():
        if top.name in _UNNEEDED or top.name.startswith("config-"):
            continue
        for path in top.rglob("*") if top.is_dir() else [top]:
            if (
                path.is_file()
                and ".opt-" not in path.name
                and not path.name.startswith(("_tkinter", "_test"))
            ):
                yield f"usr/local/{sys.platlibdir}/{root.name}/{path.relative_to(root)}", path
