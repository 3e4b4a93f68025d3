"""Changing the passphrase of a workspace's keys."""

import os
from contextlib import ExitStack
from pathlib import Path

from harness import files
from harness.custody.workspace import Passphrase, Workspace
from harness.errors import BadInput


def change(ws: Workspace, new: Passphrase) -> Path:
    new = new or os.environ.get("HARNESS_NEW_PASSPHRASE")
    try:
        ws.unlock()
    except BadInput as error:
        if not isinstance(new, str) or not ws.locked_keys.exists():
            raise
        # An interrupted change may have got as far as storing the keys.
        changed = Workspace(ws.path, passphrase=new, keys=ws.keys)
        try:
            changed.unlock()
        except BadInput:
            raise error from None
        ws.use_passphrase(new)
    if not (passphrase := new() if callable(new) else new):
        raise BadInput(
            "No new passphrase was given.",
            "Set HARNESS_NEW_PASSPHRASE, pass --new-passphrase-file, or run on a terminal to be asked.",
        )
    with ExitStack() as held:
        # A run reads the key file again before it signs, with the passphrase that it started with.
        if ws.ledger_file.exists():
            held.enter_context(
                files.locked(ws.ledger_file.parent, "a run, or another change to this ledger,")
            )
        held.enter_context(files.locked(ws.keys, "another change to these keys"))
        files.replace(ws.locked_keys, ws.unlock().to_bytes(passphrase), mode=0o600)
        ws.use_passphrase(passphrase)
        # An interrupted write of the key file leaves a whole copy under a temporary name.
        for copy in (ws.unlocked_keys, *ws.keys.glob(".*.part")):
            files.remove(copy)
    return ws.locked_keys
