"""A submission as a folder: writing one, finding them in an inbox, and telling whose one is.

An inbox is filled by strangers. No link in it is followed, and all that is listed or read has a limit.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from harness import files
from harness.errors import BadInput, CheckFailed
from harness.sandbox.registry import is_reference
from harness.text import clean_name
from harness.trust.bundle import Bundle, Stated, unverified
from harness.trust.history import History
from harness.trust.signing import Signed
from harness.trust.statements import Submission
from harness.trust.submissions import signed_by_team

STATEMENT = "submission.json"
ARCHIVE = "image.tar"
"""Compressed or not: its readers go by its content."""
REFERENCE = "image.txt"
"""In place of the archive: one line, a registry reference by digest. Like the archive it is not signed, and what
it leads to must have the signed config digest. So the ledger, which is published, names no private registry."""

MAX_STATEMENT = 16 * 1024
"""It goes into the ledger whole. One that `submit` wrote takes under 3 KiB."""
MAX_ITEMS = 10_000
"""Directly in an inbox."""
MAX_INSIDE = 1_000
"""Files and folders within each of those."""
MAX_DEPTH = 4

_UNFINISHED = ".submit-unfinished"


@dataclass(frozen=True)
class Item:
    """Something in an inbox."""

    path: Path
    skipped: str | None = None
    """Why it is not a submission. None if it has at least one of a submission's two files."""


def require_free(folder: Path) -> None:
    """Refuse a folder that holds anything but what a killed `submit` left."""
    with files.writing(folder):
        if folder.exists() and any(folder.iterdir()) and not (folder / _UNFINISHED).exists():
            raise BadInput(f"{folder} is not empty.", "Name a new folder.")


@contextmanager
def writing_folder(folder: Path) -> Iterator[None]:
    """Write the archive and then the statement inside this block. A failure leaves the folder empty."""
    with files.locked(files.make_folder(folder), "another `harness submit`"):
        require_free(folder)
        with files.writing(folder):
            (folder / _UNFINISHED).touch()
            _remove_own_files(folder)
        try:
            yield
        except BaseException:
            _remove_own_files(folder)
            (folder / _UNFINISHED).unlink()
            raise
        (folder / _UNFINISHED).unlink()


def _remove_own_files(folder: Path) -> None:
    for path in (folder / STATEMENT, folder / ARCHIVE, folder / REFERENCE, *folder.glob(".*.part")):
        path.unlink(missing_ok=True)


def write_archive(folder: Path, content: Iterable[bytes]) -> Path:
    path = folder / ARCHIVE
    with files.writing(path), path.open("xb") as stream:
        stream.writelines(content)
        stream.flush()
        os.fsync(stream.fileno())
    return path


def find(inbox: Path) -> list[Item]:
    """Every submission in the folder, which may itself be one, and whatever else lies directly in it."""
    try:
        entries = _listed(inbox, MAX_ITEMS)
    except OSError as error:
        raise BadInput(f"Cannot read {inbox}: {error.strerror}.", "Check the path.") from None
    if len(entries) > MAX_ITEMS:
        raise BadInput(
            f"{inbox} holds over {MAX_ITEMS:,} files and folders.", "Move those that are done elsewhere."
        )
    # The search goes on even so. Otherwise one stray file would hide every other team's submission.
    items = [Item(inbox)] if _is_submission(entries) else []
    for entry in entries:
        if _is_hidden(entry) or entry.name in (STATEMENT, ARCHIVE, REFERENCE):
            continue
        if entry.is_symlink():
            items.append(Item(Path(entry), "It is a link, and links are not followed."))
        elif entry.is_dir():
            items += _find_inside(Path(entry))
        else:
            items.append(Item(Path(entry), "It is not a folder. If it is a zip file, unpack it."))
    return items


def _find_inside(top: Path) -> list[Item]:
    items, pending, left = [], [(top, 1)], MAX_INSIDE
    for folder, depth in pending:
        try:
            entries = _listed(folder, left)
        except OSError as error:
            items.append(Item(folder, f"It can't be read: {error.strerror}."))
            continue
        if (left := left - len(entries)) < 0:
            return [
                *items,
                Item(top, f"It holds over {MAX_INSIDE:,} files and folders, so not all were seen."),
            ]
        if _is_submission(entries):
            items.append(Item(folder))
        if depth < MAX_DEPTH:
            inner = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
            pending += [(Path(entry), depth + 1) for entry in inner if not _is_hidden(entry)]
    return items or [Item(top, f"It has no {STATEMENT} within {MAX_DEPTH} levels of folders.")]


def _listed(folder: Path, limit: int) -> list[os.DirEntry[str]]:
    """At most one more than `limit`, by name."""
    with os.scandir(folder) as entries:
        return sorted(islice(entries, limit + 1), key=lambda entry: entry.name)


def _is_submission(entries: list[os.DirEntry[str]]) -> bool:
    return any(entry.name in (STATEMENT, ARCHIVE) for entry in entries)


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    """Copying tools keep unfinished files and their own records under such names."""
    return entry.name.startswith(".") or entry.name == "__MACOSX"


def read_statement(folder: Path) -> Stated[Submission]:
    """What the folder's statement claims. `authenticate` checks who made it."""
    path = folder / STATEMENT
    data = _read_small(path)
    try:
        return unverified(Bundle.parse(data), Submission)
    except CheckFailed as error:
        raise BadInput(f"{path} is not a signed submission. {error.cause}") from None


def image_in(archive: files.StrPath) -> str:
    """A submission's image: this archive or, if the team sent that instead, the registry reference beside it."""
    beside = Path(archive).with_name(REFERENCE)
    if os.path.lexists(archive) or not os.path.lexists(beside):
        _require_plain_file(Path(archive))
        return str(archive)
    reference = _read_small(beside).decode("utf-8-sig", errors="replace").strip()
    # Anything else would let a team name one of the custodian's own files or tags.
    if not is_reference(reference) or os.path.lexists(reference):
        raise BadInput(f"{beside} does not hold a registry reference by digest.")
    return reference


def _read_small(path: Path) -> bytes:
    _require_plain_file(path)
    try:
        # The file may have been swapped for a link or a pipe since it was looked at.
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            data = stream.read(MAX_STATEMENT + 1) or b""
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_STATEMENT:
        raise BadInput(f"{path} is larger than {MAX_STATEMENT // 1024} KiB.")
    return data


def _require_plain_file(path: Path) -> None:
    if not os.path.lexists(path):
        raise BadInput(f"{path} is missing.")
    if os.path.islink(path) or not os.path.isfile(path):
        raise BadInput(f"{path} is a link, or something else than a plain file.")


def authenticate(history: History, stated: Stated[Submission]) -> Signed[Submission]:
    """The submission, if the key that its organisation's agreement binds has signed it."""
    asked = stated.predicate
    agreement = history.holdout(asked.holdout).account(asked.organisation).agreement.predicate
    return signed_by_team(agreement, stated.bundle)


def has_plain_name(stated: Stated[Submission]) -> bool:
    """Whether `submit` could have written the product's name. A team's own program can sign any text."""
    with suppress(BadInput):
        return clean_name(stated.subject.name) == stated.subject.name
    return False
