"""Opening the key file in a process of its own.

pyrage holds Python's lock for the seconds that scrypt takes, so no other thread could talk to the engine meanwhile.
"""

import subprocess
import sys
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

from harness.children import environment_for_child
from harness.custody import passphrase_file
from harness.custody.secrecy import forbid_dumps

# scrypt reads a gigabyte in random order. In pages of 2 MiB that takes less time, and less from a load beside it.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class Unlocking:
    """It begins at once. The passphrase and the keys cross pipes alone."""

    def __init__(self, locked: bytes, passphrase: str) -> None:
        forbid_dumps()
        self._locked = locked
        request = b64encode(passphrase.encode()) + b"\n" + locked
        command = [sys.executable, "-P", "-m", __name__]
        environment = _HUGE_PAGES | environment_for_child()
        waiter = ThreadPoolExecutor(1)
        self._done = waiter.submit(
            subprocess.run,
            command,
            input=request,
            capture_output=True,
            check=True,
            env=environment,
        )
        waiter.shutdown(wait=False)

    def plaintext_of(self, locked: bytes) -> bytes | None:
        """Wait for it. None if the file has changed since, or did not open."""
        if locked != self._locked or self._done.exception():
            return None
        return bytes(self._done.result().stdout) or None


if __name__ == "__main__":
    forbid_dumps()
    encoded, _, locked = sys.stdin.buffer.read().partition(b"\n")
    sys.stdout.buffer.write(passphrase_file.unlock(locked, b64decode(encoded).decode()) or b"")
