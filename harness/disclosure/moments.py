"""When a holdout run may end.

A verifier chooses how long it takes, so a run ends only at one of a few fixed moments, and the choice
among them is paid for. This is predictive mitigation (Askarov, Zhang and Myers, CCS 2010).
"""

from math import comb

FIRST_MOMENT_S = 1 / 8
DEFAULT_DEADLINE_S = 16_384.0
_LEAST_GRACE_S = 10
MIN_DEADLINE_S, MAX_DEADLINE_S = 1, 1 << 20


def moments(deadline_s: float) -> list[float]:
    """Seconds after the charge: the first moment, each doubling of it before the deadline, and the deadline.

    One more lies well after the deadline, for a run whose containers were slow to be removed.
    """
    found = [FIRST_MOMENT_S]
    while 2 * found[-1] < deadline_s:
        found.append(2 * found[-1])
    return [*found, deadline_s, deadline_s + max(deadline_s, _LEAST_GRACE_S)]


def endings(deadline_s: float, *, judged: bool) -> int:
    """In how many ways a run's timing can turn out.

    A run that its judge fails stops at one moment and may be resumed once, to end at a later one. The
    candidate's answers can make a judge fail, so a judged run pays for each such pair as well.
    """
    count = len(moments(deadline_s))
    return count + comb(count, 2) if judged else count
