"""Checking a workspace's keys, ciphertexts and ledger. It changes nothing, and waits for no run."""

import re
import shutil
from collections.abc import Iterator

from harness import files
from harness.custody import handover, holdout_folder, inventory, sealed
from harness.custody.backup_file import AGE_HEADER
from harness.custody.cards import read_card
from harness.custody.freshness import Freshness
from harness.custody.keys import Keyring
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.errors import BadInput, HarnessError
from harness.kit.findings import Finding
from harness.trust.history import History
from harness.trust.keyfile import KeyFile

_ENOUGH_DISK = 100 * files.MIB
# An age header, then a nonce, a tag and at least the 380 bytes of one key set.
_LOCKED_KEYS = re.compile(re.escape(AGE_HEADER) + rb"\S{22} \d+\n\S{43}\n--- \S{43}\n.{412,}", re.S)


def check_workspace(ws: Workspace) -> Iterator[Finding]:
    if not _is_workspace(ws):
        yield Finding("workspace", "ok", "There is none here; `harness init` makes one.")
        return
    history = None
    try:
        if not ws.ledger_file.exists():
            raise BadInput(f"{ws.ledger_file} is missing.", "Restore a backup into an empty workspace.")
        with ws.ledger() as ledger, Ledger(ledger.path, ledger.image()) as copy:
            history = copy.audited().history
            yield Finding("ledger", "ok", f"{len(history.tree)} entries, owned by {history.owner.name}.")
            yield _freshness(copy.freshness())
    except HarnessError as error:
        yield Finding("ledger", "fail", str(error))
    keyring = None
    try:
        keyring = _open_keys(ws)
        yield _keys(ws, keyring, history)
    except HarnessError as error:
        yield Finding("keys", "fail", str(error))
    if history:
        yield from _holdouts(ws, keyring, history)
        free = shutil.disk_usage(ws.ledger_file).free
        status = free >= _ENOUGH_DISK
        yield Finding("disk", "ok" if status else "fail", f"{free // files.MIB} MiB free for the ledger.")


def _is_workspace(ws: Workspace) -> bool:
    """Any part of one counts, but for the sample holdout, which the source tree has."""
    own = ws.path / "keys"
    parts = [ws.ledger_file, *(own / name for name in ("identity.age", "identity.txt", "card.json"))]
    holdouts = ws.path.glob("holdout_encrypted/*/holdout-*.age")
    return any(path.exists() for path in parts) or any(path.parent.name != "sample" for path in holdouts)


def _freshness(freshness: Freshness) -> Finding:
    if leads := freshness.leads():
        return Finding("up to date", "fail", str(freshness.refusal(leads)))
    if freshness.is_recorded():
        return Finding(
            "up to date", "ok", "Nothing later was signed here, or is in a folder it was published to."
        )
    return Finding(
        "up to date",
        "warn",
        "This machine has no record of the ledger, so it can't tell. If the workspace is a copy, "
        "run `harness restore --site DIR` with the latest publication.",
    )


def _open_keys(ws: Workspace) -> Keyring | None:
    """None if they are locked and no passphrase is at hand."""
    if ws.locked_keys.exists() and not ws.has_passphrase():
        if not _LOCKED_KEYS.fullmatch(files.read(ws.locked_keys)):
            raise BadInput(f"{ws.locked_keys} is damaged.", "Restore it from a backup.")
        return None
    return ws.unlock()


def _keys(ws: Workspace, keyring: Keyring | None, history: History | None) -> Finding:
    card = read_card(ws.card)
    public = KeyFile.parse(files.read(ws.public_key), str(ws.public_key))
    if history and handover.is_waiting(history):
        if not ws.handover_file.exists():
            raise BadInput(f"{ws.handover_file} is missing.", "Put it back: it holds the ledger's only keys.")
        return Finding(
            "keys",
            "warn",
            f"The workspace was handed to {history.owner.name}. Their first command with --keys takes it up.",
        )
    parties = [keys.party for keys in keyring.sets] if keyring else [card]
    if history and not any(party in history.writers for party in parties):
        raise BadInput(
            f"The keys in {ws.keys} can't sign for this ledger, which belongs to {history.owner.name}.",
            "Restore the current keys, or name them with --keys or HARNESS_KEYS.",
        )
    if public.current != card.signing_key:
        raise BadInput(
            f"{ws.public_key} and {ws.card} are for different keys.",
            "Repeat `harness rotate` if it was interrupted, or restore them from a backup.",
        )
    if ws.unlocked_keys.exists():
        return Finding(
            "keys", "warn", f"{ws.unlocked_keys} has no passphrase. `harness passphrase` locks it."
        )
    if not keyring:
        return Finding(
            "keys",
            "warn",
            "They look whole, but were not opened. Pass --passphrase-file or set HARNESS_PASSPHRASE.",
        )
    return Finding("keys", "ok", "They open, and are the ledger's." if history else "They open.")


def _holdouts(ws: Workspace, keyring: Keyring | None, history: History) -> Iterator[Finding]:
    lost = inventory.known_lost(ws)
    for item in inventory.items(ws, history):
        name, path = f"holdout {item.holdout.manifest.name}", item.ciphertext.path
        if item.state != "sound":
            excused = not item.in_use and (item.holdout.retired or item.ciphertext.sha256 in lost)
            way_on = (
                ""
                if excused or item.in_use
                else " If it is lost for good, run `harness restore --accept-loss`."
            )
            detail = f"Edition {item.edition} is {item.state}: put {path} back from a backup.{way_on}"
            yield Finding(name, "warn" if excused else "fail", detail)
        elif item.current:
            try:
                holdout_folder.require_known_manifest(
                    ws.holdout_folder(item.holdout.manifest.name), item.holdout
                )
                opens = keyring and keyring.opens_for(item.holdout.manifest.holders)
                if keyring and opens:
                    sealed.open_plaintext(item.ciphertext, keyring.identities)
                yield Finding(name, "ok", f"Edition {item.edition} is whole{', and opens' if opens else ''}.")
            except HarnessError as error:
                yield Finding(name, "fail", str(error))
