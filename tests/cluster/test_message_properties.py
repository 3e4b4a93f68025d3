"""Any order or reply arrives as it was sent. A damaged, replayed or foreign one has no effect, and raises nothing."""

from contextlib import ExitStack

import pyrage
from hypothesis import given
from hypothesis import strategies as st

from harness.cluster import messages
from harness.cluster.messages import Answered, Failure, Invitation, Order, Reply
from harness.cluster.worker_server import WorkerServer
from harness.cluster.worker_session import WorkerSession
from harness.custody.keys import KeySet
from harness.version import VERSION

COORDINATOR, WORKER, OUTSIDER = map(KeySet.generate, ("Coordinator", "Worker", "Worker"))
INVITATION = Invitation(
    coordinator=COORDINATOR.party,
    invited=(WORKER.party.signing_key,),
    verifier=None,
    holdout=True,
    version=VERSION,
)
PING = messages.signed(COORDINATOR, Order(action="ping", number=0))

TEXT, COUNT = st.text(max_size=12), st.integers(0, 2**40)
SCALAR = st.none() | st.booleans() | COUNT | TEXT | st.floats(allow_nan=False, allow_infinity=False)
OBJECT = st.dictionaries(TEXT, SCALAR | st.lists(SCALAR, max_size=2), max_size=2)


def tuples_of(item):
    return st.lists(item, max_size=2).map(tuple)


ORDERS = st.builds(
    Order,
    action=st.sampled_from(["claim", "greet", "ask"]),
    number=COUNT,
    listening=st.booleans(),
    questions=tuples_of(OBJECT),
    restarts=COUNT,
)
REPLIES = st.builds(
    Reply,
    failure=st.none() | st.builds(Failure, exit_status=COUNT, cause=TEXT, next_step=TEXT),
    blocked_by=st.sampled_from([None, "holdout", "public"]),
    answers=tuples_of(st.builds(Answered, COUNT, COUNT, OBJECT, TEXT)),
    said=tuples_of(st.tuples(st.sampled_from(["stderr", "stray_line"]), st.binary(max_size=12))),
    peak_memory=st.none() | COUNT,
)
DAMAGE = st.tuples(st.integers(0, 2**16), st.integers(1, 255))


class RecordingSession(WorkerSession):
    """It needs no engine, and gives one reply to every order."""

    def __init__(self, reply):
        super().__init__(INVITATION, ExitStack())
        self.reply, self.orders = reply, []

    def _execute(self, order):
        self.orders.append(order)
        return self.reply


def worker_with_a_session(reply=None):
    """A function that delivers bytes to a worker, its one session, and that session's age recipient."""
    server, session = WorkerServer(WORKER, lease_s=60, trust_dask=False), RecordingSession(reply or Reply())
    server._sessions.append(session)
    return lambda data: server.answer(data, caller_is_apart=True), session, str(session.identity.to_public())


def read(data, message):
    return messages.read_reply(data, message, COORDINATOR, [WORKER.party.signing_key])


def damaged(data, damage):
    """With a byte changed, removed or added, and cut short."""
    at, mask = damage[0] % len(data), damage[1]
    head, tail = data[:at], data[at + 1 :]
    return [head + bytes([data[at] ^ mask]) + tail, head + tail, data + bytes([mask]), head]


def encrypted(data, recipient):
    return pyrage.encrypt(data, [pyrage.x25519.Recipient.from_str(recipient)])


@given(ORDERS, REPLIES)
def test_an_order_and_its_reply_arrive_unchanged(order, reply):
    deliver, session, recipient = worker_with_a_session(reply)
    message = messages.signed(COORDINATOR, order)
    assert read(deliver(messages.sealed(message, [recipient])), message) == (WORKER.party.signing_key, reply)
    assert session.orders == [order]


@given(ORDERS, DAMAGE, st.binary())
def test_a_damaged_or_foreign_order_is_not_carried_out(order, damage, noise):
    deliver, session, recipient = worker_with_a_session()
    message = messages.signed(COORDINATOR, order)
    for data in (
        *damaged(messages.sealed(message, [recipient]), damage),
        messages.sealed(messages.signed(OUTSIDER, order), [recipient]),
        messages.sealed(message, [worker_with_a_session()[2]]),  # For a session of an earlier run.
        messages.sealed(messages.signed(COORDINATOR, INVITATION), [recipient]),
        message.to_bytes(),
        encrypted(noise, recipient),
        noise,
    ):
        assert deliver(data) == b""
    assert session.orders == []


@given(REPLIES, ORDERS, DAMAGE, st.binary())
def test_a_damaged_replayed_or_foreign_reply_is_not_accepted(reply, other_order, damage, noise):
    genuine = messages.reply_to(PING, reply, WORKER, COORDINATOR.party)
    assert read(genuine, PING)
    for data in (
        *damaged(genuine, damage),
        messages.reply_to(messages.signed(COORDINATOR, other_order), reply, WORKER, COORDINATOR.party),
        messages.reply_to(PING, reply, OUTSIDER, COORDINATOR.party),
        messages.reply_to(PING, reply, WORKER, OUTSIDER.party),
        messages.sealed(messages.signed(WORKER, other_order), [COORDINATOR.party.recipient]),
        encrypted(noise, COORDINATOR.party.recipient),
        noise,
    ):
        assert read(data, PING) is None


@given(REPLIES, DAMAGE)
def test_damage_inside_the_encryption_cannot_change_a_reply(reply, damage):
    # The coordinator's recipient is public, so anyone can encrypt to it. Not every byte of a bundle is signed.
    genuine = messages.reply_to(PING, reply, WORKER, COORDINATOR.party)
    for data in damaged(messages.unsealed(genuine, COORDINATOR.identity).to_bytes(), damage):
        assert read(encrypted(data, COORDINATOR.party.recipient), PING) in (None, read(genuine, PING))


@given(st.lists(st.integers(0, 6), max_size=8))
def test_only_a_newer_ping_extends_the_lease(numbers):
    deliver, session, recipient = worker_with_a_session()
    for at, number in enumerate(numbers):
        session.last_heard = None
        ping = messages.signed(COORDINATOR, Order(action="ping", number=number))
        deliver(messages.sealed(ping, [recipient]))
        assert (session.last_heard is not None) == (number > max(numbers[:at], default=-1))
