"""The last checkpoint that an auditor or a witness has accepted, for each key."""

import os
from pathlib import Path

from harness import files
from harness.errors import BadInput, CheckFailed, NotReady
from harness.models import Invalid, from_bytes, to_bytes
from harness.trust.audit import Audited
from harness.trust.checkpoint import Checkpoint, Note
from harness.trust.growth import require_growth
from harness.trust.signing import fingerprint


def auditors_file() -> Path:
    try:
        state = files.state_home()
    except RuntimeError:
        raise NotReady("There is no home folder to remember checkpoints in.", "Set XDG_STATE_HOME.") from None
    return files.make_private_folder(state / "holdout-harness") / "audited.json"


def recall(path: Path, audited: Audited) -> Checkpoint | None:
    """Prove that the ledger grew from the checkpoint that the file remembers for it, if any, and return that."""
    known, earlier = _read(path), None
    for note in sorted(
        {known[key] for key in _keys(audited) if key in known}, key=lambda note: note.head.size
    ):
        if note.head.origin != audited.checkpoint.origin:
            raise CheckFailed(
                f"This is a second ledger under one key: {path} remembers {note.head.origin} for that key, "
                f"and this is {audited.checkpoint.origin}.",
                "Ask the custodian why. Follow a second ledger from another workspace or XDG_STATE_HOME.",
            )
        earlier = require_growth(audited, note.to_bytes(), "remembered checkpoint")
    return earlier


def advance(path: Path, audited: Audited) -> Checkpoint | None:
    """`recall`, and remember this ledger's checkpoint instead. The caller holds the lock of the file's folder."""
    earlier = recall(path, audited)
    known = _read(path) | dict.fromkeys(_keys(audited), audited.note)
    files.replace(path, to_bytes({key: note.to_bytes().decode() for key, note in known.items()}, indent=1))
    return earlier


def _keys(audited: Audited) -> list[str]:
    """Every key that the ledger has had, so that neither a rotation nor a ledger under a new name starts afresh."""
    return [fingerprint(owner.signing_key) for owner in audited.history.owners]


def _read(path: Path) -> dict[str, Note]:
    try:
        known = from_bytes(dict[str, str], files.read(path)) if os.path.lexists(path) else {}
        return {key: Note.parse(text.encode()) for key, text in known.items()}
    except (Invalid, CheckFailed):
        raise BadInput(
            f"{path} is damaged, so a rewritten ledger would go unnoticed.",
            "Restore it from a backup, or delete it to forget every ledger.",
        ) from None
