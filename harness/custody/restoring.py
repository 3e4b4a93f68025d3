"""Restoring a backup, and catching up with what was published since. Neither signs anything."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from harness import files, published
from harness.custody import backup_file, handover, identity, inventory
from harness.custody.backups import backup_passphrase
from harness.custody.cards import read_card
from harness.custody.keys import Keyring
from harness.custody.ledger import Ledger
from harness.custody.secrecy import forbid_dumps
from harness.custody.workspace import Workspace
from harness.errors import BadInput, CheckFailed
from harness.trust.audit import audit_ledger
from harness.trust.history import History
from harness.trust.statements import Party

_UNFINISHED = ".restore-unfinished"


@dataclass(frozen=True, slots=True)
class Restored:
    """A workspace after `restore`."""

    entries: int
    """How many entries its ledger has."""
    caught_up: int
    """How many of those came from the published folder."""
    ready: bool
    """It can sign: it has the current keys and ciphertexts, and nothing shows that it is behind."""
    losses: list[str]
    """What could not be recovered, each with how to go on."""


def restore(
    ws: Workspace, file: Path | None, site: Path | None, give_up: Callable[[str], None] | None
) -> Restored:
    """`give_up` is given if later entries may be abandoned, and is told first what that means."""
    caught_up, keyring = _unpack(ws, file, site) if file else (0, None)
    with ws.ledger() as ledger:
        with ledger.unchanging():
            if site:
                caught_up += 0 if file else _catch_up(ledger, site)
                ledger.freshness().remember_site(site)
        if give_up and (leads := ledger.freshness().leads()):
            give_up(
                f"{ledger.freshness().refusal(leads).cause}\n"
                "Going on gives up the entries that it lacks, for good. Their runs will count against no budget, "
                "their numbers will be used again, and anyone who holds one of their results or checkpoints can "
                "prove that the ledger was forked."
            )
            ledger.freshness().forget(leads)
        with ledger.unchanging():
            restored = _take_stock(ws, ledger, keyring, caught_up)
    files.remove(ws.path / _UNFINISHED)
    return restored


def _unpack(ws: Workspace, file: Path, site: Path | None) -> tuple[int, Keyring]:
    """Everything is checked in memory, and the ledger is written last: without it, nothing can sign."""
    data = backup_file.read(file)
    mark = hashlib.sha256(data).hexdigest().encode()
    _require_empty(ws, mark)
    forbid_dumps()
    passphrase = backup_passphrase(ws)
    members = backup_file.unpack(data, passphrase, file)
    if locked := members.get(backup_file.LOCKED_KEYS):
        keyring = Keyring.from_bytes(locked, passphrase)
    else:
        keyring = Keyring.from_bytes(members.get(backup_file.UNLOCKED_KEYS, b""), None)
    with Ledger(file, members.pop(backup_file.LEDGER)) as copy:
        origin = copy.audited().history.origin
        caught_up = _catch_up(copy, site) if site else 0
        image = copy.image()
    with files.locked(files.make_folder(ws.path), "another `harness restore`"):
        _require_empty(ws, mark)
        if (
            ws.ledger_file.exists()
        ):  # An interrupted restore got this far, and the ledger may have grown since.
            with ws.ledger() as ledger, ledger.unchanging():
                if ledger.read().origin != origin:
                    raise _not_empty(ws.ledger_file.parent)
                return _catch_up(ledger, site) if site else 0, ws.unlock()
        files.replace(ws.path / _UNFINISHED, mark)
        for name, content in (*members.items(), (backup_file.LEDGER, image)):
            top, *inner, last = name.split("/")
            folder = files.make_private_folder(ws.keys if top == "keys" else ws.path / top)
            for part in inner:
                folder = files.make_private_folder(folder / part)
            for leftover in folder.glob(".*.part"):
                files.remove(leftover)
            private = name.startswith(("ledger/", "keys/identity."))
            files.replace(folder / last, content, mode=0o600 if private else 0o666)
    return caught_up, keyring


def _require_empty(ws: Workspace, mark: bytes) -> None:
    if not files.holds(ws.path / _UNFINISHED, mark):
        for folder in (ws.keys, ws.ledger_file.parent, ws.path / "holdout_encrypted"):
            if folder.is_dir() and any(folder.iterdir()):
                raise _not_empty(folder)


def _not_empty(folder: Path) -> BadInput:
    return BadInput(
        f"{folder} is not empty, and a backup is restored only into an empty workspace.",
        "Name a new folder with --workspace. To catch this one up, run `harness restore --site DIR` with no file.",
    )


def _catch_up(ledger: Ledger, site: Path) -> int:
    """How many entries the site had beyond the ledger."""
    ours, publication = ledger.read(), published.read(site)
    # Read once, so that the lines that are stored are those that were audited.
    lines: list[bytes] = []

    def kept() -> Iterator[bytes]:
        for line in publication.lines:
            lines.append(line)
            yield line

    # The first key, since the site may be from before a rotation. The comparison below covers the later ones.
    theirs = audit_ledger(replace(publication, lines=kept()), [ours.owners[0].signing_key]).history
    shared = min(len(ours.tree), len(theirs.tree))
    if ours.tree.root(shared) != theirs.tree.root(shared):
        raise CheckFailed(
            f"{site} and this workspace's ledger have different entries, so neither continues the other.",
            "Restore a backup from before they parted into an empty workspace, with this --site.",
        )
    if len(lines) > shared:
        ledger.extend(replace(publication, lines=lines))
    return len(lines) - shared


def _take_stock(ws: Workspace, ledger: Ledger, keyring: Keyring | None, caught_up: int) -> Restored:
    history = ledger.read()
    blocking, losses = [], []
    if leads := ledger.freshness().leads():
        blocking.append(str(ledger.freshness().refusal(leads)))
    parties = _own_parties(ws, keyring)
    if history.owner in parties:
        identity.write_owner_files(ws, history)
    elif handover.is_waiting(history) and ws.handover_file.exists():
        losses.append("The workspace was handed over. The successor takes it up with their own keys.")
    elif not any(party in history.writers for party in parties):
        blocking.append(
            f"The ledger now belongs to later keys, those of {history.owner.name}, and nothing can be signed "
            "without them. Restore a later backup, or put those keys back and name them with --keys. "
            "If they are lost, start a new workspace and seal the fixtures again."
        )
    inventory.find_stand_ins(ws, history)
    lost = [item for item in inventory.items(ws, history) if item.state != "sound"]
    inventory.note_lost(ws, lost)
    for item in lost:
        text = (
            f"The ciphertext of {item} is {item.state}. Put {item.ciphertext.path} back if you have a copy."
        )
        if not item.in_use:
            losses.append(f"{text} Without it, that edition's evidence can't be read or rescored.")
        elif item.holdout.custodian_key:
            blocking.append(f"{text} Otherwise ask its custodian for a new grant.")
        else:
            blocking.append(
                f"{text} Otherwise run `harness reseal FILE --name {item.holdout.manifest.name}`."
            )
    losses.extend(_lost_from_runs(ws, ledger, history))
    return Restored(len(history.tree), caught_up, not blocking, blocking + losses)


def _own_parties(ws: Workspace, keyring: Keyring | None) -> list[Party]:
    """Catching up needs no passphrase, so locked keys are known by their card."""
    if not keyring and ws.locked_keys.exists():
        return [read_card(ws.card)] if ws.card.exists() else []
    if not keyring and not ws.unlocked_keys.exists():
        return []
    return [keys.party for keys in (keyring or ws.unlock()).sets]


def _lost_from_runs(ws: Workspace, ledger: Ledger, history: History) -> Iterator[str]:
    without_evidence = []
    for run in history.runs.values():
        terms = run.charge.terms
        named = f"run {terms.run} of {terms.organisation} on {run.charge.holdout}"
        if run.attested_at is None:
            if not ws.progress_file(run.position).exists():
                files.make_private_folder(ws.progress_file(run.position).parent)
                yield (
                    f"The answers of {named} are lost, and it is unfinished here. If it was finished, catch up "
                    "from a later publication first. If not, repeat its `harness evaluate`, or close it with "
                    f"`harness ledger void {run.position}`."
                )
        # An imported or rescored result has one entry, and no evidence of its own.
        elif (
            run.status == "scored"
            and run.attested_at != run.position
            and not ledger.evidence(run.attested_at)
        ):
            without_evidence.append(named)
    if without_evidence:
        yield (
            f"The evidence of {', '.join(without_evidence)} is lost, since it is never published. "
            "Each result stands, but can't be rescored, compared with --sign, or shown by `harness evidence`."
        )
