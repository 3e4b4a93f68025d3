"""The folder that `agree --out` writes for a team or a pilot."""

from collections.abc import Sequence
from pathlib import Path

from harness import files
from harness.custody import legal_terms
from harness.custody.holdout_folder import MANIFEST
from harness.custody.legal_terms import Document, is_staged
from harness.custody.workspace import Workspace
from harness.errors import BadInput, CheckFailed, NotReady
from harness.trust.bundle import Bundle, decode, unverified
from harness.trust.history import History
from harness.trust.statements import Agreement

AGREEMENT = "agreement.json"
ROTATIONS = "rotations.json"
CUSTODIAN_KEY = "signing.pub"
TERMS = "terms"
COPY = "holdout.age"
PLATFORM = "platform.txt"


def require_usable(ws: Workspace, folder: Path, agreement: Agreement) -> None:
    """The folder must be new, empty, or one that was written for an earlier agreement of the same kind."""
    if not _contents(folder):
        return
    try:
        earlier = unverified(Bundle.parse(files.read(folder / AGREEMENT)), Agreement).predicate
    except (BadInput, CheckFailed):
        earlier = None
    if not earlier or _addressee(earlier) != _addressee(agreement):
        raise BadInput(
            f"{folder} is not empty, and is not the folder of an earlier agreement like this one.",
            "Name a new folder.",
        )
    for path in _contents(folder / TERMS):
        sha256 = legal_terms.read(path).sha256
        if sha256 != agreement.terms and not legal_terms.stored(ws, sha256):
            raise BadInput(
                f"{path} is not the terms of any agreement, and will not be overwritten.",
                "Move it away, or name a new folder.",
            )


def write(folder: Path, history: History, signed: Bundle, terms: Document | None, copy: bytes | None) -> None:
    """Call it after the commit, so that no folder exists that the ledger does not record."""
    agreement = unverified(signed, Agreement).predicate
    # The agreement goes first, because `require_usable` knows a half-written folder by it.
    contents = {
        AGREEMENT: signed.to_bytes(),
        MANIFEST: history.holdout(agreement.holdout).current.bundle.to_bytes(),
        ROTATIONS: rotations_file(history.rotations),
        **({COPY: copy} if copy else {CUSTODIAN_KEY: history.key_file.to_bytes()}),
    }
    if not copy and (platform := _engines_platform()):
        contents[PLATFORM] = f"{platform}\n".encode()
    for name, content in contents.items():
        files.replace(folder / name, content)
    with files.writing(folder):
        for path in [*folder.glob(".*.part"), *(folder / TERMS).glob(".*.part"), *_contents(folder / TERMS)]:
            path.unlink()
    if terms:
        files.replace(files.make_folder(folder / TERMS) / terms.name, terms.content)


def _engines_platform() -> str | None:
    """What a team must build for. It is not signed: it describes a machine, which may change, and binds nobody."""
    from harness.sandbox import engine, platforms  # docker-py is slow to import.

    try:
        with engine.connect() as found:
            return platforms.of_engine(found)
    except NotReady:
        return None


def rotations_file(rotations: Sequence[Bundle]) -> bytes:
    return b"[%b]\n" % b",".join(rotation.to_bytes() for rotation in rotations)


def read_rotations(folder: Path) -> tuple[Bundle, ...]:
    return decode(files.read(folder / ROTATIONS), tuple[Bundle, ...], "list of key rotations")


def _addressee(agreement: Agreement) -> tuple[str, str, bool]:
    return agreement.lineage, agreement.organisation, agreement.self_run is not None


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if not is_staged(path) and path.name != ".DS_Store"]
