"""A holdout's folder: one age file and its signed manifest, kept in step with the ledger.

A change writes its ciphertext under a new name, commits to the ledger, and only then tidies up, so a
kill at any point leaves the revision that the ledger names ready to open.
"""

import hashlib
from pathlib import Path

from harness import files
from harness.custody.sealed import Ciphertext
from harness.errors import BadInput, CheckFailed
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, Subject
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest

MANIFEST = "manifest.json"
EARLIER = "earlier"


def ciphertext_name(sha256: str) -> str:
    return f"holdout-{sha256[:16]}.age"


def store(folder: Path, ciphertext: bytes, sha256: str) -> Subject:
    files.make_private_folder(folder.parent)
    files.replace(files.make_private_folder(folder) / ciphertext_name(sha256), ciphertext)
    return Subject.of(ciphertext_name(sha256), sha256)


def locate(
    folder: Path, manifest: Signed[Manifest], agreement: Signed[Agreement] | None = None
) -> Ciphertext:
    """A revision's ciphertext: under a self-run agreement, the pilot's copy of it."""
    sha256 = (agreement if agreement and agreement.predicate.self_run else manifest).subject.digest.sha256
    path = folder / ciphertext_name(sha256)
    if not path.exists() and (folder / EARLIER / path.name).exists():
        path = folder / EARLIER / path.name
    hmac = (agreement and agreement.predicate.copy_hmac) or manifest.predicate.plaintext_hmac
    if not path.exists() and stand_in(folder, hmac).exists():
        # Opening it still checks the plaintext against the signed HMAC.
        return Ciphertext(stand_in(folder, hmac), hash_of(stand_in(folder, hmac)), hmac)
    return Ciphertext(path, sha256, hmac)


def stand_in(folder: Path, plaintext_hmac: str) -> Path:
    """Where `restore` keeps an older ciphertext of the same fixtures, in place of one that is lost."""
    return folder / f"stand-in-{plaintext_hmac[:16]}.age"


def hash_of(path: Path) -> str:
    with files.reading(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def require_known_manifest(folder: Path, holdout: Holdout) -> None:
    """The ledger's manifest is the one in force. Any other in the folder means that it was tampered with."""
    if not (folder / MANIFEST).exists():
        return
    try:
        found = Bundle.parse(files.read(folder / MANIFEST))
    except CheckFailed:
        found = None
    if found not in [manifest.bundle for manifest in holdout.manifests]:
        raise BadInput(
            f"{folder / MANIFEST} is not the manifest in the ledger: it is damaged or swapped.",
            "Restore the holdout's folder from a backup.",
        )


def tidy(folder: Path, holdout: Holdout) -> None:
    """After a commit: show the current manifest, shelve earlier editions and drop superseded copies."""
    if not holdout.custodian_key:
        current = holdout.current.subject
        if not _path(folder, current).exists():
            return  # The folder was put away, or came from an old backup.
        subjects = [manifest.subject for manifest in holdout.manifests]
        older = [subject for subject in subjects if subject != current and _path(folder, subject).exists()]
        # Beside a damaged file, an older one is the only copy.
        if older and _is_intact(folder, current):
            _put_away(folder, holdout, older)
    if not files.holds(folder / MANIFEST, signed := holdout.current.bundle.to_bytes()):
        files.replace(folder / MANIFEST, signed)


def _path(folder: Path, subject: Subject) -> Path:
    return folder / ciphertext_name(subject.digest.sha256)


def _is_intact(folder: Path, subject: Subject) -> bool:
    return hash_of(_path(folder, subject)) == subject.digest.sha256


def _put_away(folder: Path, holdout: Holdout, older: list[Subject]) -> None:
    last_of_edition = {manifest.predicate.edition: manifest.subject for manifest in holdout.manifests}
    for subject in older:
        with files.writing(path := _path(folder, subject)):
            if subject in last_of_edition.values():
                path.rename(files.make_private_folder(folder / EARLIER) / path.name)
            else:
                path.unlink()  # The same plaintext, under keys that were rotated out or removed.
    needed = {
        locate(folder, manifest).path
        for manifest in holdout.manifests
        if manifest.subject in last_of_edition.values()
    }
    for path in set(folder.glob("stand-in-*.age")) - needed:
        files.remove(path)
