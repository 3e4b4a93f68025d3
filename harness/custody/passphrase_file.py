"""Age files under a passphrase.

age chooses scrypt's cost, and the most that it will pay to open a file, by timing a few milliseconds of work.
On a busy machine that sample can be far too slow, and pyrage has no setting for either. So it is taken again.
"""

import re

import pyrage

from harness.errors import NotReady

LEAST_WORK_FACTOR = 18
"""What the `age` program always uses: scrypt with 2**18 rounds, and 256 MiB."""
_TRIES = 5
_WORK_FACTOR = re.compile(rb"age-encryption\.org/v1\n-> scrypt \S+ (\d+)\n")


def lock(plaintext: bytes, passphrase: str) -> bytes:
    """On a machine that is too slow for `LEAST_WORK_FACTOR`, the dearest of a few tries."""
    best = b""
    for _ in range(_TRIES):
        best = max(best, bytes(pyrage.passphrase.encrypt(plaintext, passphrase)), key=work_factor)
        if work_factor(best) >= LEAST_WORK_FACTOR:
            break
    return best


def unlock(locked: bytes, passphrase: str) -> bytes | None:
    """None if the passphrase is wrong or the file is damaged."""
    for _ in range(_TRIES):
        try:
            return bytes(pyrage.passphrase.decrypt(locked, passphrase))
        except (pyrage.DecryptError, OSError) as error:
            if not str(error).startswith("Excessive work"):
                return None
    raise NotReady(
        f"The file's passphrase was set with scrypt's work factor {work_factor(locked)}, "
        "which age finds too slow to try on this machine.",
        "Try again when the machine is less busy, or on a faster one.",
    )


def work_factor(locked: bytes) -> int:
    return int(found[1]) if (found := _WORK_FACTOR.match(locked)) else 0
