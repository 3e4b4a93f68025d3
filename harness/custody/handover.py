"""Handing a workspace to a successor, who never learns the leaver's passphrase.

A rotation needs a signature from each side, and the two people need not meet. So the leaver rotates to interim
keys, which are stored only in the handover file, encrypted to the successor's card. That file also holds the
former age identities, for earlier evidence and editions, and no former signing key. The successor's first
command rotates from the interim keys to their own.
"""

import logging
from collections.abc import Callable
from dataclasses import replace

from harness import files, published
from harness.custody import identity
from harness.custody.identity import Identity
from harness.custody.keys import Keyring, KeySet, decrypt, encrypt
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.trust.history import History
from harness.trust.signing import fingerprint
from harness.trust.statements import Party

_INTERIM = "{name}, taking over with {fingerprint}"


def hand_over(ws: Workspace, successor: Party, confirm: Callable[[str], None] | None) -> Identity:
    with ws.ledger() as ledger:
        keyring = ws.keyring()
        # Once the ledger names the interim keys, a repeat has only the files to finish.
        if not _is_waiting_for(ws, ledger.read(), successor):
            _require_possible(keyring, ledger.read(), successor)
            ledger.freshness().require_current()
            if confirm:
                confirm(_what_will_happen(ledger.read(), successor))
            with ledger.write(keyring) as writer:
                _require_possible(keyring, writer.history, successor)
                interim = KeySet.generate(_interim_name(successor))
                handed = Keyring((interim,), tuple(keyring.identities))
                # Before the ledger names the interim keys, since this is their only copy.
                files.replace(ws.handover_file, encrypt(handed.to_bytes(None), [successor]), mode=0o600)
                writer.undo.callback(ws.handover_file.unlink, missing_ok=True)
                writer.keyring = replace(keyring, sets=(*keyring.sets, interim))
                identity.enter_rotation(ws, writer, interim)
        with ledger.unchanging():
            identity.follow_handover(ws, ledger.read())
    return replace(identity.describe(ws, successor), private_keys=ws.handover_file)


def take_up(ws: Workspace, keyring: Keyring) -> None:
    """If the handover file is for these keys, make them the workspace's. Each step can be repeated."""
    with Ledger.joined(ws.ledger_file) as ledger:
        if ledger.is_writing or not _committed(ws, keyring, ledger):
            return
        with ledger.locked():
            if not (opened := _committed(ws, keyring, ledger)):
                return  # Another command took it up meanwhile.
            own, handed = opened
            interim = handed.sets[0]
            if interim.party == ledger.read().owner:
                keyring = ws.change_keys(lambda stored: stored.inheriting(handed.identities))
                with ledger.write(replace(keyring, sets=(*keyring.sets, interim))) as writer:
                    identity.enter_rotation(ws, writer, own)
            identity.write_owner_files(ws, ledger.read())
            identity.follow_handover(ws, ledger.read())
            files.remove(ws.handover_file)
    logging.getLogger(__name__).warning(
        "%s has taken over this workspace. Make a backup, hand out %s, and publish again.",
        own.name,
        ws.public_key,
    )


def _committed(ws: Workspace, keyring: Keyring, ledger: Ledger) -> tuple[KeySet, Keyring] | None:
    """Which of these keys the workspace was handed to, and the keys in the handover file."""
    sealed = published.read_start(ws.handover_file, files.MIB)
    for keys in keyring.sets:
        if plaintext := decrypt(sealed, Keyring((keys,))):
            handed = Keyring.from_bytes(plaintext, None)
            # A leaver who was interrupted before the ledger changed leaves a file that counts for nothing.
            if handed.sets[0].party in ledger.read().owners:
                return keys, handed
    return None


def is_waiting(history: History) -> bool:
    """Whether the ledger's owner is a set of interim keys."""
    return len(history.owners) > 1 and ", taking over with SHA256:" in history.owner.name


def _is_waiting_for(ws: Workspace, history: History, successor: Party) -> bool:
    return history.owner.name == _interim_name(successor) and ws.handover_file.exists()


def _interim_name(successor: Party) -> str:
    return _INTERIM.format(name=successor.name, fingerprint=fingerprint(successor.signing_key))


def _require_possible(keyring: Keyring, history: History, successor: Party) -> None:
    keyring.acting_as([history.owner])
    used = {party.signing_key for party in (*history.owners, *(keys.party for keys in keyring.sets))}
    if successor.signing_key in used:
        raise BadInput(
            "That card is for your own keys, or for keys that this workspace has had before.",
            "The successor runs `harness init` in a folder of their own, and sends its keys/card.json.",
        )


def _what_will_happen(history: History, successor: Party) -> str:
    text = (
        f"This hands the workspace to {successor.name}, whose card has the fingerprint\n"
        f"  {fingerprint(successor.signing_key)}\n"
        "Compare it with theirs by another route: with a wrong card, the workspace is lost.\n"
        "They will be able to open all that was ever encrypted to your keys. Your keys will sign nothing more "
        "here, and this can't be undone."
    )
    if lent := [name for name, holdout in history.holdouts.items() if holdout.custodian_key]:
        text += f"\nThey will need a grant of their own to run {', '.join(lent)}."
    return text
