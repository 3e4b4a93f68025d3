"""What the harness has found out about images, so that it need not export or search one on every run.

Each note follows from the content that its key is the digest of, so none goes out of date, and any may be deleted.
They lie with the user's state and not in a cache folder, which is often shared: a note can decide what is signed.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from harness import files
from harness.errors import HarnessError
from harness.version import VERSION


def recall(kind: str, digest: str) -> list[str]:
    """Empty if there is no such note, or it can't be read."""
    with suppress(OSError, RuntimeError, ValueError):
        path = _path(kind, digest)
        if path.stat().st_uid == os.geteuid():
            match json.loads(path.read_bytes()):
                case [*values] if all(isinstance(value, str) for value in values):
                    return values
    return []


def note(kind: str, digest: str, values: list[str]) -> list[str]:
    """Returns `values`. Without a home folder to write in, they are just found out again."""
    with suppress(HarnessError, OSError, RuntimeError):
        path = _path(kind, digest)
        files.make_private_folder(path.parent)
        path.write_text(json.dumps(values))  # Half of it is not JSON, and so is no note.
    return values


def _path(kind: str, digest: str) -> Path:
    name = hashlib.sha256(f"{VERSION} {kind} {digest}".encode()).hexdigest()
    return files.state_home() / "holdout-harness/images" / name
