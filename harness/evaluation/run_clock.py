"""A holdout run's clock: it says when time is up, and waits for the moment at which the run may end."""

import time

from harness.disclosure.moments import moments
from harness.runner.outcome import OutOfTime
from harness.runner.stopwatch import Stopwatch

_SUSPENDED_S = 2.0
"""A run reads its clock ten times a second. A longer gap than this means that the harness was stopped."""
_AHEAD_S = 0.5


class Clock:
    """Seconds since the charge.

    A resumed run's clock goes on from the last moment that it had `passed`. So it gets no second
    deadline, and can end only at a moment that it has not had.
    """

    def __init__(self, deadline_s: float, passed: float = 0.0) -> None:
        self._moments, self._zero = moments(deadline_s), time.monotonic() - passed
        self._stage, self._stopwatch = "", Stopwatch(_SUSPENDED_S)
        # Removing a container takes a time that its verifier can stretch, so asking stops before the deadline.
        self.asking_s = deadline_s - min(deadline_s / 2, 1 + deadline_s / 512)

    def tick(self, stage: str) -> float:
        """The time now, less any for which the harness was suspended, which is not the verifier's to pay."""
        suspension = self._stopwatch.read_suspension()
        # A gap between two stages is the time taken to end the first, which a verifier can stretch.
        if stage == self._stage:
            self._zero += suspension
        self._stage = stage
        return time.monotonic() - self._zero

    def require_time_left(self, stage: str, *, judged: bool) -> None:
        """Raise OutOfTime when the stage must end. A candidate leaves its judge half of the time."""
        if self.tick(stage) > self.asking_s / (2 if judged and stage == "candidate" else 1):
            raise OutOfTime

    @property
    def passed(self) -> float:
        """The last moment that is gone, or will be before the containers could be removed."""
        soon = time.monotonic() - self._zero + _AHEAD_S
        return max((moment for moment in self._moments if moment < min(soon, self.asking_s)), default=0.0)

    def wait_for_moment(self) -> float:
        """Sleep until the next moment, and return it. After the last one, the doublings go on."""
        now = time.monotonic() - self._zero
        moment = next((moment for moment in self._moments if moment > now), self._moments[-1])
        while moment <= now:
            moment *= 2
        time.sleep(max(0.0, self._zero + moment - time.monotonic()))
        return moment

    def is_paid_for(self, moment: float) -> bool:
        return moment <= self._moments[-1]
