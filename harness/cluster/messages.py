"""What a coordinator and its workers say: each message is a signed statement, inside an age file.

The coordinator makes keys for one run, and each worker an age identity for that run, which it signs
with the key on its card. So a message means nothing in another run, and can't be opened after its own.
"""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, NamedTuple

import pyrage

from harness import tasks
from harness.custody.keys import KeySet, key_subject
from harness.errors import CheckFailed
from harness.evaluation.asking import rpc_spec
from harness.models import Base64, Model, OmitEmpty, OmitNone
from harness.profile import Profile
from harness.runner.chat import Json, Usage
from harness.runner.model_container import CHAT
from harness.runner.outcome import RpcSpec
from harness.runner.wire import Greeting
from harness.sandbox.turns import Blocker
from harness.trust import signing
from harness.trust.bundle import Bundle, Subject
from harness.trust.statements import Party

PING_S = 2.0
"""How often a coordinator shows each worker that it is alive."""


class Verifier(Model):
    image: Subject
    profile: Profile
    task: str
    jobs: int | None


class Invitation(Model):
    """The one message that is not encrypted. It holds nothing that an attestation would not."""

    kind: ClassVar[str] = "cluster-invitation"
    coordinator: Party
    invited: tuple[Base64, ...]
    """The trusted workers' signing keys."""
    verifier: Verifier | None
    """None opens a session for a turn on the engine, which a coordinator must hold to start a verifier."""
    holdout: bool
    version: str


class Order(Model):
    kind: ClassVar[str] = "cluster-order"
    action: Literal["claim", "greet", "ping", "ask", "close"]
    number: int
    """Rises with each order, so that no two are the same statement."""
    listening: bool = False
    questions: tuple[dict[str, Any], ...] = ()
    """Their positions in the file are not sent, since a file may be sorted by label."""
    restarts: int = 0


class Answered(NamedTuple):
    place: int
    """The index of its question in the order."""
    restarts: int
    """How many the shard had used by then."""
    outcome: Any
    """An `Outcome`, which only the coordinator reads, by the type of its task's answers."""
    reason: str = ""
    """A judge's reason, which an encoded grade leaves out. Always empty on a holdout: it may quote a reference."""


class Failure(Model):
    exit_status: int
    cause: str
    next_step: str


class Reply(Model):
    """Its subject is the message that it answers, so it can't stand in for another's reply."""

    kind: ClassVar[str] = "cluster-reply"
    failure: OmitNone[Failure | None] = None
    blocked_by: OmitNone[Blocker | None] = None
    """After a claim, what keeps the run from its turn. None if it has the turn."""
    recipient: OmitEmpty[str] = ""
    image: OmitEmpty[str] = ""
    profile: OmitNone[Profile | None] = None
    greeting: OmitNone[Greeting | None] = None
    answers: OmitEmpty[tuple[Answered, ...]] = ()
    restarts: OmitEmpty[int] = 0
    seconds: OmitEmpty[float] = 0.0
    """How long the shard took, by which the next is sized."""
    model_failure: OmitNone[Failure | None] = None
    """Why `answers` may be short. It is not the worker's `failure`: a verifier can cause it, so it is paid for."""
    model_usage: OmitNone[Usage | None] = None
    said: OmitEmpty[tuple[tuple[Literal["stderr", "stray_line"], Base64], ...]] = ()
    peak_memory: OmitNone[int | None] = None


def signed(keys: KeySet, message: Invitation | Order) -> Bundle:
    return keys.sign(key_subject(keys.party), message)


def sealed(bundle: Bundle, recipients: Iterable[str]) -> bytes:
    return bytes(pyrage.encrypt(bundle.to_bytes(), [*map(pyrage.x25519.Recipient.from_str, recipients)]))


def unsealed(data: bytes, identity: pyrage.x25519.Identity) -> Bundle | None:
    """None if it is for someone else, or damaged. Its signature is still to be checked."""
    try:
        return Bundle.parse(pyrage.decrypt(data, [identity]))
    except (pyrage.DecryptError, OSError):
        return None


def reply_to(message: Bundle, reply: Reply, keys: KeySet, coordinator: Party) -> bytes:
    return sealed(keys.sign(Subject.of("message", message.id), reply), [coordinator.recipient])


def read_reply(
    data: bytes, message: Bundle, keys: KeySet, trusted: Iterable[bytes]
) -> tuple[bytes, Reply] | None:
    """Which of the `trusted` keys answered this very message, and what it said. None for anything else."""
    try:
        if not (bundle := unsealed(data, keys.identity)):
            return None
        reply = signing.Signed(bundle, Reply, trusted)
    except CheckFailed:
        return None
    return (reply.signer, reply.predicate) if reply.subject.digest.sha256 == message.id else None


def rpc_spec_of(name: str) -> tuple[RpcSpec, Any]:
    """How to talk to the verifier, judge or model with this task name, and the type of its answers."""
    if name == CHAT.task:
        return CHAT, Json
    task = tasks.owner(name)
    if task.judge and task.judge.task == name:
        return rpc_spec(task.judge), task.judge.grade_type
    return rpc_spec(task), task.answer_type
