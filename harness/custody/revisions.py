"""Entering a revision of a holdout: the step that sealing, resealing, sharing and rotation have in common."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from harness import files
from harness.custody import holdout_folder, sealed
from harness.custody.keys import encrypt
from harness.custody.ledger import Ledger, Writer
from harness.custody.workspace import Workspace
from harness.trust import entries
from harness.trust.budgets import Holdout
from harness.trust.bundle import unverified
from harness.trust.statements import Manifest, Party, Rotation, today


@contextmanager
def revising(ws: Workspace, ledger: Ledger) -> Iterator[Writer]:
    """The owner's write to the ledger. The workspace's files follow once it has committed."""
    # First too: the last change may have been killed between the two, and repeating it may now be refused.
    _follow_ledger(ws, ledger)
    with ledger.write(ws.keyring()) as writer:
        yield writer
    _follow_ledger(ws, ledger)


def _follow_ledger(ws: Workspace, ledger: Ledger) -> None:
    with ledger.write(ws.keyring()) as writer:
        history = writer.history
        writer.keyring.acting_as([history.owner])
        if history.rotations:
            card = unverified(history.rotations[-1], Rotation).predicate.card.to_bytes()
            # This also gives its lists to a key file that version 0.1.0 wrote without them.
            for path, content in ((ws.public_key, history.key_file.to_bytes()), (ws.card, card)):
                if not files.holds(path, content):
                    files.replace(path, content)
        for name, holdout in history.holdouts.items():
            if not holdout.custodian_key:
                holdout_folder.tidy(ws.holdout_folder(name), holdout)


def enter(ws: Workspace, writer: Writer, manifest: Manifest, plaintext: bytes) -> Holdout:
    """Call it inside `revising`."""
    keys = writer.owner_keys
    ciphertext = encrypt(plaintext, manifest.holders)
    subject = holdout_folder.store(
        ws.holdout_folder(manifest.name), ciphertext, hashlib.sha256(ciphertext).hexdigest()
    )
    writer.undo.callback((ws.holdout_folder(manifest.name) / subject.name).unlink, missing_ok=True)
    writer.append(entries.Seal(manifest=keys.sign(subject, manifest)))
    return writer.history.holdout(manifest.name)


def reencrypt(ws: Workspace, writer: Writer, holdout: Holdout, co_custodians: tuple[Party, ...]) -> None:
    """The same fixtures, for the owner's present keys and these co-custodians."""
    manifest = holdout.manifest.model_copy(
        update={
            "revision": holdout.manifest.revision + 1,
            "date": today(),
            "custodian": writer.history.owner,
            "co_custodians": co_custodians,
        }
    )
    enter(ws, writer, manifest, plaintext_of(ws, writer, holdout))


def plaintext_of(ws: Workspace, writer: Writer, holdout: Holdout) -> bytes:
    ciphertext = holdout_folder.locate(ws.holdout_folder(holdout.manifest.name), holdout.current)
    return sealed.open_plaintext(ciphertext, writer.keyring.identities)
