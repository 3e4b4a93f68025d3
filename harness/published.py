"""A ledger as a folder of plain files, and an attestation as a file with its proof beside it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from harness import files
from harness.errors import BadInput, CheckFailed
from harness.trust.publication import Attachment, Publication

if TYPE_CHECKING:
    from harness.remote import Site

LEDGER = "ledger.jsonl"
CHECKPOINT = "checkpoint"
WITNESSED = "witnessed"
ATTESTATIONS = "attestations"
GIT_ATTRIBUTES = ".gitattributes"
MAX_LEDGER = 256 * files.MIB
MAX_LINE = MAX_FILE = 16 * files.MIB
MAX_ENTRIES = 250_000
MAX_OTHER_FILES = 10_000
"""Beside those that a ledger of its length can call for."""
SIGNATURE = "Written by harness publish, which replaces it."
"""In the first kilobyte of each of the leaderboard's files, but for the CSV, which is known by its header."""

_OURS = (
    SIGNATURE.encode(),
    b'"board","kind",',
    b"c2sp.org/tlog-proof@v1\n",
    b'{"mediaType":"application/vnd.dev.sigstore',
)
_GENERATED = re.compile(r"(boards|results|badges)/.*\.(x?html?|svg)", re.I | re.S)
# Web hosts make pages of Markdown and PHP, and serve a compressed file in place of the one beside it.
_PAGE = re.compile(r".*\.([sx]?html?|xht|mht(ml)?|svgz?|xml|pdf|md|markdown|php|gz|br|zst)", re.I | re.S)
_MARKUP = re.compile(rb"<(!doctype|html|head|body|script|meta|svg|iframe|table|div|h1|p)\b", re.I)
_GIT_NOTE = b"# From harness publish: git must not convert line endings, or the audit fails.\n"
_GIT_RULES = _GIT_NOTE + b"* -text\n"
_FILES_AN_ENTRY = 6
"""At most: an attestation, its two proofs, a page, a badge and a board."""


def attestation_path(position: int) -> str:
    return f"{ATTESTATIONS}/{position:06}.json"


def proof_path(attestation: files.StrPath) -> Path:
    return Path(f"{attestation}.tlog-proof")


def witnessed_proof_path(attestation: files.StrPath) -> Path:
    return Path(f"{attestation}.witnessed.tlog-proof")


def check_attachment_writable(path: files.StrPath) -> None:
    files.check_writable(path)
    files.check_writable(proof_path(path))


def write_attachment(path: files.StrPath, attachment: Attachment) -> None:
    files.create(path, attachment.attestation)
    if attachment.proof:
        files.create(proof_path(path), attachment.proof)


def read_attachment(path: files.StrPath) -> Attachment:
    attestation, proof = files.read(path), proof_path(path)
    return Attachment(attestation, files.read(proof) if proof.exists() else None)


def write(folder: files.StrPath, publication: Publication, site: Mapping[str, bytes] | None = None) -> None:
    """Write into a new folder, or bring an earlier publication of the same ledger up to date.

    `site` is the leaderboard's files, by path. Nothing is touched if any of the user's is in the way.
    """
    root, site = files.make_folder(folder), site or {}
    lines = b"".join(line + b"\n" for line in publication.lines)
    if len(lines) > MAX_LEDGER or (entries := lines.count(b"\n")) > MAX_ENTRIES:
        raise _too_long("The ledger")
    if (root / LEDGER).exists():
        if not lines.startswith(files.read(root / LEDGER, MAX_LEDGER)):
            raise BadInput(
                f"{root} holds a ledger that this one does not continue.",
                "Check that the workspace is the right one and was not rolled back, or name a new folder.",
            )
    elif any(not path.name.startswith(".") for path in root.iterdir()):
        raise BadInput(f"{root} holds files that are not an earlier publication.", "Name a new folder.")
    folders = {ATTESTATIONS, *(name.partition("/")[0] for name in site if "/" in name)}
    others = other_files(root, publication.attachments, entries)
    affected = [name for name in others if name in site or name in folders or _GENERATED.fullmatch(name)]
    for name in sorted(affected):
        if not _is_ours(root / name):
            raise BadInput(
                f"{root / name} was not written by `harness publish`, and is in the leaderboard's way.",
                "Move it elsewhere, or name a new folder.",
            )
    loose = [*(name for name in site if "/" not in name), *[WITNESSED] * bool(publication.witnessed)]
    _write_git_attributes(root / GIT_ATTRIBUTES, folders, loose)
    files.replace(root / LEDGER, lines)
    with files.writing(root):
        for name in folders:
            (root / name).mkdir(exist_ok=True)
        for position, attachment in publication.attachments.items():
            path = root / attestation_path(position)
            _update(path, attachment.attestation)
            if attachment.proof:
                _update(proof_path(path), attachment.proof)
        for name, content in site.items():
            _update(root / name, content)
        for name in affected:
            if name not in site:
                (root / name).unlink()
    if publication.witnessed:
        files.replace(root / WITNESSED, publication.witnessed)
    else:
        files.remove(root / WITNESSED)
    files.replace(root / CHECKPOINT, publication.checkpoint)


def _write_git_attributes(path: Path, folders: Iterable[str], names: Iterable[str]) -> None:
    """A user's own rules stay. Ours go last, where they win, and then name only the published files."""
    if not os.path.lexists(path):
        files.replace(path, _GIT_RULES)
        return
    if path.is_symlink() or not path.is_file():
        raise BadInput(f"{path} is not a plain file, so git would ignore it.", "Move it elsewhere.")
    found = files.read(path)
    lines = found.splitlines(keepends=True)
    rules = [line.split() for line in lines if line.strip() and not line.startswith(b"#")]
    if rules[-1:] == [[b"*", b"-text"]]:
        return
    patterns = sorted([LEDGER, CHECKPOINT, *names, *(f"{folder}/**" for folder in folders)])
    ours = [_GIT_NOTE, *(f"/{pattern} -text\n".encode() for pattern in patterns)]
    theirs = b"".join(line for line in lines if line.rstrip() + b"\n" not in ours)
    if theirs and not theirs.endswith(b"\n"):
        theirs += b"\n"
    if (content := theirs + b"".join(ours)) != found:
        files.replace(path, content)


def other_files(root: Path, positions: Iterable[int], entries: int) -> set[str]:
    """The paths of all but the ledger's own files. A linked folder, or git's, counts as one file."""
    found, pending = set[str](), [""]
    limit = _FILES_AN_ENTRY * entries + MAX_OTHER_FILES
    left = limit
    while pending:
        prefix = pending.pop()
        for item in _listed(root / prefix):
            if (left := left - 1) < 0 or len(prefix) > 1024:
                raise BadInput(
                    f"{root} holds over {limit:,} files, or folders nested too deep, which its ledger can't call for.",
                    "Keep other files out of the published folder.",
                )
            if item.is_dir(follow_symlinks=False) and item.name != ".git":
                pending.append(f"{prefix}{item.name}/")
            else:
                found.add(prefix + item.name)
    attributes = root / GIT_ATTRIBUTES
    if not attributes.is_symlink() and read_start(attributes, len(_GIT_RULES) + 1) == _GIT_RULES:
        found.discard(GIT_ATTRIBUTES)
    attested = [attestation_path(position) for position in positions]
    return found - {
        LEDGER,
        CHECKPOINT,
        WITNESSED,
        *attested,
        *(proof_path(name).as_posix() for name in attested),
    }


def _listed(folder: Path) -> Iterator[os.DirEntry[str]]:
    """One at a time, since a stranger's folder may hold millions."""
    try:
        with os.scandir(folder) as items:
            yield from items
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}.", "Check its permissions.") from None


def stray_pages(root: Path, names: Iterable[str]) -> list[str]:
    """Those of these files that a reader could take for a page of the leaderboard."""

    def is_page(name: str) -> bool:
        path = root / name
        if path.is_symlink() or (_PAGE.fullmatch(name) and name != "README.md"):
            return True
        # Without its zero bytes, UTF-16 reads as ASCII.
        return _MARKUP.search(read_start(path, 4096).replace(b"\0", b"")) is not None

    return sorted(filter(is_page, names))


def read_start(path: Path, size: int) -> bytes:
    if not path.is_file():  # A pipe would never end.
        return b""
    with files.reading(path) as stream:
        return stream.read(size)


def _is_ours(path: Path) -> bool:
    head = read_start(path, 1024)
    # An empty file is what an interrupted write leaves.
    return path.is_file() and not path.is_symlink() and (not head or any(mark in head for mark in _OURS))


def _update(path: Path, content: bytes) -> None:
    if read_start(path, len(content) + 1) != content:
        path.write_bytes(content)


def locate(where: files.StrPath) -> "Path | Site":
    """A published folder, by its path or by its address."""
    if not re.match(r"[a-z][a-z0-9+.-]*://", os.fspath(where), re.I):
        return Path(where)
    from harness.remote import Site

    return Site(os.fspath(where))


def read(root: "Path | Site") -> Publication:
    if not isinstance(root, Path):
        return root.publication()
    if not (root / LEDGER).exists() and not (root / CHECKPOINT).exists():
        raise BadInput(
            f"{root} holds no published ledger.",
            "Name a folder written by `harness publish`, or its https:// address.",
        )
    for name in (LEDGER, CHECKPOINT):
        if not (root / name).exists():
            raise CheckFailed(f"{root / name} is missing.", "Ask for the whole folder.")
    ledger = _plain(root / LEDGER)
    if ledger.stat().st_size > MAX_LEDGER:
        raise _too_long(ledger)
    lines = Lines(ledger, lambda: files.reading(ledger))
    attachments = _Attachments(root, entries=sum(1 for _ in lines))
    witnessed = files.read(root / WITNESSED) if _plain(root / WITNESSED).exists() else b""
    return Publication(lines, files.read(_plain(root / CHECKPOINT)), attachments, witnessed)


class Lines:
    """Read as they are asked for, so a false ledger is refused at its first false line."""

    def __init__(self, place: object, opened: Callable[[], AbstractContextManager[IO[bytes]]]) -> None:
        self._place, self._opened = place, opened

    def __iter__(self) -> Iterator[bytes]:
        with self._opened() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), b""), 1):
                if number > MAX_ENTRIES:
                    raise _too_long(self._place)
                if len(line) > MAX_LINE or line.isspace():
                    fault = "empty" if line.isspace() else f"longer than {MAX_LINE // files.MIB} MiB"
                    raise CheckFailed(f"Line {number} of {self._place} is {fault}.", "Ask for a fresh copy.")
                yield line.removesuffix(b"\n")


class _Attachments(Mapping[int, Attachment]):
    """Likewise: no file is read until an entry names it."""

    def __init__(self, root: Path, entries: int) -> None:
        self._root = root
        self._read: dict[int, Attachment | None] = {}
        folder = root / ATTESTATIONS
        for number, item in enumerate(_listed(folder) if folder.is_dir() else (), 1):
            if number > 3 * entries + MAX_OTHER_FILES:
                raise CheckFailed(
                    f"{folder} holds more files than the ledger can name.", "Do not rely on it."
                )
            if item.name.endswith(".json"):
                stem = item.name.removesuffix(".json")
                if not re.fullmatch("[0-9]{6}", stem):
                    raise CheckFailed(
                        f"{item.path} is published, but no ledger entry names it.", "Do not rely on it."
                    )
                self._read[int(stem)] = None

    def __getitem__(self, position: int) -> Attachment:
        if (found := self._read[position]) is None:
            path = _plain(self._root / attestation_path(position))
            _plain(proof_path(path))
            found = self._read[position] = read_attachment(path)
        return found

    def __iter__(self) -> Iterator[int]:
        return iter(self._read)

    def __len__(self) -> int:
        return len(self._read)


def _plain(path: Path) -> Path:
    if path.exists() and not path.is_file():  # A pipe would never end.
        raise CheckFailed(f"{path} is not a plain file.", "Ask for a fresh copy.")
    return path


def _too_long(what: object) -> BadInput:
    return BadInput(
        f"{what} is over the limit of {MAX_ENTRIES:,} entries or {MAX_LEDGER // files.MIB} MiB.",
        "Check that it is the right ledger. A custodian who has reached the limit starts another workspace.",
    )
