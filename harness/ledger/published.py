"""A ledger as a folder of plain files, and an attestation as a file with its proof beside it."""

import re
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


def write(folder: files.StrPath, publication: "Publication") -> None:
    """Write into a new folder, or bring an earlier publication of the same ledger up to date."""
    root = files.make_folder(folder)
    lines = b"".join(line + b"\n" for line in publication.lines)
    if (root / LEDGER).exists():
        if not lines.startswith(files.read(root / LEDGER, MAX_LEDGER)):
            raise BadInput(
                f"{root} holds a ledger that this one does not continue.",
                "Check that the workspace is the right one and was not rolled back, or name a new folder.",
            )
    elif any(not path.name.startswith(".") for path in root.iterdir()):
        raise BadInput(f"{root} holds files that are not an earlier publication.", "Name a new folder.")
    files.replace(root / LEDGER, lines)
    files.make_folder(root / ATTESTATIONS)
    with files.writing(root):
        for position, attachment in publication.attachments.items():
            path = root / attestation_path(position)
            path.write_bytes(attachment.attestation)
            if attachment.proof:
                proof_path(path).write_bytes(attachment.proof)
    files.replace(root / CHECKPOINT, publication.checkpoint)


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
