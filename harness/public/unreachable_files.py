"""Files that an image holds but that its verifier can't reach in the sandbox, for `run` and `check`."""

import posixpath
import re
import tarfile
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from harness.errors import CheckFailed, HarnessError
from harness.files import StrPath
from harness.runner.symptoms import KEPT
from harness.sandbox import home
from harness.sandbox.contents import Contents, absolute, allows, contents_of
from harness.sandbox.engine import Engine, connect, engine_errors
from harness.sandbox.images import Image, resolve
from harness.text import excerpt

_CACHE_SETTINGS = (
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "TRANSFORMERS_CACHE",
    "SENTENCE_TRANSFORMERS_HOME",
    "TORCH_HOME",
    "NLTK_DATA",
)
_MOVE_IT = (
    "Put `ENV HOME=/opt/home` before the step that downloads it, and `chmod -R a+rX /opt/home` after; "
    "or delete it, if nothing loads it."
)
_OPEN_IT = "Use `COPY --chown=65534:65534`, or `chmod -R a+rX` after the step that makes it, outside /root."
_COMPLAINT = re.compile(
    r"^.*(?:error|exception|no such file|denied|not found|can.?t|cannot|fail).*", re.I | re.M
)
_PATH = re.compile(r"(?<![\w:/.])(?:/[\w.@+-]+){2,}")
_MISSES_A_FILE = re.compile(
    r"no such file|not.?found(?<!modulenotfound)|ENOENT|exist|denied|cache|offline|download|connect"
    r"|resol|network|not known|no such host|EAI_AGAIN",
    re.I,
)


class Problem(NamedTuple):
    cause: str
    fix: str


def file_problems(engine: Engine, image: Image) -> dict[str, Problem | None]:
    """What is wrong with the image's files, under the name of each check that `harness check` lists."""
    with engine_errors("read the image's files"), contents_of(engine, image.id, image.volumes) as contents:
        return {"masked-files": _masked(contents, image), "caches": _caches(contents, image)}


def name_missed_file(failure: CheckFailed, image: StrPath | None) -> None:
    """If a file out of reach explains why an image did not start, raise a failure that says so."""
    if image is None:
        return
    problem = None
    with suppress(HarnessError):  # On a cluster, this machine may have neither the image nor an engine.
        problem = missed_file(str(image), failure.cause)
    if problem:
        raise CheckFailed(f"{failure.cause} {problem.cause}", problem.fix) from None


def missed_file(reference: str, log: str) -> Problem | None:
    """Why a verifier that failed with this log may have missed a file that its image holds.

    A library seldom says so itself: it reports that the file does not exist, or tries to download it.
    """
    with connect() as engine:
        image = resolve(engine, reference, emulated=True)
        if problem := _unreadable_path_in(log, engine, image):
            return problem
        if _MISSES_A_FILE.search(log[-KEPT:]):
            return next(filter(None, file_problems(engine, image).values()), None)
    return None


def _unreadable_path_in(log: str, engine: Engine, image: Image) -> Problem | None:
    paths = dict.fromkeys(reversed(_PATH.findall("\n".join(_COMPLAINT.findall(log[-KEPT:])))))
    with engine_errors("read the image's files"), contents_of(engine, image.id, image.volumes) as contents:
        for path in islice(paths, 5):
            if closed := _unreadable(contents, absolute(path.rstrip("."))):
                cause = (
                    f"The sandbox's uid 65534 has no permission to read {excerpt(path)}: {_owner(closed)}."
                )
                return Problem(cause, _OPEN_IT)
    return None


def _owner(entry: tarfile.TarInfo) -> str:
    return f"{excerpt(entry.name)} belongs to uid {entry.uid} and has mode {entry.mode & 0o777:o}"


def _masked(contents: Contents, image: Image) -> Problem | None:
    causes = []
    for folder in sorted({home.SCRATCH, *map(absolute, image.volumes)}):
        names = (entry.name for entry in home.baked(contents, folder) if entry.size or entry.issym())
        if hidden := [excerpt(name) for name in islice(names, 3)]:
            causes.append(f"Empty scratch space covers {excerpt(folder)}, and hides {', '.join(hidden)}.")
    if causes:
        fix = "Move what is needed to a folder such as /opt that is not a VOLUME, and delete the rest."
        return Problem(" ".join(causes), fix)
    return None


def _caches(contents: Contents, image: Image) -> Problem | None:
    environment = image.environment
    in_force = absolute(environment.get("HOME", image.home))
    named = [absolute(environment[name]) for name in _CACHE_SETTINGS if environment.get(name, "")[:1] == "/"]
    # A build usually runs as root, whichever user it ends with.
    homes = {"/root", home.home_of(contents, image.user.partition(":")[0] or "root"), in_force} - {
        home.SCRATCH
    }
    stores = {store: folder for folder in sorted(homes) for store in home.stores(contents, folder)}
    for store in [*named, *stores]:
        if closed := _unreadable(contents, store):
            return Problem(
                f"The sandbox's uid 65534 can't read the cache in {excerpt(store)}: {_owner(closed)}.",
                _MOVE_IT,
            )
        if store not in named and stores[store] != in_force and not _overlaps(store, named):
            return Problem(
                f"HOME is {excerpt(in_force)} in the sandbox, so libraries won't look in {excerpt(store)}.",
                f"Add `ENV HOME={excerpt(stores[store])}` to the Dockerfile; or delete it, if nothing loads it.",
            )
    return None


def _unreadable(contents: Contents, store: str) -> tarfile.TarInfo | None:
    closed = (
        entry for entry in home.baked(contents, store) if not allows(entry, 0o5 if entry.isdir() else 0o4)
    )
    # Empty files are locks and markers, which hold nothing to load.
    needed = (entry for entry in closed if entry.isdir() or entry.size)
    return contents.barrier(store) or next(needed, None)


def _overlaps(store: str, named: list[str]) -> bool:
    return any(posixpath.commonpath([store, folder]) in (store, folder) for folder in named)
