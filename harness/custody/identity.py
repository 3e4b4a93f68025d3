"""A workspace's own keys: making them, and replacing them."""

from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody.keys import Keyring, KeySet, key_subject
from harness.custody.ledger import Ledger
from harness.custody.revisions import reencrypt, revising
from harness.custody.secrecy import forbid_dumps
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.trust import entries, signing
from harness.trust.statements import Party, Rotation, today

_GITIGNORE = b"# Private keys stay out of git.\nidentity.*\n"


@dataclass(frozen=True, slots=True)
class Identity:
    """A workspace's current keys, and where they are kept."""

    name: str
    """The owner's name, as it appears in statements."""
    fingerprint: str
    """The signing key's fingerprint, for others to compare with their copy."""
    public_key: Path
    """The file that others verify attestations with."""
    card: Path
    """The file to hand over to become a co-custodian, a pilot or a trusted worker."""
    private_keys: Path
    """The file to keep secret and to back up."""


def create(ws: Workspace, name: str, *, locked: bool) -> Identity:
    """Make the keys and the ledger, or finish making them after a kill."""
    # With this file, `init` was killed and may go on. Without it, keys but no ledger mean that the ledger was
    # lost, and starting afresh would reset every budget.
    unfinished = ws.keys / ".init-unfinished"
    if not unfinished.exists():
        _require_new(ws)
    if locked:
        ws.passphrase()
    forbid_dumps()
    with files.locked(files.make_private_folder(ws.keys), "another `harness init`"):
        if not unfinished.exists():
            _require_new(ws)
            files.create(unfinished, b"")
        if not ws.ledger_file.exists():
            # Keys that have no ledger yet were never shown to anyone, so they can be replaced.
            for path in (ws.locked_keys, ws.unlocked_keys, *ws.keys.glob(".*.part")):
                path.unlink(missing_ok=True)
            ws.store_keys(Keyring((KeySet.generate(name),)), locked=locked, write=files.create)
            Ledger.create(ws.ledger_file, ws.keyring())
        keys = ws.keyring().sets[0]
        for path, content in (
            (ws.keys / ".gitignore", _GITIGNORE),
            (ws.public_key, signing.to_pem(keys.party.signing_key)),
            (ws.card, keys.card().to_bytes()),
        ):
            if not path.exists():
                files.replace(path, content)
        unfinished.unlink()
    return _identity(ws, keys.party)


def _require_new(ws: Workspace) -> None:
    for path in (ws.locked_keys, ws.unlocked_keys, ws.public_key, ws.card, ws.ledger_file):
        if path.exists():
            raise BadInput(
                f"{path} already exists and will not be overwritten.",
                "Use this workspace as it is, or start another with --workspace."
                if ws.ledger_file.exists()
                else "Its ledger is missing: restore that, or start another workspace with --workspace.",
            )


def rotate(ws: Workspace) -> Identity:
    with ws.ledger() as ledger, revising(ws, ledger) as writer:
        history, outgoing = writer.history, writer.owner_keys
        incoming = KeySet.generate(outgoing.name)
        # Store the new keys beside the old before the ledger names them, so that a kill loses neither.
        writer.keyring = Keyring((*writer.keyring.sets, incoming))
        ws.store_keys(writer.keyring, locked=ws.locked_keys.exists(), write=files.replace)
        card = incoming.card(replaces=outgoing.party)
        rotation = outgoing.sign(key_subject(incoming.party), Rotation(card=card, date=today()))
        writer.append(entries.Rotate(rotation=rotation))
        for holdout in history.holdouts.values():
            if not holdout.retired and not holdout.custodian_key:
                reencrypt(ws, writer, holdout, holdout.manifest.co_custodians)
    return _identity(ws, incoming.party)


def _identity(ws: Workspace, party: Party) -> Identity:
    private = ws.locked_keys if ws.locked_keys.exists() else ws.unlocked_keys
    return Identity(party.name, signing.fingerprint(party.signing_key), ws.public_key, ws.card, private)
