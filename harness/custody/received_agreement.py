"""Reading the folder that a custodian sent a team, before the team signs anything under it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody import legal_terms
from harness.custody.agreement_folder import (
    AGREEMENT,
    COPY,
    CUSTODIAN_KEY,
    PLATFORM,
    ROTATIONS,
    TERMS,
    read_rotations,
)
from harness.custody.holdout_folder import MANIFEST
from harness.errors import BadInput, CheckFailed
from harness.trust.authority import Authority
from harness.trust.bundle import Bundle
from harness.trust.keyfile import KeyFile
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest

_ASK_AGAIN = "Ask the custodian for the whole folder again."


@dataclass(frozen=True)
class Received:
    agreement: Signed[Agreement]
    manifest: Manifest
    custodian_key: bytes
    """It came in the folder too, so the signatures show only that the folder's parts belong together."""
    platform: str | None
    """Of the custodian's engine, as in "linux/amd64", if the folder names it."""


def read_agreement_folder(folder: Path) -> Received:
    if (folder / COPY).exists():
        raise BadInput(
            f"{folder} is a pilot's grant, which needs no submission.", "Take it in with `harness accept`."
        )
    for name in (AGREEMENT, MANIFEST, ROTATIONS, CUSTODIAN_KEY):
        if not (folder / name).is_file():
            raise BadInput(
                f"There is no {name} in {folder}.",
                "Give the whole folder that the custodian wrote with `harness agree --card`.",
            )
    key = KeyFile.parse(files.read(folder / CUSTODIAN_KEY), str(folder / CUSTODIAN_KEY))
    rotations = read_rotations(folder)
    bundles = (Bundle.parse(files.read(folder / name)) for name in (MANIFEST, AGREEMENT))
    manifest, agreement = Authority(key, rotations).open_pair(*bundles)
    _require_terms(folder / TERMS, agreement.predicate.terms)
    return Received(agreement, manifest.predicate, key.current, _platform(folder / PLATFORM))


def _platform(path: Path) -> str | None:
    if not path.exists():
        return None
    named = files.read(path, 100).decode("utf-8-sig", errors="replace").strip()
    if not re.fullmatch(r"linux/[a-z0-9]+", named):
        raise BadInput(f"{path} does not name a platform, such as linux/amd64.", _ASK_AGAIN)
    return named


def _require_terms(folder: Path, sha256: str | None) -> None:
    """Any document here may be the one that the team read, so each must be the one that it would sign for."""
    documents = [path for path in sorted(folder.glob("*")) if not _is_left_by_a_viewer(path)]
    for path in documents:
        if not _has_hash(path, sha256):
            raise CheckFailed(f"{path} is not the terms that the agreement names.", _ASK_AGAIN)
    if sha256 and not documents and not any(_has_hash(path, sha256) for path in folder.glob("*")):
        raise CheckFailed(f"The terms that the agreement names are not in {folder}.", _ASK_AGAIN)


def _has_hash(path: Path, sha256: str | None) -> bool:
    return path.is_file() and hashlib.sha256(files.read(path, legal_terms.MAX_BYTES)).hexdigest() == sha256


def _is_left_by_a_viewer(path: Path) -> bool:
    """Such as .DS_Store, or the lock file of a document that is open in Word."""
    return path.name.startswith((".", "~$")) or path.name.lower() in ("thumbs.db", "desktop.ini")
