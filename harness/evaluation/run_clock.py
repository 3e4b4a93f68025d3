"""A holdout run's clock: it says when time is up, and waits for the moment at which the run may end."""

import time
from math import ceil

from harness.disclosure.moments import moments

_SUSPENDED_S = 2.0
"""A run reads its clock ten times a second. A longer gap than this means that the harness was stopped."""
_AHEAD_S = 0.5


class Clock:
    """Seconds since the charge.

    A resumed run's clock goes on from the last moment that it had `passed`. So it gets no second
    deadline, and can end only at a moment that it has not had.
    """

    def __init__(self, deadline_s: float, passed: float = 0.0) -> None:
        self._moments, self._deadline_s = moments(deadline_s), deadline_s
        self._stage, self._read_at = "", time.monotonic()
        self._zero = self._read_at - passed
        # Removing a container takes a time that its verifier can stretch, so asking stops before the deadline.
        self._margin_s = min(deadline_s / 2, 1 + deadline_s / 512)
        self.asking_s = deadline_s - self._margin_s

    def tick(self, stage: str) -> float:
        """The time now, less any for which the harness was suspended, which is not the verifier's to pay."""
        before, self._read_at = self._read_at, time.monotonic()
        # A gap between two stages is the time taken to end the first, which a verifier can stretch.
        if stage == self._stage and self._read_at - before > _SUSPENDED_S:
            self._zero += self._read_at - before
        self._stage = stage
        return self._read_at - self._zero

    @property
    def passed(self) -> float:
        """The last moment that is gone, or will be before the containers could be removed."""
        soon = time.monotonic() - self._zero + _AHEAD_S
        return max((moment for moment in self._moments if moment < min(soon, self.asking_s)), default=0.0)

    def wait_for_moment(self) -> float:
        """Sleep until the next moment, and return it."""
        now = time.monotonic() - self._zero
        # Only an engine that hangs can overrun the deadline.
        overrun = self._deadline_s + self._margin_s * ceil((now - self._deadline_s) / self._margin_s)
        moment = next((moment for moment in self._moments if moment > now), overrun)
        time.sleep(max(0.0, self._zero + moment - time.monotonic()))
        return moment
