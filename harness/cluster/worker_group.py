"""The trusted workers of one run: opening their sessions, pinging them, and taking turns on their engines."""

import itertools
import logging
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any

from harness.cluster import messages
from harness.cluster.link import Link
from harness.cluster.messages import Failure, Invitation, Order, Reply, Verifier
from harness.custody.keys import KeySet
from harness.errors import BadInput, CheckFailed, HarnessError, NotReady, Refused
from harness.sandbox.turns import Blocker
from harness.trust import signing
from harness.trust.bundle import Bundle
from harness.trust.statements import Party
from harness.version import VERSION

INVITATION_S = 120.0
PING_PATIENCE_S = 20.0
MISSED_PINGS = 3
CLOSE_S = 20.0
CLAIM_POLL_S = 0.5
_WAITING = "Waiting for another run on the workers, since a holdout has its engines to itself."
_log = logging.getLogger(__name__)
_ERRORS = {kind.exit_status: kind for kind in (BadInput, CheckFailed, NotReady, Refused)}


@dataclass(eq=False)
class Member:
    party: Party
    """From the card that the operator named."""
    address: str
    recipient: str
    lost: bool = False

    def error(self, failure: Failure) -> HarnessError:
        kind = _ERRORS.get(failure.exit_status, NotReady)
        return kind(f"On the worker {self.party.name}: {failure.cause}", failure.next_step)


@dataclass(frozen=True)
class Coordinator:
    """One run's side of the cluster. Workers know the run by its keys."""

    link: Link
    trusted: Sequence[Party]
    holdout: bool
    keys: KeySet = field(default_factory=lambda: KeySet.generate("Coordinator"))
    numbers: Iterator[int] = field(default_factory=itertools.count)


@contextmanager
def take_turns(coordinator: Coordinator) -> Iterator["WorkerGroup"]:
    """Wait for a turn on every worker's engine, and keep them until the block ends.

    A holdout keeps its claims while it waits for public work, so new public runs can't keep it waiting for ever.
    Any run that meets a holdout gives up all its claims and starts again. Public work is blocked only by
    holdouts, so it never waits while it holds a claim, and no two runs can wait for each other.
    """
    told = False
    while True:
        with ExitStack() as stack:
            group = WorkerGroup(coordinator)
            stack.callback(_close_and_wait, group)
            group.admit(None)
            while blockers := _claim_engines(group):
                if not told:
                    _log.warning(_WAITING)
                    told = True
                if "holdout" in blockers:
                    break
                time.sleep(CLAIM_POLL_S)
            else:
                yield group
                return
        time.sleep(random.uniform(0, messages.PING_S))


def _claim_engines(group: "WorkerGroup") -> set[Blocker]:
    """Have every worker try for the turn. Returns what blocked any of them."""
    blockers = set()
    for call in [group.tell(member, INVITATION_S, action="claim") for member in group.members]:
        reply = call.required_reply()
        if reply.failure:
            raise call.member.error(reply.failure)
        if reply.blocked_by:
            blockers.add(reply.blocked_by)
    return blockers


def _close_and_wait(group: "WorkerGroup") -> None:
    for call in group.close(listening=False):
        call.reply()


class WorkerGroup:
    def __init__(self, coordinator: Coordinator) -> None:
        self.keys = coordinator.keys
        self.members: list[Member] = []
        self._link, self._holdout, self._numbers = coordinator.link, coordinator.holdout, coordinator.numbers
        self._trusted = {party.signing_key: party for party in coordinator.trusted}
        self._closing = Event()
        self._pinger = Thread(target=self._ping_members, daemon=True)

    @property
    def present(self) -> list[Member]:
        return [member for member in self.members if not member.lost]

    def admit(self, verifier: Verifier | None) -> None:
        """Have every trusted worker accept an `Invitation`, or raise."""
        invitation = Invitation(
            coordinator=self.keys.party,
            invited=tuple(self._trusted),
            verifier=verifier,
            holdout=self._holdout,
            version=VERSION,
        )
        message = messages.signed(self.keys, invitation)
        self._pinger.start()
        calls = {self._link.send(message.to_bytes(), at, INVITATION_S): at for at in self._link.workers()}
        refusals = []
        # Take replies as they come, so that early workers are pinged while late ones are awaited.
        for call in as_completed(calls):
            if found := messages.read_reply(call.result(), message, self.keys, self._trusted):
                signer, reply = found
                member = Member(self._trusted[signer], calls[call], reply.recipient)
                if reply.failure:
                    refusals.append(member.error(reply.failure))
                else:
                    self.members.append(member)
        if refusals:
            raise refusals[0]
        admitted = {member.party.signing_key for member in self.members}
        if absent := [party for key, party in self._trusted.items() if key not in admitted]:
            others = f" and {len(absent) - 1} more" if absent[1:] else ""
            raise NotReady(
                f"None of the scheduler's {len(calls)} workers proved to be {absent[0].name} "
                f"({signing.fingerprint(absent[0].signing_key)}){others}.",
                "Start `harness worker` and `dask worker` there with one socket, or leave its card out.",
            )

    def write(self, readers: Sequence[Member], **fields: Any) -> tuple[Bundle, bytes]:
        """An `Order`, and the same sealed for its readers."""
        message = messages.signed(self.keys, Order(number=next(self._numbers), **fields))
        return message, messages.sealed(message, [member.recipient for member in readers])

    def read(self, data: bytes, message: Bundle, writers: Sequence[Member]) -> Reply | None:
        found = messages.read_reply(
            data, message, self.keys, [member.party.signing_key for member in writers]
        )
        return found[1] if found else None

    def tell(self, member: Member, patience: float, **fields: Any) -> "Call":
        return self.send(member, *self.write([member], **fields), patience)

    def send(self, member: Member, message: Bundle, sealed: bytes, patience: float) -> "Call":
        sent = self._link.send(sealed, member.address, patience)
        return Call(member, sent, lambda data: self.read(data, message, [member]))

    def close(self, *, listening: bool) -> list["Call"]:
        """Stop the pings and close the sessions. A worker that misses this ends them when the lease runs out."""
        self._closing.set()
        if self._pinger.is_alive():
            self._pinger.join()
        return [self.tell(member, CLOSE_S, action="close", listening=listening) for member in self.members]

    def _ping_members(self) -> None:
        pings: dict[Member, Call] = {}
        missed: dict[Member, int] = {}
        while not self._closing.wait(messages.PING_S):
            for member in self.present:
                if ping := pings.get(member):
                    if not ping.sent.done():
                        continue
                    missed[member] = 0 if ping.reply() else missed.get(member, 0) + 1
                    member.lost |= missed[member] >= MISSED_PINGS
                pings[member] = self.tell(member, PING_PATIENCE_S, action="ping")


@dataclass(frozen=True)
class Call:
    """An order on its way to one worker."""

    member: Member
    sent: Future[bytes]
    read: Callable[[bytes], Reply | None]

    def reply(self) -> Reply | None:
        """Wait for it. None if the worker is lost, or what came back is not its reply."""
        while not wait([self.sent], messages.PING_S).done:
            if self.member.lost:
                return None
        return self.read(self.sent.result())

    def required_reply(self) -> Reply:
        if reply := self.reply():
            return reply
        raise NotReady(
            f"The worker {self.member.party.name} stopped answering.",
            "Start it again, or leave its card out.",
        )
