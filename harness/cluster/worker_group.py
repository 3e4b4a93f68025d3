"""The trusted workers of one run: admitting them, keeping in touch, and letting them go."""

import itertools
import logging
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any

from harness.cluster import messages
from harness.cluster.link import Link
from harness.cluster.messages import Failure, Invitation, Order, Reply, Verifier
from harness.custody.keys import KeySet
from harness.errors import BadInput, CheckFailed, HarnessError, NotReady, Refused
from harness.trust import signing
from harness.trust.bundle import Bundle
from harness.trust.statements import Party
from harness.version import VERSION

INVITATION_S = 120.0
PING_PATIENCE_S = 20.0
MISSED_PINGS = 3
GOODBYE_S = 20.0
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
def take_turns(coordinator: Coordinator) -> Iterator[None]:
    """Wait for a turn on every worker's engine, and keep them until the block ends."""
    for attempt in itertools.count():
        crew = WorkerGroup(coordinator)
        try:
            if crew.admit(None):
                yield
                return
        finally:
            # All or none: two runs that each kept some engines would wait for each other for ever.
            for goodbye in crew.close(listening=False):
                goodbye.reply()
        if not attempt:
            _log.warning("Waiting for another run on the workers, since a holdout has its engines to itself.")
        time.sleep(random.uniform(0, messages.PING_S))


class WorkerGroup:
    def __init__(self, coordinator: Coordinator) -> None:
        self.keys = coordinator.keys
        self.members: list[Member] = []
        self._link, self._holdout, self._numbers = coordinator.link, coordinator.holdout, coordinator.numbers
        self._trusted = {party.signing_key: party for party in coordinator.trusted}
        self._parting = Event()
        self._keeper = Thread(target=self._keep_in_touch, daemon=True)

    @property
    def present(self) -> list[Member]:
        return [member for member in self.members if not member.lost]

    def admit(self, verifier: Verifier | None) -> bool:
        """Have every trusted worker accept an `Invitation`, or raise. False if an engine is busy."""
        invitation = Invitation(
            coordinator=self.keys.party,
            invited=tuple(self._trusted),
            verifier=verifier,
            holdout=self._holdout,
            version=VERSION,
        )
        letter = messages.signed(self.keys, invitation)
        self._keeper.start()
        calls = {self._link.send(letter.to_bytes(), at, INVITATION_S): at for at in self._link.workers()}
        refusals, busy = [], False
        # As they come, so that the first are pinged while the last are awaited.
        for call in as_completed(calls):
            if found := messages.read_reply(call.result(), letter, self.keys, self._trusted):
                signer, reply = found
                member = Member(self._trusted[signer], calls[call], reply.recipient)
                if reply.failure:
                    refusals.append(member.error(reply.failure))
                elif reply.busy:
                    busy = True
                else:
                    self.members.append(member)
        if refusals:
            raise refusals[0]
        if busy:
            return False
        seated = {member.party.signing_key for member in self.members}
        if absent := [party for key, party in self._trusted.items() if key not in seated]:
            others = f" and {len(absent) - 1} more" if absent[1:] else ""
            raise NotReady(
                f"None of the scheduler's {len(calls)} workers proved to be {absent[0].name} "
                f"({signing.fingerprint(absent[0].signing_key)}){others}.",
                "Start `harness worker` and `dask worker` there with one socket, or leave its card out.",
            )
        return True

    def write(self, readers: Sequence[Member], **fields: Any) -> tuple[Bundle, bytes]:
        """An `Order`, and the same sealed for its readers."""
        letter = messages.signed(self.keys, Order(number=next(self._numbers), **fields))
        return letter, messages.sealed(letter, [member.recipient for member in readers])

    def read(self, data: bytes, letter: Bundle, writers: Sequence[Member]) -> Reply | None:
        found = messages.read_reply(data, letter, self.keys, [member.party.signing_key for member in writers])
        return found[1] if found else None

    def tell(self, member: Member, patience: float, **fields: Any) -> "Call":
        letter, sealed = self.write([member], **fields)
        sent = self._link.send(sealed, member.address, patience)
        return Call(member, sent, lambda data: self.read(data, letter, [member]))

    def close(self, *, listening: bool) -> list["Call"]:
        """Stop the pings and say goodbye. A worker that hears neither ends its containers by itself."""
        self._parting.set()
        if self._keeper.is_alive():
            self._keeper.join()
        return [self.tell(member, GOODBYE_S, action="close", listening=listening) for member in self.members]

    def _keep_in_touch(self) -> None:
        pings: dict[Member, Call] = {}
        missed: dict[Member, int] = {}
        while not self._parting.wait(messages.PING_S):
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
