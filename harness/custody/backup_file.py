"""A backup's format: a tar archive of the workspace's files, encrypted by age with a passphrase."""

import io
import re
import tarfile
from collections.abc import Mapping

from harness import files
from harness.custody import passphrase_file
from harness.errors import BadInput
from harness.text import excerpt

MAX_SIZE = 2048 * files.MIB
LEDGER = "ledger/ledger.sqlite"
LOCKED_KEYS, UNLOCKED_KEYS = "keys/identity.age", "keys/identity.txt"
AGE_HEADER = b"age-encryption.org/v1\n-> scrypt "

_FORMAT_NAME, _FORMAT = "format", b"holdout-harness/backup/v1\n"
_MAX_MEMBERS = 100_000
_NAME = re.compile(
    r"keys/(identity\.(age|txt)|signing\.pub|card\.json|\.gitignore)"
    r"|ledger/(ledger\.sqlite|handover\.age|published-to\.json|lost-ciphertexts\.txt)"
    r"|ledger/(witnessed|cosigned\.json)|keys/witness\.vkey"
    r"|ledger/terms/[0-9a-f]{64}/(?!\.\.?\Z)[^/\0]{1,255}"
    r"|holdout_encrypted/[^\W_][\w.-]{0,63}/(manifest\.json|(earlier/)?(holdout|stand-in)-[0-9a-f]{16}\.age)"
)


def is_member(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def pack(members: Mapping[str, bytes], passphrase: str) -> bytes:
    # A verifier chooses the length of its evidence, so the file shows the ledger's size only as a power of two.
    ledger_size = len(members[LEDGER])
    padding = max(files.MIB, 1 << ledger_size.bit_length()) - ledger_size
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in {_FORMAT_NAME: _FORMAT, **members}.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o600
            archive.addfile(member, io.BytesIO(content))
        size = archive.offset + 2 * tarfile.RECORDSIZE + padding
    if size > MAX_SIZE - files.MIB:
        raise BadInput(
            f"The workspace is too large for a backup, whose limit is {MAX_SIZE // files.MIB} MiB.",
            "Copy its folders keys, ledger and holdout_encrypted while no command runs.",
        )
    stream.write(bytes(size - stream.tell()))
    return passphrase_file.lock(stream.getvalue(), passphrase)


def read(path: files.StrPath) -> bytes:
    """The file, still encrypted."""
    data = files.read(path, MAX_SIZE)
    if not data.startswith(AGE_HEADER):
        raise _not_a_backup(path)
    return data


def unpack(data: bytes, passphrase: str, path: files.StrPath) -> dict[str, bytes]:
    """The members by name. Anyone can make such a file, so only plain files with a workspace's own names pass."""
    if (plaintext := passphrase_file.unlock(data, passphrase)) is None:
        raise BadInput(
            f"The passphrase is wrong, or {path} is damaged.", "Give the passphrase that it was made with."
        )
    members: dict[str, bytes] = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(plaintext), mode="r:") as archive:
            for member in archive:
                name = member.name
                plain = member.isreg() and not member.issparse() and member.size >= 0
                known = is_member(name) or name == _FORMAT_NAME
                if not (plain and known) or name in members or len(members) > _MAX_MEMBERS:
                    raise BadInput(
                        f"{path} holds {excerpt(name)}, which is no part of a backup.",
                        "Nothing was restored.",
                    )
                members[name] = plaintext[member.offset_data : member.offset_data + member.size]
                if name == _FORMAT_NAME and members[name] != _FORMAT:
                    raise BadInput(f"{path} was written by a later version.", "Upgrade holdout-harness.")
    except (tarfile.TarError, ValueError, OverflowError, RecursionError):
        raise _not_a_backup(path) from None
    one_key_file = (LOCKED_KEYS in members) != (UNLOCKED_KEYS in members)
    if not members.pop(_FORMAT_NAME, None) or not members.get(LEDGER) or not one_key_file:
        raise _not_a_backup(path)
    return members


def _not_a_backup(path: files.StrPath) -> BadInput:
    return BadInput(f"{path} is not a backup.", "Name a file written by `harness backup`.")
