"""Base images made from this machine's Python, Node or Go, for hosts that reach no registry. None has a shell."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from harness.errors import NotReady
from harness.sandbox.engine import Engine
from harness.sandbox.store import find
from harness.text import excerpt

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


def node_base(engine: Engine) -> str:
    # Asked of node itself, since the program on PATH may be a version manager's script.
    version, node = _ask("node", "-p", "process.versions.node + '\\n' + process.execPath")
    if not find(engine, f"{REPOSITORY}:node{version}"):
        files = shared_libraries([Path(node)]) | {"usr/local/bin/node": Path(node)}
        # Debian's node loads some of its built-in modules from files, whose paths are in its library.
        for library in [path for name, path in files.items() if "libnode" in name]:
            for module in re.findall(rb"/usr/share/nodejs/[\w./-]+\.js", library.read_bytes()):
                if (path := Path(module.decode())).is_file():
                    files[str(path).lstrip("/")] = path
        import_files(engine, f"node{version}", files, links={})
    return f"{REPOSITORY}:node{version}"


def go_base(engine: Engine) -> str:
    """A base in which to compile, without cgo."""
    release, root = _ask("go", "env", "GOVERSION", "GOROOT")
    version = release.split()[0]
    if not find(engine, f"{REPOSITORY}:{version}"):
        files = dict(_go_toolchain(Path(root)))
        files |= shared_libraries(
            path for name, path in files.items() if re.search("go/(bin|pkg/tool)/", name)
        )
        settings = ["GOROOT=/usr/local/go", "GOCACHE=/tmp/go-build", "GOPATH=/tmp/go", "CGO_ENABLED=0"]
        import_files(engine, version, files, {"usr/local/bin/go": "../go/bin/go"}, settings)
    return f"{REPOSITORY}:{version}"


STAND_INS = {"python": python_base, "node": node_base, "golang": go_base}
"""For each official image, how to make one in its place."""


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


def import_files(
    engine: Engine, tag: str, files: dict[str, Path], links: dict[str, str], settings: Iterable[str] = ()
) -> None:
    """Make the image REPOSITORY:`tag` from host files, each keyed by its path in the image."""
    folders = {str(parent) for name in [*files, *links] for parent in PurePosixPath(name).parents} - {"."}
    with tempfile.TemporaryFile() as archive:
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.addfile(_entry("tmp", tarfile.DIRTYPE, 0o1777))
            for folder in sorted(folders):
                tar.addfile(_entry(folder, tarfile.DIRTYPE))
            for name, path in files.items():
                entry, status = _entry(name, tarfile.REGTYPE), path.stat()
                # Python uses a compiled module only if its source's modification time is unchanged.
                entry.size, entry.mtime = status.st_size, int(status.st_mtime)
                with path.open("rb") as content:
                    tar.addfile(entry, content)
            for name, target in links.items():
                entry = _entry(name, tarfile.SYMTYPE)
                entry.linkname = target
                tar.addfile(entry)
        archive.seek(0)
        changes = [f"ENV {each}" for each in ("PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", *settings)]
        said = engine.import_image_from_data(archive, repository=REPOSITORY, tag=tag, changes=changes)
    # A failure comes in the body of a successful response, and a build would then try to pull the tag.
    if not find(engine, f"{REPOSITORY}:{tag}"):
        raise NotReady(
            f"The engine did not take the base image: {excerpt(str(said), 300)}.", "Run `harness doctor`."
        )


def _ask(program: str, *arguments: str) -> list[str]:
    found = shutil.which(program)
    done = found and subprocess.run([found, *arguments], capture_output=True, text=True, check=False, cwd="/")
    if not done or done.returncode:
        raise NotReady(
            f"The engine lacks the Dockerfile's base image, and there is no working `{program}` here to make one from.",
            f"Install {program}, or `docker pull` that base.",
        )
    return done.stdout.splitlines()


def _go_toolchain(root: Path) -> Iterator[tuple[str, Path]]:
    tools = [
        path for name in ("asm", "buildid", "compile", "link") for path in root.glob(f"pkg/tool/*/{name}")
    ]
    paths = [root / "VERSION", root / "bin" / "go", *root.glob("go.env"), *tools]
    # Before Go 1.20, the standard library comes compiled, in pkg/linux_*.
    for top in (root / "src", root / "pkg" / "include", *root.glob("pkg/linux_*")):
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = set(subfolders) - {"cmd", "testdata"}
            paths += (Path(folder, name) for name in names if not name.endswith("_test.go"))
    return ((f"usr/local/go/{path.relative_to(root)}", path) for path in paths if path.is_file())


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
