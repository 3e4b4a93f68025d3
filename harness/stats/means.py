"""An interval for the unweighted mean of several proportions, from their counts alone."""

from collections.abc import Sequence
from math import hypot, sqrt

from harness.stats.binomial import lower_limit

_Z = 1.959964


def mean_limits(counts: Sequence[tuple[int, int, int]]) -> tuple[float, float]:
    """95% limits, given each independent count as (at least, at most, out of).

    The groups' margins add in quadrature (the method of variance estimates recovery).
    With one group these are the Clopper-Pearson limits.
    """
    low = _lower([(least, of) for least, _, of in counts])
    return low, 1.0 - _lower([(of - most, of) for _, most, of in counts])


def _lower(counts: Sequence[tuple[int, int]]) -> float:
    margins = [k / n - lower_limit(k, n) for k, n in counts]
    if len(counts) > 1:
        # A small count's exact margin is short on this side, but a sum of many is near normal.
        margins = list(map(max, margins, (_Z * sqrt(k * (n - k) / n**3) for k, n in counts)))
    return max(0.0, (sum(k / n for k, n in counts) - hypot(*margins)) / len(counts))
