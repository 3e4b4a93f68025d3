"""Questions spread over one or more verifiers on this machine, with restarts."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from threading import Event, Lock
from typing import Self

from harness.errors import BadInput, CheckFailed
from harness.profile import Profile
from harness.runner.chat import ModelAccess, Usage
from harness.runner.outcome import WAIT_S, Batch, Listener, Outcome, Questions, Recorder, RpcSpec
from harness.runner.session import Lost, Session, Stopped
from harness.runner.wire import Greeting
from harness.sandbox.channel import Sandbox

MAX_JOBS = 128
ISOLATED_JOBS = 4  # A container spends most of its start waiting, so several overlap well.


def job_count(asked: int | None, profile: Profile) -> int:
    if asked is not None:
        return asked
    return ISOLATED_JOBS if profile.isolate else 1


class _Work:
    """What the jobs share during one `ask`."""

    def __init__(
        self, positions: Sequence[int], questions: Questions, record: Recorder, restarts: int
    ) -> None:
        self.questions = questions
        self.queue = deque(positions)
        self.unanswered = len(positions)
        self.restarts = restarts
        self._record = record
        self._lock = Lock()

    def take(self, most: int) -> list[int]:
        with self._lock:
            return [self.queue.popleft() for _ in range(min(most, len(self.queue)))]

    def record(self, batch: Batch) -> None:
        with self._lock:
            self.unanswered -= len(batch)
            self._record(batch)

    def may_restart(self) -> bool:
        with self._lock:
            self.restarts -= 1
            return self.restarts >= 0


class Pool:
    """Runs `jobs` copies of a verifier. They start in the background when its `with` block is entered.

    They keep running from one `ask` to the next.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        spec: RpcSpec,
        profile: Profile,
        *,
        jobs: int | None = None,
        listener: Listener | None = None,
        model: ModelAccess | None = None,
    ) -> None:
        jobs = job_count(jobs, profile)
        if not 1 <= jobs <= MAX_JOBS:
            raise BadInput(f"--jobs {jobs} is out of range.", f"Choose from 1 to {MAX_JOBS}.")
        self.listener = listener
        self.greeting: Greeting | None = None
        self.restarts = 0
        self.peak_memory: int | None = None
        self._sandbox, self._spec, self._profile, self._model = sandbox, spec, profile, model
        self._sessions: list[Session | None] = [None] * jobs
        self._stop = Event()
        self._threads = ThreadPoolExecutor(jobs)
        self._running: list[Future[None]] = []

    def __enter__(self) -> Self:
        self._running = [self._threads.submit(self._start, job) for job in range(len(self._sessions))]
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        self._threads.shutdown()

    def ready(self) -> Greeting:
        """Wait until every copy has answered `initialize`. Raises CheckFailed if one does not."""
        try:
            self._join()
        except Lost as lost:
            fix = lost.fix.replace("--timeout", "--startup")
            raise CheckFailed(f"The verifier did not start: {lost.detail}.", fix) from None
        assert self.greeting
        return self.greeting

    @property
    def width(self) -> int:
        return len(self._sessions) * (1 if self._profile.isolate else self.ready().window)

    @property
    def model_usage(self) -> Usage | None:
        return self._model.meter.usage if self._model else None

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
        work = _Work(positions, questions, record, restarts)
        self._running = [self._threads.submit(self._serve, job, work) for job in range(len(self._sessions))]
        self._join(on_wait)
        if work.queue:
            work.record([(position, Outcome(None, fault="not-asked")) for position in work.queue])

    def ask_everywhere(self, questions: Sequence[Mapping[str, object]]) -> Batch:
        outcomes: Batch = []
        self.ask(range(len(questions)), questions.__getitem__, outcomes.extend, restarts=0)
        return outcomes

    def dismiss(self) -> None:
        """Begin ending the verifiers, in the background. Leaving the `with` block waits for that."""
        if not self._stop.is_set():
            self._stop.set()
            wait(self._running)
            for job in range(len(self._sessions)):
                self._threads.submit(self._end, job)

    def _join(self, on_wait: Callable[[], None] | None = None) -> None:
        try:
            running = set(self._running)
            while running:
                if on_wait:
                    on_wait()
                done, running = wait(running, WAIT_S, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            self.dismiss()
            raise

    def _start(self, job: int) -> None:
        limits = self._profile.limits
        session = Session(self._sandbox, self._spec, limits, lambda: self.listener, self._stop, self._model)
        self._sessions[job] = session
        self.greeting = self.greeting or session.greeting

    def _end(self, job: int) -> None:
        session, self._sessions[job] = self._sessions[job], None
        if session:
            if self.listener and (peak := session.channel.peak_memory()):
                self.peak_memory = max(peak, self.peak_memory or 0)
            session.finish()

    def _serve(self, job: int, work: _Work) -> None:
        suspects: deque[int] = deque()
        while (suspects or work.queue) and work.restarts >= 0:
            if self._stop.is_set():
                raise Stopped
            try:
                if self._sessions[job] is None:
                    self._start(job)
                self._exchange(job, work, suspects)
            except Lost as lost:
                self._recover(job, work, suspects, lost)
        work.queue.extend(suspects)

    def _exchange(self, job: int, work: _Work, suspects: deque[int]) -> None:
        session = self._sessions[job]
        assert session
        jobs = len(self._sessions)
        window = 1 if self._profile.isolate else session.greeting.window
        while suspects:
            session.send([suspects.popleft()], work.questions)
            work.record(session.collect())
        while True:
            # A fair share, so that near the end one job doesn't hold all that is left.
            room = min(window, -(-work.unanswered // jobs)) - len(session.owed)
            if work.restarts >= 0 and (positions := work.take(room)):
                session.send(positions, work.questions)
            if not session.owed:
                return
            work.record(session.collect())
            if self._profile.isolate:
                return self._end(job)

    def _recover(self, job: int, work: _Work, suspects: deque[int], lost: Lost) -> None:
        session = self._sessions[job]
        owed = list(session.owed.values()) if session else []
        self._end(job)
        restarting = work.may_restart()
        self.restarts += restarting
        if len(owed) > 1 and restarting:
            suspects.extend(owed)  # Resend them one at a time, to find the one that caused the fault.
        elif owed:
            outcome: Outcome[object] = Outcome(None, 0.0, lost.fault, lost.detail if self.listener else "")
            work.record([(position, outcome) for position in owed])
