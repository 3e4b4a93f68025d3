"""Questions cut into shards for a cluster, and their answers put together as one machine would give them."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Self

from harness.cluster import messages
from harness.cluster.messages import Answered, Reply, Verifier
from harness.cluster.worker_group import Call, Coordinator, Member, WorkerGroup
from harness.errors import NotReady
from harness.files import MIB
from harness.models import from_bytes, to_bytes
from harness.profile import Profile
from harness.runner import model_container
from harness.runner.chat import ModelFailed, Usage
from harness.runner.outcome import WAIT_S, Batch, Listener, Outcome, Questions, Recorder
from harness.runner.pool import job_count
from harness.runner.wire import Greeting
from harness.trust.bundle import Bundle, Subject

SHARD_S = 5.0
"""Seconds of work to aim for in a shard: much longer than sending it takes, yet little to lose in a kill."""
MAX_SHARD = 2000
MAX_SHARD_BYTES = 4 * MIB
SHARDS_PER_WORKER = 2  # One running and one waiting, so that no worker idles while its reply travels.
_SPARE_TRIES = 3
_SLACK_S = 60.0


@dataclass
class _Shard:
    positions: list[int]
    message: Bundle
    sealed: bytes
    tries: int = 0


class ClusterRunner:
    """Use it in a `with` block, as a `Pool`. Entering it admits every trusted worker, or raises."""

    def __init__(
        self,
        coordinator: Coordinator,
        image: Subject,
        task: str,
        profile: Profile,
        *,
        jobs: int | None,
        listener: Listener | None,
    ) -> None:
        self.listener = listener
        self.greeting: Greeting | None = None
        self.restarts = 0
        self.peak_memory: int | None = None
        self.model_usage: Usage | None = None
        self._link, self._group = coordinator.link, WorkerGroup(coordinator)
        self._holdout = coordinator.holdout
        self._image, self._task, self._profile, self._jobs = image, task, profile, jobs
        outcome: Any = Outcome
        self._outcome_type: type[Outcome[Any]] = outcome[messages.rpc_spec_of(task)[1]]
        self._close_calls: list[Call] | None = None

    def __enter__(self) -> Self:
        try:
            self._group.admit(
                Verifier(image=self._image, profile=self._profile, task=self._task, jobs=self._jobs)
            )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        for call in self._close_calls or ():
            if reply := call.reply():
                self._pass_on(reply)
                self.peak_memory = max(reply.peak_memory or 0, self.peak_memory or 0) or None
                if reply.model_usage:
                    self.model_usage = (self.model_usage or Usage()) + reply.model_usage

    def ready(self) -> Greeting:
        """Wait until every worker has started the image, and has signed for its digest and profile."""
        if not self.greeting:
            for call in self._tell_all(self._longest_start() + _SLACK_S, action="greet"):
                reply = self._required(call)
                if (reply.image, reply.profile) != (self._image.reference, self._profile):
                    raise NotReady(
                        f"The worker {call.member.party.name} started another image or sandbox profile.",
                        "Run `harness doctor` there.",
                    )
            self.greeting = reply.greeting
        assert self.greeting
        return self.greeting

    @property
    def width(self) -> int:
        return len(self._group.members) * self._width_of_one()

    def ask(
        self,
        positions: Sequence[int],
        questions: Questions,
        record: Recorder,
        *,
        restarts: int,
        on_wait: Callable[[], None] | None = None,
    ) -> None:
        self.ready()
        try:
            self._spread(deque(positions), questions, record, restarts, on_wait or (lambda: None))
        except BaseException:
            self.dismiss()
            raise

    def ask_everywhere(self, questions: Sequence[Mapping[str, object]]) -> Batch:
        each = self._longest_start() + self._profile.limits.timeout_s + self._longest_chats()
        patience = len(questions) * each + _SLACK_S
        asked = tuple(map(dict, questions))
        replies = map(self._required, self._tell_all(patience, action="ask", questions=asked))
        return [(one.place, self._decode(one)) for reply in replies for one in reply.answers]

    def dismiss(self) -> None:
        """Begin ending the verifiers. Leaving the `with` block waits for that."""
        if self._close_calls is None:
            self._close_calls = self._group.close(listening=self.listener is not None)

    def _longest_start(self) -> float:
        return self._profile.limits.startup_s + self._longest_chats()

    def _longest_chats(self) -> float:
        """The most that a verifier can wait for its model during one request."""
        if not self._profile.model:
            return 0.0
        limits = model_container.model_profile(self._profile).limits
        return (
            self._profile.model.limits.calls * model_container.TRIES * (limits.startup_s + limits.timeout_s)
        )

    def _decode(self, answered: Answered) -> Outcome[Any]:
        outcome = from_bytes(self._outcome_type, to_bytes(answered.outcome))
        answer: Any = outcome.answer
        if answered.reason and not self._holdout and not answer.reason:
            answer.reason = answered.reason
        return outcome

    def _tell_all(self, patience: float, **order: Any) -> list[Call]:
        listening = self.listener is not None
        return [
            self._group.tell(member, patience, listening=listening, **order) for member in self._group.members
        ]

    def _required(self, call: Call) -> Reply:
        reply = call.required_reply()
        self._pass_on(reply)
        if reply.failure:
            raise call.member.error(reply.failure)
        _raise_model_failure(reply)
        return reply

    def _pass_on(self, reply: Reply) -> None:
        if self.listener:
            for how, data in reply.said:
                getattr(self.listener, how)(data)

    def _width_of_one(self) -> int:
        return job_count(self._jobs, self._profile) * (1 if self._profile.isolate else self.ready().window)

    def _spread(
        self, queue: deque[int], questions: Questions, record: Recorder, cap: int, on_wait: Callable[[], None]
    ) -> None:
        in_flight: dict[Future[tuple[str, bytes]], _Shard] = {}
        width = self._width_of_one()
        size, left = width, cap
        try:
            while (queue or in_flight) and left >= 0:
                on_wait()
                present = self._present()
                while queue and len(in_flight) < SHARDS_PER_WORKER * len(present):
                    # A fair share, so that near the end one worker doesn't hold all that is left.
                    share = -(-len(queue) // (SHARDS_PER_WORKER * len(present)))
                    shard = self._cut(queue, min(size, share, MAX_SHARD), questions, left, present)
                    in_flight[self._submit(shard, present)] = shard
                for future in wait(in_flight, WAIT_S, FIRST_COMPLETED).done:
                    shard = in_flight.pop(future)
                    if not (reply := self._reply_to(shard, *future.result())):
                        in_flight[self._submit(shard, self._present())] = shard
                        continue
                    batch = self._within_cap(shard, reply, left)
                    record(batch)
                    self.restarts += min(reply.restarts, max(left, 0))
                    left -= reply.restarts
                    _raise_model_failure(reply)
                    each = reply.seconds / len(batch)
                    size = max(width, min(4 * len(batch), int(SHARD_S / max(each, 1e-6))))
        finally:
            for future in in_flight:
                future.cancel()
        queue.extend(position for shard in in_flight.values() for position in shard.positions)
        if queue:
            record([(position, Outcome(None, fault="not-asked")) for position in queue])

    def _present(self) -> list[Member]:
        if present := self._group.present:
            return present
        raise NotReady(
            "Every worker was lost, or the scheduler was.", "Start them again, and repeat the command."
        )

    def _cut(
        self, queue: deque[int], size: int, questions: Questions, left: int, readers: list[Member]
    ) -> _Shard:
        positions: list[int] = []
        asked, length = [], 0
        while len(positions) < size and length < MAX_SHARD_BYTES:
            positions.append(queue.popleft())
            asked.append(dict(questions(positions[-1])))
            length += len(to_bytes(asked[-1]))
        # One restart more than is left, so that the reply shows when the cap was passed.
        order = {"action": "ask", "questions": tuple(asked), "restarts": left + 1}
        return _Shard(positions, *self._group.write(readers, listening=self.listener is not None, **order))

    def _submit(self, shard: _Shard, present: list[Member]) -> Future[tuple[str, bytes]]:
        shard.tries += 1
        if shard.tries > len(self._group.members) + _SPARE_TRIES:
            raise NotReady("The cluster keeps failing to answer a shard.", "Read the scheduler's log.")
        return self._link.submit(shard.sealed, [member.address for member in present])

    def _reply_to(self, shard: _Shard, address: str, data: bytes) -> Reply | None:
        """None if the shard must go elsewhere: Dask can't tell that a worker which is up has failed."""
        reply = self._group.read(data, shard.message, self._group.members)
        if reply and not reply.failure:
            self._pass_on(reply)
            return reply
        for member in self._group.present:
            if member.address == address:
                member.lost = True
                if reply and reply.failure and not self._group.present:
                    raise member.error(reply.failure)
        return None

    def _within_cap(self, shard: _Shard, reply: Reply, left: int) -> Batch:
        """Shards that run at once can each use what is left of the cap. Answers past it don't count."""
        batch: Batch = []
        for answered in reply.answers:
            outcome = self._decode(answered)
            if answered.restarts > left and not outcome.fault:
                outcome = Outcome(None, fault="not-asked")
            batch.append((shard.positions[answered.place], outcome))
        return batch


def _raise_model_failure(reply: Reply) -> None:
    if reply.model_failure:
        raise ModelFailed(reply.model_failure.cause, reply.model_failure.next_step)
