"""Sending an image to the workers that lack it, in signed and encrypted pieces, during the run's turn.

A worker reads what arrives as it would a stranger's archive, and removes the image again when the turn ends.
"""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from threading import Lock
from typing import IO, TYPE_CHECKING, ClassVar

import pyrage

from harness.cluster.messages import Reply
from harness.custody.keys import key_subject
from harness.errors import BadInput, CheckFailed, NotReady
from harness.files import MIB
from harness.models import Model
from harness.sandbox import temporary, traces
from harness.sandbox.compression import GIB, MAX_BYTES
from harness.sandbox.engine import Engine, engine_errors
from harness.sandbox.images import Image, find_by_digest, identify, resolve
from harness.sandbox.loading import PATIENCE_S
from harness.sandbox.meter import Meter
from harness.sandbox.store import find
from harness.trust.bundle import Bundle, Subject
from harness.trust.signing import Signed

if TYPE_CHECKING:
    from harness.cluster.worker_group import Member, WorkerGroup

PIECE = 8 * MIB
MARK = b"image "
"""What a piece's message starts with, before its age file."""


class ImagePiece(Model):
    """Without an offset, it only asks. The reply's `image` is the digest once the worker has the image."""

    kind: ClassVar[str] = "cluster-image"
    image: Subject
    offset: int | None = None
    sha256: str
    """Of the bytes that follow the statement, which are none at the end. Inside it they would be in base64, twice."""


def read_piece(
    message: bytes, identity: pyrage.x25519.Identity, signer: bytes
) -> tuple[Signed[ImagePiece], bytes] | None:
    """None if it is for another session. Raises if it is forged."""
    try:
        statement, _, data = bytes(pyrage.decrypt(message.removeprefix(MARK), [identity])).partition(b"\n")
    except pyrage.DecryptError:
        return None
    piece = Signed(Bundle.parse(statement), ImagePiece, [signer])
    if piece.predicate.sha256 != hashlib.sha256(data).hexdigest():
        raise CheckFailed("A piece of an image is not the one that was signed.")
    return piece, data


def deliver(group: "WorkerGroup", image: Subject, content: Iterator[bytes]) -> None:
    """`content` is an archive of the image. It is read only if some worker lacks that."""
    lacking = _send(group, group.members, image, None)
    if not lacking:
        return
    offset, meter = 0, Meter(f"Sending {image.name} to the workers")
    for data in _pieces(content):
        _send(group, lacking, image, offset, data)
        offset += len(data)
        meter.show(offset)
    if lacking := _send(group, lacking, image, offset):
        raise BadInput(
            f"The worker {lacking[0].party.name} read {image.name} as another image than {image.reference}.",
            "Name an image for the workers' platform alone, and don't change it meanwhile.",
        )


def _pieces(content: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in content:
        pending += chunk
        if len(pending) >= PIECE:
            yield bytes(pending)
            pending.clear()
    if pending:
        yield bytes(pending)


def _send(
    group: "WorkerGroup", members: list["Member"], image: Subject, offset: int | None, data: bytes = b""
) -> list["Member"]:
    """Returns those who don't have the image afterwards."""
    piece = ImagePiece(image=image, offset=offset, sha256=hashlib.sha256(data).hexdigest())
    statement = group.keys.sign(key_subject(group.keys.party), piece)
    readers = [pyrage.x25519.Recipient.from_str(member.recipient) for member in members]
    sealed, lacking = MARK + pyrage.encrypt(statement.to_bytes() + data, readers), []
    for call in [group.send(member, statement, sealed, PATIENCE_S) for member in members]:
        reply = call.required_reply()
        if reply.failure:
            raise call.member.error(reply.failure)
        if reply.image != image.reference:
            lacking.append(call.member)
    return lacking


class Receiver:
    """A worker's side, for one turn. Close it when the turn ends."""

    def __init__(self, engine: Engine, *, holdout: bool) -> None:
        self._files, self._lock, self._closed = ExitStack(), Lock(), False
        self._engine, self._holdout = self._files.enter_context(engine), holdout
        self._used: set[str] = set()
        self._arriving: IO[bytes] | None = None
        self._received: set[Subject] = set()

    def take(self, piece: ImagePiece, data: bytes) -> Reply:
        with self._lock:
            if self._closed:
                raise NotReady("The run's turn on its engine has ended.", "Repeat the command.")
            if piece.offset is None or piece.image in self._received:  # The scheduler can repeat a message.
                image = stored(self._engine, piece.image, search=False)
            elif data:
                self._append(piece.offset, data)
                return Reply()
            else:
                image = self._load(piece.image)
            if not image:
                return Reply()
            # Once only: later, the time that reading the image takes would show what a verifier has read.
            if self._holdout and image.id not in self._used:
                temporary.remove_abandoned(self._engine, sparing=[image.id, *self._used])
                traces.prepare(self._engine, image)
            self._used.add(image.id)
            return Reply(image=image.digest)

    def close(self) -> None:
        with self._lock, self._files:
            self._closed = True
            # A holdout's sandbox has removed its own image by now, before the fixed moment.
            with suppress(NotReady), engine_errors("remove an image"):
                for image_id in self._used:
                    temporary.remove(self._engine, image_id)

    def _append(self, offset: int, data: bytes) -> None:
        if offset + len(data) > MAX_BYTES:
            raise BadInput(f"The image is larger than {MAX_BYTES // GIB} GiB.", "Make it smaller.")
        try:
            if not self._arriving:
                self._arriving = self._files.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            # The coordinator sends a piece only when the last is answered, so any other is a repeat.
            if offset == self._arriving.tell():
                self._arriving.write(data)
                self._arriving.flush()
        except OSError as error:
            raise NotReady(
                f"The image can't be written to {tempfile.gettempdir()}: {error.strerror}.",
                "Free some space there, or name another folder with TMPDIR.",
            ) from None

    def _load(self, wanted: Subject) -> Image | None:
        file, self._arriving = self._arriving, None
        if not file:
            return None
        self._received.add(wanted)
        with closing(file):
            try:
                return resolve(self._engine, file.name, keep=False)
            except BadInput as error:
                temporary.remove_own(self._engine, sparing=self._used)
                raise BadInput(error.cause.replace(file.name, wanted.name), error.next_step) from None


def stored(engine: Engine, wanted: Subject, *, search: bool) -> Image | None:
    """The image with the wanted digest, if the engine has it. Nothing is pulled."""
    with engine_errors("read the image"):
        # The containerd store knows an image only by name, until the harness has met it.
        details = find_by_digest(engine, wanted.reference) or find(engine, wanted.name)
        # By id, so that no name from outside is ever taken for the path of an archive.
        if details and identify(engine, details["Id"])[1] != wanted.reference:
            details = None
        details = details or find_by_digest(engine, wanted.reference, search=search)
    return resolve(engine, details["Id"]) if details else None
