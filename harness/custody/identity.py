"""A workspace's own keys: making them, and replacing them."""

from dataclasses import dataclass, replace
from pathlib import Path

from harness import files
from harness.custody import holdout_folder
from harness.custody.keys import Keyring, KeySet, key_subject
from harness.custody.ledger import Ledger, Writer
from harness.custody.revisions import reencrypt, revising
from harness.custody.secrecy import forbid_dumps
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.trust import entries, signing
from harness.trust.bundle import unverified
from harness.trust.history import History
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
    return describe(ws, keys.party)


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
    with ws.ledger() as ledger:
        with revising(ws, ledger) as writer:
            incoming = KeySet.generate(writer.owner_keys.name)
            files.remove(ws.handover_file)  # The owner is still here, so it is of an abandoned handover.
            # Store the new keys beside the old before the ledger names them, so that a kill loses neither.
            writer.keyring = ws.change_keys(lambda stored: replace(stored, sets=(*stored.sets, incoming)))
            enter_rotation(ws, writer, incoming)
        with ledger.unchanging():
            _write_key_files(ws, ledger.read())
    return describe(ws, incoming.party)


def enter_rotation(ws: Workspace, writer: Writer, incoming: KeySet) -> None:
    """Make `incoming` the owner, and re-encrypt the active holdouts. The writer's keyring must hold both sets."""
    outgoing = writer.owner_keys
    card = incoming.card(replaces=outgoing.party)
    rotation = outgoing.sign(key_subject(incoming.party), Rotation(card=card, date=today()))
    writer.append(entries.Rotate(rotation=rotation))
    for holdout in writer.history.holdouts.values():
        if not holdout.retired and not holdout.custodian_key:
            others = (party for party in holdout.manifest.co_custodians if party not in writer.history.owners)
            reencrypt(ws, writer, holdout, tuple(others))


def follow_handover(ws: Workspace, history: History) -> None:
    """Bring the files up to date after either half of a handover. Call it under the ledger's lock."""
    _write_key_files(ws, history)
    for name, holdout in history.holdouts.items():
        if not holdout.custodian_key:
            holdout_folder.tidy(ws.holdout_folder(name), holdout)


def write_owner_files(ws: Workspace, history: History) -> None:
    """signing.pub and the card, for a keys folder that holds the owner's keys."""
    _write_key_files(ws, history)
    if history.rotations:
        card = unverified(history.rotations[-1], Rotation).predicate.card.to_bytes()
        if not files.holds(ws.card, card):
            files.replace(ws.card, card)


def _write_key_files(ws: Workspace, history: History) -> None:
    """A successor's keys lie elsewhere, and the workspace's own signing.pub must not fall behind theirs."""
    for path in (ws.public_key, ws.path / "keys" / ws.public_key.name):
        if path.parent.is_dir() and not files.holds(path, content := history.key_file.to_bytes()):
            files.replace(path, content)


def describe(ws: Workspace, party: Party) -> Identity:
    private = ws.locked_keys if ws.locked_keys.exists() else ws.unlocked_keys
    return Identity(party.name, signing.fingerprint(party.signing_key), ws.public_key, ws.card, private)
