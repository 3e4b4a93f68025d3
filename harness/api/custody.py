"""Keys and who holds them: `init`, `rotate` and `share`."""

from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody.keys import Keyring, KeySet, key_subject
from harness.custody.ledger import Ledger
from harness.custody.revisions import reencrypt, revising
from harness.custody.secrecy import forbid_dumps, guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput, CheckFailed
from harness.text import clean_name
from harness.trust import chain, entries, signing
from harness.trust.bundle import Bundle
from harness.trust.statements import Manifest, Party, Rotation, today

_GITIGNORE = b"# Private keys stay out of git.\nidentity.*\n"


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    fingerprint: str
    public_key: Path
    card: Path
    private_keys: Path


@guarded
def init(name: str = "Custodian", *, locked: bool = True, workspace: Where = None) -> Identity:
    """Make a workspace's keys and its ledger. With `locked`, the keys need the workspace's passphrase."""
    ws, name = Workspace.of(workspace), clean_name(name, "workspace")
    # This mark tells a killed `init` from a workspace that has lost its ledger, which must not start afresh.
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
            # Keys that have no ledger yet were never shown to anyone.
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


@guarded
def rotate(*, workspace: Where = None) -> Identity:
    """Replace every key, and re-encrypt the active holdouts. Budgets and attestations carry on."""
    ws = Workspace.of(workspace)
    with ws.ledger() as ledger, revising(ws, ledger) as writer:
        history, outgoing = writer.history, writer.owner_keys
        incoming = KeySet.generate(outgoing.name)
        # The file only gains keys, and does so first: whatever the ledger ends up naming is in it.
        writer.keyring = Keyring((*writer.keyring.sets, incoming))
        ws.store_keys(writer.keyring, locked=ws.locked_keys.exists(), write=files.replace)
        card = incoming.card(replaces=outgoing.party)
        rotation = outgoing.sign(key_subject(incoming.party), Rotation(card=card, date=today()))
        writer.append(entries.Rotate(rotation=rotation))
        for holdout in history.holdouts.values():
            if not holdout.retired and not holdout.custodian_key:
                reencrypt(ws, writer, holdout, holdout.manifest.co_custodians)
    return _identity(ws, incoming.party)


@guarded
def share(card: files.StrPath, *, holdout: str, remove: bool = False, workspace: Where = None) -> Manifest:
    """Add or remove a co-custodian, who can open the holdout and evaluate on it in this workspace."""
    ws, party = Workspace.of(workspace), read_card(card)
    with ws.ledger() as ledger, revising(ws, ledger) as writer:
        shared = writer.history.holdout(holdout)
        shared.require_ours()
        others = tuple(other for other in shared.manifest.co_custodians if other != party)
        if remove:
            if party not in shared.manifest.co_custodians:
                raise BadInput(f"{party.name} is not a co-custodian of {holdout}.", "Check the card.")
        elif party in shared.manifest.holders:
            raise BadInput(f"{party.name} already holds {holdout}.", "Nothing more is needed.")
        reencrypt(ws, writer, shared, others if remove else (*others, party))
    return shared.manifest


def read_card(path: files.StrPath) -> Party:
    try:
        party = chain.open_card(Bundle.parse(files.read(path))).party
    except CheckFailed as error:
        raise BadInput(
            f"{path} is not a valid card. {error.cause}", "Ask for their keys/card.json."
        ) from None
    clean_name(party.name, "card")
    return party


def _identity(ws: Workspace, party: Party) -> Identity:
    private = ws.locked_keys if ws.locked_keys.exists() else ws.unlocked_keys
    return Identity(party.name, signing.fingerprint(party.signing_key), ws.public_key, ws.card, private)
