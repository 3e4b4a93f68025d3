"""The replies to an inbox: a folder for each submission, which holds its result or a message."""

import datetime
import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness import files, published
from harness.errors import NotReady
from harness.text import printable
from harness.trust.attestation import Verified
from harness.trust.bundle import Stated
from harness.trust.publication import Attachment
from harness.trust.statements import Submission, today

ATTESTATION = "attestation.json"
MESSAGE = "message.txt"
_QUEUE = ".queue"


@dataclass(frozen=True, kw_only=True, slots=True)
class SubmissionReply:
    """What became of one thing in an inbox. It is for the operator: the team gets only the files in `folder`."""

    submission: str
    """Its path, with anything unprintable spelt out."""
    status: Literal["scored", "not_better", "void", "failed", "refused", "damaged", "waiting", "skipped"]
    """A try was `not_better`; `failed` its rehearsal; is `waiting` for the operator; was `skipped` as no submission."""
    new: bool = False
    """This command entered its result or its failed rehearsal in the ledger."""
    organisation: str | None = None
    """Who signed it. This and the next two are None unless the signature was checked."""
    holdout: str | None = None
    """The holdout that it is for."""
    product: str | None = None
    """The name that the team gave its image."""
    folder: Path | None = None
    """The folder to send to the team."""
    attestation: Verified | None = None
    """Its result, with what has become of that in the ledger."""
    error: str | None = None
    """Why it has no score."""
    next_step: str | None = None
    """What the operator can do about that."""
    exit_status: int = 0
    """The status of a command that was given this submission alone."""


def folder_for(out: Path, submission: Stated[Submission]) -> Path:
    """Only for a submission that is known to be its organisation's, so that no one can write in another's."""
    return out / f"{_safe(submission.predicate.organisation)}-{submission.bundle.id[:16]}"


def folder_for_unverified(out: Path, source: Path) -> Path:
    """Named after the folder that it came in. No organisation's folder has a name that starts like this."""
    digest = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()
    return out / f"_unverified-{_safe(source.resolve().name)}-{digest[:16]}"


def _safe(name: str) -> str:
    """Letters and digits of any script, and few enough for any file system."""
    return "-".join(re.findall(r"[^\W_]+", name))[:40].rstrip("-") or "team"


def write_result(folder: Path, attachment: Attachment) -> None:
    with _updating(folder):
        if attachment.proof:
            _update(published.proof_path(folder / ATTESTATION), attachment.proof)
        _update(folder / ATTESTATION, attachment.attestation)
        (folder / MESSAGE).unlink(missing_ok=True)


def write_message(folder: Path, text: str) -> None:
    with _updating(folder):
        _update(folder / MESSAGE, f"{printable(text)}\n".encode())


def remove_message(folder: Path) -> None:
    with suppress(OSError):
        for path in (folder / MESSAGE, *folder.glob(".*.part")):
            path.unlink(missing_ok=True)
        folder.rmdir()


def _update(path: Path, content: bytes) -> None:
    if published.read_start(path, len(content) + 1) != content:
        files.replace(path, content)


@contextmanager
def _updating(folder: Path) -> Iterator[None]:
    with files.writing(folder):
        folder.mkdir(exist_ok=True)
        for left_by_a_kill in folder.glob(".*.part"):
            left_by_a_kill.unlink()
        yield
    # A file's time travels with it, and would tell this team how long the runs before its own took.
    midnight = datetime.datetime.combine(today(), datetime.time(), datetime.UTC).timestamp()
    for path in (*folder.iterdir(), folder):
        with suppress(OSError):  # Only a file's owner may set its time.
            if path.stat().st_mtime > midnight:
                os.utime(path, (midnight, midnight))


@contextmanager
def sole_writer(out: Path) -> Iterator[None]:
    """One command writes replies here and one more may wait, so that cron's jobs can't pile up behind a long run."""
    with ExitStack() as held:
        if not _try_lock(held, out, os.O_RDONLY):
            with ExitStack() as queue:
                if not _try_lock(queue, out / _QUEUE, os.O_RDONLY | os.O_CREAT):
                    raise NotReady(
                        f"One `harness evaluate` is writing to {out}, and another already waits for it.",
                        "That one will take up any new submission.",
                    )
                held.enter_context(files.locked(out, "another `harness evaluate` with the same --out"))
        yield


def _try_lock(stack: ExitStack, path: Path, flags: int) -> bool:
    with files.writing(path):
        descriptor = os.open(path, flags, 0o666)
    stack.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
