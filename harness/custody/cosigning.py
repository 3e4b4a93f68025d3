"""A custodian's cosignatures: taken from files, asked for by c2sp.org/tlog-witness, and kept."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness import files, published
from harness.errors import BadInput, CheckFailed, NotReady
from harness.text import excerpt
from harness.trust import witnesses
from harness.trust.audit import Audited
from harness.trust.checkpoint import LOG_SIGNATURE, Note, NoteKey

_MAX_REPLY = 1 << 16
_ATTEMPTS = 3
_MAX_KEYS = 4
"""Of one witness, which could otherwise take up the room of all the others."""


def kept(ledger_folder: Path, site: Path, audited: Audited) -> list[Note]:
    """What the workspace has kept, and what the site has, which may be more after a restore."""
    notes = []
    for path in (ledger_folder / published.WITNESSED, site / published.WITNESSED):
        if path.is_file():
            try:
                notes += Note.parse_all(files.read(path), "file")
            except CheckFailed:
                raise BadInput(
                    f"{path} is damaged.", "Restore it, or delete it and lose its cosignatures."
                ) from None
    return [*filter(audited.had, notes), audited.note]


def keep(ledger_folder: Path, notes: Iterable[Note]) -> bytes:
    """Store the notes, and return them as the site has them."""
    path, content = ledger_folder / published.WITNESSED, b"".join(note.to_bytes() for note in notes)
    if len(content) > published.MAX_FILE:
        raise BadInput(
            f"The cosignatures come to over {published.MAX_FILE // files.MIB} MiB.",
            f"Take the oldest out of {path}, and out of the site's copy.",
        )
    if content and not files.holds(path, content):
        files.replace(path, content)
    return content


def behind(audited: Audited) -> list[str]:
    """The witnesses of the last checkpoint that had any, if they have not cosigned the present one."""
    earlier = [note for note in audited.witnessed if note.head.size < audited.checkpoint.size]
    present = {line[:2] for line in witnesses.cosignatures(audited.note)}
    former = (line for note in earlier[-1:] for line in witnesses.cosignatures(note))
    return list(dict.fromkeys(line.name for line in former if line[:2] not in present))


def read(path: files.StrPath, audited: Audited) -> Note:
    """A file that `witness` wrote, or any checkpoint of this ledger with cosignatures under it."""
    try:
        note = Note.parse(files.read(path, files.MIB))
    except CheckFailed:
        note = None
    if not note or not witnesses.cosignatures(note):
        raise BadInput(f"{path} is not a cosigned checkpoint.", "Name a file written by `harness witness`.")
    if not audited.had(note):
        raise CheckFailed(
            f"{path} is for a checkpoint that this ledger never had.",
            "Check that it is the right file, and that this workspace is not an old copy.",
        )
    return note


def log_keys(audited: Audited) -> list[str]:
    """What a witness's operator must be given: the keys that may now sign a checkpoint, as vkeys."""
    writers = dict.fromkeys(party.log_key for party in audited.history.writers)
    return [str(NoteKey(audited.checkpoint.origin, LOG_SIGNATURE, key)) for key in writers]


def check_addresses(addresses: Sequence[str]) -> None:
    if addresses:
        from harness import remote

        for address in addresses:
            remote.allowed(address)


def ask(address: str, audited: Audited) -> Note:
    """The ledger's checkpoint, with this witness's cosignatures under it."""
    from harness import remote

    url, client, size = remote.allowed(address), remote.Client(), audited.checkpoint.size
    url = url._replace(path=(url.path or "").removesuffix("/add-checkpoint").rstrip("/") + "/add-checkpoint")
    note, witness = witnesses.with_latest(audited.note, []).to_bytes(), f"The witness at {excerpt(address)}"
    old = 0  # The witness answers a wrong guess with the size that it last cosigned.
    for _ in range(_ATTEMPTS):
        proof = audited.history.tree.consistency_proof(old, size) if old else []
        hashes = b"".join(b64encode(digest) + b"\n" for digest in proof)
        reply = client.request("POST", url, _MAX_REPLY, b"old %d\n%b\n%b" % (old, hashes, note))
        stated = reply.status == 409 and re.fullmatch(rb"[0-9]{1,19}\n", reply.body)
        if not stated or int(reply.body) == old:
            break
        if (old := int(reply.body)) > size:
            raise CheckFailed(
                f"{witness} has cosigned {old} entries of this ledger, and the workspace has only {size}.",
                "Use the latest copy of the workspace, or catch up with `harness restore --site DIR`.",
            )
    if reply.status in (409, 422):
        raise CheckFailed(
            f"{witness} refuses: it has cosigned another history of this ledger.",
            "Another copy of this workspace has been in use. Go on from that copy.",
        )
    if reply.status in (403, 404):
        raise BadInput(
            f"{witness} does not know this ledger or its key (HTTP {reply.status}).",
            f"Check the address, and ask its operator to add the origin {audited.checkpoint.origin} "
            f"with the key {' and the key '.join(log_keys(audited))}",
        )
    try:
        cosigned = Note.parse(note + reply.body) if reply.status == 200 else None
    except CheckFailed:
        cosigned = None
    if not cosigned or not witnesses.cosignatures(cosigned):
        raise NotReady(f"{witness} answered HTTP {reply.status}, with no cosignature.", "Check the address.")
    if len(witnesses.cosignatures(cosigned)) > _MAX_KEYS:
        raise NotReady(f"{witness} sent over {_MAX_KEYS} cosignatures.", "Tell its operator.")
    return cosigned
