"""A second operator's allowance: the folder that `share --out` writes, and its place in their own workspace."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody import holdout_folder, reservations, sealed
from harness.custody.agreement_folder import COPY, CUSTODIAN_KEY, ROTATIONS, read_rotations, rotations_file
from harness.custody.ledger import Writer
from harness.custody.workspace import Workspace
from harness.errors import BadInput, CheckFailed
from harness.text import counted, excerpt
from harness.trust import entries
from harness.trust.authority import Authority
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, unverified
from harness.trust.confirmations import Allowance, allowance_for
from harness.trust.confirmed import open_allowance
from harness.trust.history import History
from harness.trust.keyfile import KeyFile
from harness.trust.signing import Signed
from harness.trust.statements import Manifest, Party, today

ALLOWANCE = "allowance.json"
DEFAULT_CONFIRMATIONS, MAX_CONFIRMATIONS = 4, 10_000


@dataclass(frozen=True)
class Received:
    """An allowance that the custodian with `keys` signed, and the copy of the holdout that it names."""

    allowance: Signed[Allowance]
    rotations: tuple[Bundle, ...]
    keys: KeyFile
    ciphertext: sealed.Ciphertext


def require_usable(folder: Path, holdout: Holdout, operator: Party) -> None:
    """The folder must be new, empty, or that of an earlier allowance for the same operator and holdout."""
    if any(not path.name.startswith(".") for path in folder.glob("*")):
        try:
            earlier = written_in(folder)
        except (BadInput, CheckFailed):
            earlier = None
        if not earlier or (earlier.lineage, earlier.operator) != (holdout.manifest.lineage, operator):
            raise BadInput(
                f"{folder} is not empty, and is not the folder of an earlier allowance like this one.",
                "Name a new folder.",
            )
    files.check_writable(files.make_folder(folder) / ALLOWANCE, replacing=b"")


def enter(writer: Writer, holdout: Holdout, operator: Party, confirmations: int | None) -> Bundle:
    """Pay for as many of these confirmations as were not paid for before, and sign the allowance."""
    if confirmations is not None and not 1 <= confirmations <= MAX_CONFIRMATIONS:
        raise BadInput(
            f"{confirmations} confirmations is out of range.", f"Choose from 1 to {MAX_CONFIRMATIONS}."
        )
    before = writer.history.second_runs.allowed.get(
        allowance_for(holdout.manifest, operator, 1, today()).account, 0
    )
    allowance = allowance_for(
        holdout.manifest, operator, confirmations or before or DEFAULT_CONFIRMATIONS, today()
    )
    added = allowance.confirmations - before
    if added < 0:
        raise BadInput(
            f"{operator.name} already has an allowance of {counted(before, 'confirmation')}, and nothing is refunded.",
            "Give the number in all, or leave --confirmations out to write the folder again.",
        )
    reservations.require_unreserved(
        holdout, added * allowance.bits, f"An allowance of {counted(added, 'more confirmation')} costs"
    )
    signed = writer.owner_keys.sign(holdout.current.subject, allowance)
    writer.append(entries.Allow(allowance=signed))
    return signed


def write_folder(ws: Workspace, history: History, signed: Bundle, folder: Path) -> None:
    """Call it after the commit, so that no allowance exists that the holdout has not paid for."""
    name = unverified(signed, Allowance).predicate.holdout
    ciphertext = holdout_folder.locate(ws.holdout_folder(name), history.holdout(name).current)
    _write(folder, signed, tuple(history.rotations), ciphertext.path)


def written_in(folder: Path) -> Allowance:
    """What the folder says, with no signature checked."""
    return unverified(Bundle.parse(files.read(folder / ALLOWANCE)), Allowance).predicate


def is_allowance(folder: Path) -> bool:
    return (folder / ALLOWANCE).exists()


def accept(ws: Workspace, source: Path, keys: KeyFile) -> Allowance:
    received = _read(source, keys)
    allowance = received.allowance.predicate
    with ws.ledger() as ledger, ledger.unchanging():
        if allowance.operator not in ledger.read().owners:
            raise BadInput(
                f"The allowance was made for {allowance.operator.name}, who does not own this workspace.",
                "Accept it in the workspace whose keys/card.json the custodian was sent.",
            )
        sealed.open_plaintext(received.ciphertext, ws.keyring().identities)
        home = _home(ws, allowance.lineage, allowance.edition)
        files.make_private_folder(home.parent)
        _write(
            files.make_private_folder(home),
            received.allowance.bundle,
            received.rotations,
            received.ciphertext.path,
        )
        files.replace(home / CUSTODIAN_KEY, keys.to_bytes())
    return allowance


def find(ws: Workspace, manifest: Manifest) -> Received:
    """The accepted allowance for this edition."""
    home = _home(ws, manifest.lineage, manifest.edition)
    if not (home / CUSTODIAN_KEY).exists():
        raise BadInput(
            f"This workspace has no allowance to confirm results on edition {manifest.edition} of "
            f"{excerpt(manifest.name)}.",
            f"The custodian writes one with `harness share CARD --holdout {manifest.name} --out DIR`. The "
            "co-custodian takes it into a workspace of their own with `harness accept DIR --key KEY`.",
        )
    return _read(home, KeyFile.parse(files.read(home / CUSTODIAN_KEY), str(home / CUSTODIAN_KEY)))


def _home(ws: Workspace, lineage: str, edition: int) -> Path:
    # Hashed, since a lineage is another party's text.
    return ws.path / "allowances" / hashlib.sha256(f"{lineage} {edition}".encode()).hexdigest()[:16]


def _read(folder: Path, keys: KeyFile) -> Received:
    rotations = read_rotations(folder)
    signed = open_allowance(Bundle.parse(files.read(folder / ALLOWANCE)), Authority(keys, rotations))
    copy = sealed.Ciphertext(folder / COPY, signed.subject.digest.sha256, signed.predicate.plaintext_hmac)
    return Received(signed, rotations, keys, copy)


def _write(folder: Path, signed: Bundle, rotations: tuple[Bundle, ...], ciphertext: Path) -> None:
    # The allowance goes first, because `require_usable` knows a half-written folder by it.
    files.replace(folder / ALLOWANCE, signed.to_bytes())
    files.replace(folder / ROTATIONS, rotations_file(rotations))
    with files.reading(ciphertext) as stream:
        files.replace(folder / COPY, stream.read())
