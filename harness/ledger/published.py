"""A ledger as a folder of plain files, and an attestation as a file with its proof beside it."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from harness import files
from harness.errors import BadInput, CheckFailed

if TYPE_CHECKING:
    from harness.trust.audit import Attachment, Publication

LEDGER = "ledger.jsonl"
CHECKPOINT = "checkpoint"
ATTESTATIONS = "attestations"
MAX_LEDGER = 1024 * files.MIB
SIGNATURE = "Written by harness publish, which replaces it."
"""In the first kilobyte of each of the leaderboard's files, but for the CSV, which is known by its header."""

_OURS = (SIGNATURE.encode(), b'"board","kind",')
_PAGE = re.compile(r"(boards|results|badges)/.*\.(x?html?|svg)", re.I | re.S)


def attestation_path(position: int) -> str:
    return f"{ATTESTATIONS}/{position:06}.json"


def proof_path(attestation: files.StrPath) -> Path:
    return Path(f"{attestation}.tlog-proof")


def check_attachment_writable(path: files.StrPath) -> None:
    files.check_writable(path)
    files.check_writable(proof_path(path))


def write_attachment(path: files.StrPath, attachment: "Attachment") -> None:
    files.create(path, attachment.attestation)
    if attachment.proof:
        files.create(proof_path(path), attachment.proof)


def read_attachment(path: files.StrPath) -> "Attachment":
    from harness.trust.audit import Attachment

    attestation, proof = files.read(path), proof_path(path)
    return Attachment(attestation, files.read(proof) if proof.exists() else None)


def write(folder: files.StrPath, publication: "Publication", site: Mapping[str, bytes] | None = None) -> None:
    """Write into a new folder, or bring an earlier publication of the same ledger up to date.

    `site` is the leaderboard's files, by path. Nothing is touched if any of the user's is in the way.
    """
    root, site = files.make_folder(folder), site or {}
    lines = b"".join(line + b"\n" for line in publication.lines)
    if (root / LEDGER).exists():
        if not lines.startswith(files.read(root / LEDGER, MAX_LEDGER)):
            raise BadInput(
                f"{root} holds a ledger that this one does not continue.",
                "Check that the workspace is the right one and was not rolled back, or name a new folder.",
            )
    elif any(not path.name.startswith(".") for path in root.iterdir()):
        raise BadInput(f"{root} holds files that are not an earlier publication.", "Name a new folder.")
    folders = {ATTESTATIONS, *(name.partition("/")[0] for name in site if "/" in name)}
    affected = [
        n for n in other_files(root, publication.attachments) if n in site or n in folders or is_page(n)
    ]
    for name in sorted(affected):
        if not _is_ours(root / name):
            raise BadInput(
                f"{root / name} was not written by `harness publish`, and is in the leaderboard's way.",
                "Move it elsewhere, or name a new folder.",
            )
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
    files.replace(root / CHECKPOINT, publication.checkpoint)


def other_files(root: Path, positions: Iterable[int]) -> set[str]:
    """The paths of all but the ledger's own files. A linked folder, or git's, counts as one file."""
    found: set[str] = set()
    for parent, folders, names in os.walk(root):
        closed = {name for name in folders if os.path.islink(os.path.join(parent, name)) or name == ".git"}
        folders[:] = set(folders) - closed
        prefix = Path(parent).relative_to(root).as_posix()
        found.update(f"{prefix}/{name}".removeprefix("./") for name in (*names, *closed))
    attested = [attestation_path(position) for position in positions]
    return found - {LEDGER, CHECKPOINT, *attested, *(proof_path(name).as_posix() for name in attested)}


def is_page(name: str) -> bool:
    """Whether a reader would take the file at this path for a board, a result or a badge."""
    return _PAGE.fullmatch(name) is not None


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


def read(folder: files.StrPath) -> "Publication":
    from harness.trust.audit import Publication

    root = Path(folder)
    if not (root / LEDGER).exists() and not (root / CHECKPOINT).exists():
        raise BadInput(f"{root} holds no published ledger.", "Name a folder written by `harness publish`.")
    for name in (LEDGER, CHECKPOINT):
        if not (root / name).exists():
            raise CheckFailed(f"{root / name} is missing.", "Ask for the whole folder.")
    attachments = {}
    for path in (root / ATTESTATIONS).glob("*.json"):
        if not re.fullmatch("[0-9]{6,12}", path.stem) or path != root / attestation_path(int(path.stem)):
            raise CheckFailed(f"{path} is published, but no ledger entry names it.", "Do not rely on it.")
        attachments[int(path.stem)] = read_attachment(path)
    lines = files.read(root / LEDGER, MAX_LEDGER).removesuffix(b"\n").split(b"\n")
    return Publication(lines, files.read(root / CHECKPOINT), attachments)
