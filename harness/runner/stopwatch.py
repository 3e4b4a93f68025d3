"""A stopwatch for a verifier's time-outs. It pauses while the harness is suspended, as by Ctrl-Z."""

import time

TICK_S = 0.2
"""Whoever is waiting must read the stopwatch at least this often."""
_SUSPENDED_S = TICK_S + 0.3


class Stopwatch:
    """SIGSTOP can't be caught, so a suspension is recognised by the gap that it leaves between two readings."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.monotonic(), time.process_time()
        self._elapsed = 0.0

    def now(self) -> float:
        """Seconds since the stopwatch was made, less any suspensions."""
        wall, cpu = time.monotonic(), time.process_time()
        passed, busy = wall - self._wall, cpu - self._cpu
        self._wall, self._cpu = wall, cpu
        # Time spent computing always counts, or a verifier could gain time with output that is slow to parse.
        self._elapsed += busy if passed - busy > _SUSPENDED_S else passed
        return self._elapsed
