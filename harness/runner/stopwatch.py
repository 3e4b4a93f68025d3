"""A stopwatch for a verifier's time-outs. It pauses while the harness is suspended, as by Ctrl-Z."""

import time

TICK_S = 0.2
"""Whoever is waiting must read the stopwatch at least this often."""
_SUSPENDED_S = TICK_S + 0.3


class Stopwatch:
    """SIGSTOP can't be caught, so a suspension is recognised by the gap that it leaves between two readings."""

    def __init__(self, least_suspension_s: float = _SUSPENDED_S) -> None:
        self._least_suspension_s = least_suspension_s
        self._began = self._wall = time.monotonic()
        self._cpu, self._suspended = time.process_time(), 0.0

    def now(self) -> float:
        """Seconds since the stopwatch was made, less any suspensions."""
        self.read_suspension()
        return self._wall - self._began - self._suspended

    def read_suspension(self) -> float:
        """For how long the harness was suspended since the last reading."""
        wall, cpu = time.monotonic(), time.process_time()
        # Time spent computing always counts, or a verifier could gain time with output that is slow to parse.
        idle = (wall - self._wall) - (cpu - self._cpu)
        self._wall, self._cpu = wall, cpu
        suspension = idle if idle > self._least_suspension_s else 0.0
        self._suspended += suspension
        return suspension
