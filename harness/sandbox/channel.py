"""The interface between a sandbox and the runner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

Sink = Callable[[bytes], None]
READ_SIZE = 1 << 18


@dataclass(frozen=True)
class Ending:
    """How a verifier ended. `exit_status` is None if it had to be killed."""

    exit_status: int | None
    out_of_memory: bool = False


class Channel(ABC):
    """One running verifier. Writes and reads alternate, so full pipes can't deadlock."""

    def __init__(self, on_stderr: Sink) -> None:
        self._on_stderr = on_stderr
        self._unsent = bytearray()

    def send(self, data: bytes) -> None:
        """Queue bytes for stdin; what doesn't fit now goes during `receive`."""
        self._unsent += data
        self._flush()

    @abstractmethod
    def receive(self, timeout: float) -> bytes | None:
        """What stdout holds, waiting up to `timeout` for anything to happen. None once the verifier is gone."""

    @abstractmethod
    def ending(self) -> Ending:
        """Why the verifier stopped answering. Raises NotReady if the fault was the machine's."""

    @abstractmethod
    def peak_memory(self) -> int | None:
        """The most memory used so far, in bytes, where the system tells."""

    @abstractmethod
    def close(self) -> None:
        """Kill the verifier and remove every trace of it."""

    @abstractmethod
    def _write(self, data: bytearray) -> int:
        """Write without blocking, and say how many bytes were taken."""

    def _flush(self) -> None:
        if not self._unsent:
            return
        try:
            del self._unsent[: self._write(self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._unsent.clear()  # It has stopped reading, but may still have replies on their way.


class Sandbox(Protocol):
    def open(self, on_stderr: Sink) -> Channel:
        """Start a fresh verifier. Safe to call from several threads."""
