"""Making a backup.

It does not take the ledger's lock, which a run can hold for hours. It copies the ledger as of one commit, and a
run commits only at its charge and at a fixed moment, as the lock shows too. A run's saved answers are never
read, so nothing in a backup says how far the run has got.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody import backup_file, inventory
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.errors import BadInput

_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Backup:
    """A backup that was written."""

    file: Path
    """Where it is."""
    entries: int
    """How many entries its ledger has."""
    holdouts: list[str]
    """The names of the ledger's holdouts."""
    complete: bool
    """False if the workspace itself is behind or lacks something that it needs, so that the backup does too."""
    faults: list[str]
    """What is wrong with the workspace, and so with the backup."""


def back_up(ws: Workspace, out: Path) -> Backup:
    # An empty file is what an interrupted backup leaves.
    interrupted = out.is_file() and not out.stat().st_size
    if not interrupted:
        files.check_writable(out)
    with ws.ledger() as ledger:
        ws.keyring()  # A backup under a mistyped passphrase would never open.
        passphrase = backup_passphrase(ws)
        # A change that commits meanwhile can remove a ciphertext that the copied ledger still names.
        for _ in range(_ATTEMPTS - 1):
            with suppress(BadInput):
                members, backup = _collect(ws, ledger, out)
                if backup.complete:
                    break
        else:
            members, backup = _collect(ws, ledger, out)
    (files.replace if interrupted else files.create)(out, backup_file.pack(members, passphrase), mode=0o600)
    return backup


def backup_passphrase(ws: Workspace) -> str:
    return ws.passphrase("A backup needs a passphrase, even if the keys have none, and none was given.")


def _collect(ws: Workspace, ledger: Ledger, out: Path) -> tuple[dict[str, bytes], Backup]:
    members = {backup_file.LEDGER: ledger.image()}
    with Ledger(ledger.path, members[backup_file.LEDGER]) as copy:
        history = copy.audited().history
        freshness = copy.freshness()
    # The keys are read after the ledger, and a change stores them before it, so they are never the older.
    paths = {f"keys/{path.name}": path for path in ws.keys.iterdir()}
    if backup_file.LOCKED_KEYS in paths:
        paths.pop(backup_file.UNLOCKED_KEYS, None)
    folders = [
        ledger.path.parent.iterdir(),
        ledger.path.parent.glob("terms/*/*"),
        *(ws.holdout_folder(name).rglob("*") for name in history.holdouts),
    ]
    paths |= {path.relative_to(ws.path).as_posix(): path for folder in folders for path in folder}
    for name, path in paths.items():
        if backup_file.is_member(name) and name not in members and not path.match(".*.part"):
            members[name] = files.read(path, backup_file.MAX_SIZE)
    keyring = ws.unlock()  # This fails if the passphrase was changed meanwhile.
    lost, faults = inventory.known_lost(ws), []
    for item in inventory.items(ws, history):
        copied = item.ciphertext.path.relative_to(ws.path).as_posix() in members
        excused = not item.in_use and (item.holdout.retired or item.ciphertext.sha256 in lost)
        if not (copied and item.state == "sound") and not excused:
            faults.append(f"The ciphertext of {item} is {'damaged' if copied else 'missing'}.")
    if not any(keys.party in history.writers for keys in keyring.sets) and not ws.handover_file.exists():
        faults.append(f"The keys in {ws.keys} are not those of {history.owner.name}, who owns the ledger.")
    if leads := freshness.leads():
        faults.append(freshness.refusal(leads).cause)
    return members, Backup(out, len(history.tree), list(history.holdouts), not faults, faults)
