"""The outcome of a question, and the interfaces between the runner and its callers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from harness.explanation import Explanation

A = TypeVar("A")

Fault = Literal["error-reply", "invalid-result", "timeout", "crash", "out-of-memory", "not-asked"]

FIXES: dict[Fault, str] = {
    "error-reply": "Handle the case and reply with a result: an error scores as the worst answer.",
    "invalid-result": "Put the fields that the protocol names in `result`, spelled in lower case.",
    "timeout": "End each reply with a newline and flush stdout; if it is just slow, raise --timeout.",
    "crash": "Read its stderr, and keep reading requests until `shutdown`.",
    "out-of-memory": "Use less memory, or raise --memory; files in /tmp and /dev/shm count too.",
    "not-asked": "Fix the earlier faults: they used up the restarts.",
}


class Outcome(NamedTuple, Generic[A]):
    """An answer, or the fault that explains why there is none."""

    answer: A | None
    seconds: float = 0.0
    """From when the verifier could begin on the request to its reply, with any wait for a model."""
    fault: Fault | None = None
    detail: str = ""
    """It may quote the verifier, so it is empty unless a `Listener` is set."""
    explanation: Explanation | None = None
    """The reply's `reason` and `score`. They too are the verifier's own, and read only for a `Listener`."""


@dataclass(frozen=True)
class RpcSpec:
    """How to talk to one kind of verifier."""

    task: str
    method: str
    read: Callable[[bytes], Any]
    """An answer from a reply's `result`, or a ValueError."""
    remark: Callable[[Any], str] = lambda _: ""
    """A note for the listener about an answer that is valid but unusable, such as one that names no choice."""
    text_param: str = ""
    context_param: str = ""
    """With `text_param`, the texts of a request that `check` varies."""
    may_chat: bool = False
    """Whether it gets the run's language model. A judge does not, nor does the model itself."""


class Listener(Protocol):
    """Receives a verifier's output other than its replies. There is none while a holdout runs."""

    def stderr(self, data: bytes) -> None:
        """Called with each piece of the verifier's stderr, which need not be a whole line."""

    def stray_line(self, line: bytes) -> None:
        """Called with each line on its stdout that is not an awaited reply."""


Questions = Callable[[int], Mapping[str, object]]
"""The `params` for a fixture's position."""

Batch = list[tuple[int, Outcome[Any]]]
Recorder = Callable[[Batch], None]


WAIT_S = 0.1


class OutOfTime(Exception):
    """Raised by `on_wait` to stop waiting for the remaining answers."""


class Runner(Protocol):
    """Puts questions to a verifier, on this machine or on many."""

    listener: Listener | None

    def ask(
        self,
        positions: Sequence[int],
        questions: Questions,
        record: Recorder,
        *,
        restarts: int,
        on_wait: Callable[[], None] | None = None,
    ) -> None:
        """Ask in the order given. `record` gets each position once, from one thread at a time.

        `on_wait` is called every `WAIT_S`. It can raise OutOfTime, and the verifier is then ended.
        """


def restart_cap(fixtures: int) -> int:
    return max(3, fixtures // 20)
