"""A workspace as the witness of other people's ledgers."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from harness import files, remembered
from harness.custody.secrecy import guarded
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.trust import witnesses
from harness.trust.audit import Audited
from harness.trust.checkpoint import Checkpoint, NoteKey, SignatureLine
from harness.trust.statements import Party
from harness.trust.witnesses import Sighting

MEMORY = "cosigned.json"
"""In the ledger's folder."""
KEY_FILE = "witness.vkey"


@dataclass(frozen=True)
class Cosigned:
    """What `witness` did."""

    cosignature: Path
    """The file for the custodian's `publish --cosignature`."""
    checkpoint: Checkpoint
    """The checkpoint that was cosigned."""
    since: Checkpoint | None
    """The one that this witness had cosigned before, or None if it had never seen the ledger."""
    sighting: Sighting
    """The witness's name and key, and the time in the cosignature."""
    key_file: Path
    """The file that readers name with `--witness`."""


def cosign(ws: Workspace, audited: Audited, out: Path) -> Cosigned:
    with ws.ledger() as ledger:
        ws.ask_passphrase()
        with ledger.unchanging():
            history = ledger.read()
            if history.origin == audited.checkpoint.origin:
                raise BadInput(
                    "This is the workspace's own ledger, and a witness must be somebody else.",
                    "Run it in the witness's workspace, which `harness init` makes.",
                )
            key = witnesses.key_of(history.owner)
            own_line = SignatureLine(key.name, b"", b"").to_bytes().rstrip(b"\n")
            files.check_writable(out, replacing=own_line)
            line = _sign(ws, history.owner, key, audited)
            # Before the cosignature leaves this process, or a crash would free the witness to cosign a fork.
            since = remembered.advance(ws.ledger_file.with_name(MEMORY), audited)
    # Other witnesses' lines are left out, since this one has not checked them.
    note = witnesses.with_latest(audited.note, [])
    note = replace(note, signatures=(*note.signatures, line))
    if not files.holds(key_file := ws.keys / KEY_FILE, text := f"{key}\n".encode()):
        files.replace(key_file, text)
    files.save(out, note.to_bytes(), replacing=own_line)
    return Cosigned(out, note.head, since, witnesses.sightings(note, key)[0], key_file)


@guarded
def _sign(ws: Workspace, owner: Party, key: NoteKey, audited: Audited) -> SignatureLine:
    return witnesses.cosign(audited.note, key, ws.unlock().acting_as([owner]).log_key, int(time.time()))
