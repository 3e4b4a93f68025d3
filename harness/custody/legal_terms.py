"""The legal document that an agreement names by its hash. The workspace keeps a copy, for renewals."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody.workspace import Workspace
from harness.errors import BadInput

MAX_BYTES = 64 * files.MIB


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    content: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def read(path: files.StrPath) -> Document:
    if not (content := files.read(path, MAX_BYTES)):
        raise BadInput(f"The terms in {path} are empty.", "Give the document that both parties agreed to.")
    return Document(Path(path).name, content)


def store(ws: Workspace, document: Document) -> None:
    """Keep it under its own name, in place of the same content under another."""
    folder = files.make_private_folder(_folder(ws, document.sha256))
    files.replace(folder / document.name, document.content, mode=0o600)
    with files.writing(folder):
        for other in [path for path in folder.iterdir() if not path.samefile(folder / document.name)]:
            other.unlink()


def stored(ws: Workspace, sha256: str) -> Document | None:
    paths = sorted(_folder(ws, sha256).glob("*"), key=is_staged)
    copies = (Document(path.name, files.read(path, MAX_BYTES)) for path in paths)
    return next((copy for copy in copies if copy.sha256 == sha256), None)


def _folder(ws: Workspace, sha256: str) -> Path:
    return ws.ledger_file.parent / "terms" / sha256


def is_staged(path: Path) -> bool:
    """Whether it is what a killed write leaves behind."""
    return path.match(".*.part")
