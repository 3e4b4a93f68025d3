"""Entering a revision of a holdout: the step that sealing, resealing, sharing and rotation have in common."""

import hashlib

from msgspec.structs import replace

from harness.holdout import folder, sealed
from harness.holdout.keys import encrypt
from harness.ledger.store import Writer
from harness.trust import entries
from harness.trust.budgets import Holdout
from harness.trust.statements import Manifest, Party, today
from harness.workspace import Workspace


def enter(ws: Workspace, writer: Writer, manifest: Manifest, plaintext: bytes) -> Holdout:
    """Call `folder.tidy` once the transaction has committed."""
    keys = writer.owner_keys
    ciphertext = encrypt(plaintext, manifest.holders)
    subject = folder.store(
        ws.holdout_folder(manifest.name), ciphertext, hashlib.sha256(ciphertext).hexdigest()
    )
    writer.undo.callback((ws.holdout_folder(manifest.name) / subject.name).unlink, missing_ok=True)
    writer.append(entries.Seal(keys.sign(subject, manifest)))
    return writer.history.holdout(manifest.name)


def reencrypt(ws: Workspace, writer: Writer, holdout: Holdout, co_custodians: tuple[Party, ...]) -> None:
    """The same fixtures, for the owner's present keys and these co-custodians."""
    manifest = replace(
        holdout.manifest,
        revision=holdout.manifest.revision + 1,
        date=today(),
        custodian=writer.history.owner,
        co_custodians=co_custodians,
    )
    enter(ws, writer, manifest, plaintext_of(ws, writer, holdout))


def plaintext_of(ws: Workspace, writer: Writer, holdout: Holdout) -> bytes:
    ciphertext = folder.locate(ws.holdout_folder(holdout.manifest.name), holdout.current)
    return sealed.open_plaintext(ciphertext, writer.keyring.identities)
