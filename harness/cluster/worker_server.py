"""`harness worker`'s socket. Whatever arrives on it may come from the scheduler, and is trusted no further."""

import os
import socket
import stat
import struct
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path
from threading import BoundedSemaphore, Lock, Thread

from harness import files
from harness.cluster import messages, relay
from harness.cluster.delivery import MARK, ImagePiece, Receiver, read_piece
from harness.cluster.messages import Invitation, Order, Reply
from harness.cluster.worker_session import (
    TurnSession,
    VerifierSession,
    WorkerSession,
    failed,
    local_engine,
    turn_ended,
)
from harness.custody.keys import KeySet
from harness.errors import BadInput, NotReady, Refused
from harness.trust import signing
from harness.trust.bundle import Bundle, unverified
from harness.version import VERSION

MAX_MESSAGE = 128 * files.MIB
MAX_SESSIONS = 16
MAX_CALLERS = 64
_TICK_S = 0.5


class WorkerServer:
    """Answers messages. It has no part in how they travel."""

    def __init__(self, keys: KeySet, *, lease_s: float, trust_dask: bool) -> None:
        self._keys, self._lease_s, self._trust_dask = keys, lease_s, trust_dask
        self._sessions: list[WorkerSession] = []
        self._receivers: dict[WorkerSession, Receiver] = {}
        self._lock, self._opening = Lock(), Lock()

    def answer(self, data: bytes, *, caller_is_apart: bool) -> bytes:
        """The sealed reply, or nothing for a message that is forged, damaged or meant for another."""
        # No error is shown or passed on: its text could quote a fixture.
        with suppress(Exception):
            if data.startswith(b"{"):
                return self._accept(Bundle.parse(data), caller_is_apart)
            for session in list(self._sessions):
                if data.startswith(MARK):
                    if found := read_piece(data, session.identity, session.coordinator.signing_key):
                        piece, content = found
                        reply = self._receive(session, piece.predicate, content)
                        return messages.reply_to(piece.bundle, reply, self._keys, session.coordinator)
                elif bundle := messages.unsealed(data, session.identity):
                    order = signing.Signed(bundle, Order, [session.coordinator.signing_key]).predicate
                    if order.action == "close":
                        self._close_receiver(session)  # While the turn lasts.
                    reply = session.execute(order)
                    if order.action == "close":
                        self._end_session(session)
                    return messages.reply_to(bundle, reply, self._keys, session.coordinator)
        return b""

    def end_abandoned_sessions(self) -> None:
        for session in list(self._sessions):
            if time.monotonic() - session.last_heard > self._lease_s:
                # In a thread, so that a slow engine does not hold up the pings of other runs.
                Thread(target=self._end_session, args=[session], daemon=True).start()

    def close(self) -> None:
        for session in list(self._sessions):
            self._end_session(session)

    def _accept(self, bundle: Bundle, caller_is_apart: bool) -> bytes:
        coordinator = unverified(bundle, Invitation).predicate.coordinator
        invitation = signing.Signed(bundle, Invitation, [coordinator.signing_key]).predicate
        if self._keys.party.signing_key not in invitation.invited:
            return b""
        try:
            reply = Reply(recipient=str(self._open_session(invitation, caller_is_apart).identity.to_public()))
        except Exception as error:
            reply = failed(error)
        return messages.reply_to(bundle, reply, self._keys, coordinator)

    def _receive(self, session: WorkerSession, piece: ImagePiece, data: bytes) -> Reply:
        try:
            with self._lock:
                if not (isinstance(session, TurnSession) and session.has_turn and session in self._sessions):
                    raise turn_ended()
                if not (receiver := self._receivers.get(session)):
                    receiver = self._receivers[session] = Receiver(local_engine(), holdout=session.holdout)
            return receiver.take(piece, data)
        except Exception as error:
            return failed(error)

    def _close_receiver(self, session: WorkerSession) -> None:
        if receiver := self._receivers.pop(session, None):
            receiver.close()

    def _open_session(self, invitation: Invitation, caller_is_apart: bool) -> WorkerSession:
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
        with self._opening:
            if len(self._sessions) >= MAX_SESSIONS:
                raise NotReady("It already serves as many runs as it can.", "Wait for another run to end.")
            session: WorkerSession
            if not invitation.verifier:
                session = TurnSession(invitation)
            elif self._has_turn(invitation):
                session = VerifierSession(invitation, invitation.verifier)
            else:
                raise turn_ended()
            with self._lock:
                self._sessions.append(session)
        return session

    def _has_turn(self, invitation: Invitation) -> bool:
        return any(
            isinstance(session, TurnSession)
            and session.has_turn
            and (session.coordinator, session.holdout) == (invitation.coordinator, invitation.holdout)
            for session in self._sessions
        )

    def _end_session(self, session: WorkerSession) -> None:
        with self._lock:
            # No container outlasts its run's turn.
            same_run = [other for other in self._sessions if other.coordinator == session.coordinator]
            verifiers = [other for other in same_run if isinstance(other, VerifierSession)]
            within = verifiers if isinstance(session, TurnSession) else []
            self._sessions = [
                other for other in self._sessions if other is not session and other not in within
            ]
        for ending in (*within, session):
            with suppress(Exception), closing(ending):  # A watchdog takes over what could not be removed.
                self._close_receiver(ending)


def serve(server: WorkerServer, path: Path, on_ready: Callable[[], None]) -> None:
    """Until the process is interrupted."""
    callers = BoundedSemaphore(MAX_CALLERS)

    def handle(caller: socket.socket) -> None:
        with caller, suppress(OSError):
            _answer_caller(server, caller)
        callers.release()

    with _listening(path) as listener:
        try:
            on_ready()
            while True:
                with suppress(TimeoutError):
                    caller, _ = listener.accept()
                    if callers.acquire(blocking=False):
                        Thread(target=handle, args=[caller], daemon=True).start()
                    else:
                        caller.close()
                server.end_abandoned_sessions()
        finally:
            path.unlink(missing_ok=True)
            server.close()


def _answer_caller(server: WorkerServer, caller: socket.socket) -> None:
    caller.settimeout(relay.SILENCE_S)
    with caller.makefile("rb") as stream:
        message = stream.read(MAX_MESSAGE)
    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(server.answer, message, caller_is_apart=_is_apart(caller))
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
