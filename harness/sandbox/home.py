"""Which HOME an image gets. Libraries keep models under it, and the sandbox's user has none of its own."""

import tarfile
from collections.abc import Iterator
from typing import Any

from harness.sandbox.contents import Contents, absolute, contents_of
from harness.sandbox.engine import Engine

SCRATCH = "/tmp"
# Where, under a home, libraries put what they download and `pip install --user` puts packages.
_STORES = (".cache", ".local/lib", "nltk_data", "stanza_resources", ".camel_tools", ".keras", ".ollama")
# What building leaves in a cache folder or in /tmp, and nothing loads.
_LEFTOVERS = frozenset(
    {
        *("pip", "uv", "pypoetry", "virtualenv", "conda", "go-build", "yarn", "pnpm", "node-gyp", "rosetta"),
        *("fontconfig", "matplotlib", "node-compile-cache", "v8-compile-cache-0", "hsperfdata_root"),
    }
)


def choose_home(engine: Engine, details: dict[str, Any]) -> str:
    """The home of the image's own user, if it holds a cache within reach. Otherwise scratch space."""
    config = details["Config"]
    if any(entry.startswith("HOME=") for entry in config.get("Env") or ()):
        return SCRATCH  # The image sets its own HOME, so this value is not used.
    with contents_of(engine, details["Id"], config.get("Volumes") or ()) as contents:
        home = home_of(contents, (config.get("User") or "root").partition(":")[0])
        return home if not contents.barrier(home) and any(stores(contents, home)) else SCRATCH


def home_of(contents: Contents, user: str) -> str:
    """The HOME that Docker gave `user`, a name or a uid, while the image was built."""
    for line in contents.read("/etc/passwd").decode(errors="replace").splitlines():
        fields = line.split(":")
        if len(fields) >= 6 and user in (fields[0], fields[2]) and fields[5].isprintable():
            return absolute(fields[5])
    return "/root" if user in ("root", "0") else "/"


def stores(contents: Contents, home: str) -> Iterator[str]:
    """The folders under `home` that hold something to load."""
    for name in _STORES:
        folder = absolute(f"{home}/{name}")
        if any(entry.isfile() for entry in baked(contents, folder)):
            yield folder


def baked(contents: Contents, folder: str) -> Iterator[tarfile.TarInfo]:
    """A folder and what is in it, less the leftovers of building."""
    for entry in contents.walk(folder):
        if entry.name[len(folder) :].lstrip("/").partition("/")[0] not in _LEFTOVERS:
            yield entry
