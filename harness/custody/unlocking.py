"""Opening the key file in a process of its own.

pyrage holds Python's lock for the seconds that scrypt takes, so no other thread could send an archive meanwhile.
"""

import subprocess
import sys
from base64 import b64decode, b64encode

import pyrage

from harness.custody.secrecy import forbid_dumps


def decrypt_apart(data: bytes, passphrase: str) -> bytes:
    """Raises CalledProcessError if the passphrase is wrong. The secrets cross pipes alone."""
    request = b64encode(passphrase.encode()) + b"\n" + data
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.run(command, input=request, capture_output=True, check=True).stdout


if __name__ == "__main__":
    forbid_dumps()
    encoded, _, locked = sys.stdin.buffer.read().partition(b"\n")
    sys.stdout.buffer.write(pyrage.passphrase.decrypt(locked, b64decode(encoded).decode()))
