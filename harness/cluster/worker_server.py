"""`harness worker`'s socket. Whatever arrives on it may come from the scheduler, and is trusted no further."""

import os
import socket
import stat
import struct
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore, Lock, Thread

from harness import files
from harness.cluster import messages, relay
from harness.cluster.messages import Invitation, Order, Reply
from harness.cluster.worker_session import WorkerSession, failed
from harness.custody.keys import KeySet
from harness.errors import BadInput, NotReady, Refused
from harness.sandbox.turns import Busy
from harness.trust import signing
from harness.trust.bundle import Bundle, unverified
from harness.version import VERSION

MAX_LETTER = 128 * files.MIB
MAX_SEATS = 16
MAX_CALLERS = 64
_TICK_S = 0.5


class WorkerServer:
    """Answers letters. It has no part in how they travel."""

    def __init__(self, keys: KeySet, *, lease_s: float, trust_dask: bool) -> None:
        self._keys, self._lease_s, self._trust_dask = keys, lease_s, trust_dask
        self._seats: list[WorkerSession] = []
        self._lock, self._seating = Lock(), Lock()

    def answer(self, data: bytes, *, caller_is_apart: bool) -> bytes:
        """The sealed reply, or nothing for a letter that is forged, damaged or meant for another."""
        # No error is shown or passed on: its text could quote a fixture.
        with suppress(Exception):
            if data.startswith(b"{"):
                return self._accept(Bundle.parse(data), caller_is_apart)
            for seat in list(self._seats):
                if bundle := messages.unsealed(data, seat.identity):
                    order = signing.Signed(bundle, Order, [seat.coordinator.signing_key]).predicate
                    reply = seat.obey(order)
                    if order.action == "close":
                        self._vacate(seat)
                    return messages.reply_to(bundle, reply, self._keys, seat.coordinator)
        return b""

    def vacate_abandoned(self) -> None:
        for seat in list(self._seats):
            if time.monotonic() - seat.last_heard > self._lease_s:
                # Aside, or a slow engine would hold up the pings of other runs.
                Thread(target=self._vacate, args=[seat], daemon=True).start()

    def close(self) -> None:
        for seat in list(self._seats):
            self._vacate(seat)

    def _accept(self, bundle: Bundle, caller_is_apart: bool) -> bytes:
        coordinator = unverified(bundle, Invitation).predicate.coordinator
        invitation = signing.Signed(bundle, Invitation, [coordinator.signing_key]).predicate
        if self._keys.party.signing_key not in invitation.invited:
            return b""
        try:
            reply = Reply(recipient=str(self._seat(invitation, caller_is_apart).identity.to_public()))
        except Busy:
            reply = Reply(busy=True)
        except Exception as error:
            reply = failed(error)
        return messages.reply_to(bundle, reply, self._keys, coordinator)

    def _seat(self, invitation: Invitation, caller_is_apart: bool) -> WorkerSession:
        if invitation.version != VERSION:
            raise NotReady(
                f"It runs harness {VERSION}, and the coordinator {invitation.version}.",
                "Install the same version on both.",
            )
        if invitation.holdout and not (caller_is_apart or self._trust_dask):
            raise Refused(
                "Its Dask worker runs as root or as the user of `harness worker`, so the scheduler could "
                "read its keys.",
                "Run `dask worker` as a user of its own, or start `harness worker` with --trust-dask.",
            )
        with self._seating:
            if len(self._seats) >= MAX_SEATS:
                raise NotReady("It already serves as many runs as it can.", "Wait for another run to end.")
            turns = [(seat.coordinator, seat.holdout) for seat in self._seats if seat.is_turn]
            if invitation.verifier and (invitation.coordinator, invitation.holdout) not in turns:
                raise NotReady("The run's turn on its engine has ended.", "Repeat the command.")
            seat = WorkerSession(invitation)
            with self._lock:
                self._seats.append(seat)
        return seat

    def _vacate(self, seat: WorkerSession) -> None:
        with self._lock:
            # No container outlasts its run's turn.
            within = [
                s for s in self._seats if seat.is_turn and s.coordinator == seat.coordinator and not s.is_turn
            ]
            self._seats = [other for other in self._seats if other is not seat and other not in within]
        for ending in (*within, seat):
            with suppress(Exception):  # A watchdog takes over what could not be removed.
                ending.close()


def serve(desk: WorkerServer, path: Path, on_ready: Callable[[], None]) -> None:
    """Until the process is interrupted."""
    callers = BoundedSemaphore(MAX_CALLERS)

    def attend(caller: socket.socket) -> None:
        with caller, suppress(OSError):
            _converse(desk, caller)
        callers.release()

    with _listening(path) as listener:
        try:
            on_ready()
            while True:
                with suppress(TimeoutError):
                    caller, _ = listener.accept()
                    if callers.acquire(blocking=False):
                        Thread(target=attend, args=[caller], daemon=True).start()
                    else:
                        caller.close()
                desk.vacate_abandoned()
        finally:
            path.unlink(missing_ok=True)
            desk.close()


def _converse(desk: WorkerServer, caller: socket.socket) -> None:
    caller.settimeout(relay.SILENCE_S)
    with caller.makefile("rb") as stream:
        letter = stream.read(MAX_LETTER)
    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(desk.answer, letter, caller_is_apart=_is_apart(caller))
        while not wait([reply], messages.PING_S).done:
            caller.sendall(relay.PULSE)
    caller.sendall(reply.result())


def _is_apart(caller: socket.socket) -> bool:
    """Whether the caller's user is neither root nor ours. Only Linux tells."""
    if not (option := getattr(socket, "SO_PEERCRED", None)):
        return False
    _, user, _ = struct.unpack("3I", caller.getsockopt(socket.SOL_SOCKET, option, struct.calcsize("3I")))
    return user not in (0, os.geteuid())


def _listening(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        _remove_if_stale(path)
        listener.bind(str(path))
        path.chmod(0o660)  # Its group is the Dask worker's way in.
        listener.listen(MAX_CALLERS)
    except OSError as error:
        listener.close()
        raise BadInput(
            f"The worker can't listen on {path}: {error.strerror or error}.",
            "Make its folder, stop the worker that is using it, or name another with --socket.",
        ) from None
    listener.settimeout(_TICK_S)
    return listener


def _remove_if_stale(path: Path) -> None:
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if stat.S_ISSOCK(path.lstat().st_mode):
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
