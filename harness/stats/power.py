"""How often McNemar's exact test finds a true difference between two results on the same fixtures."""

from bisect import bisect_left
from functools import lru_cache
from math import sqrt
from statistics import NormalDist

from harness.stats.binomial import ALPHA, cdf, mcnemar

_MOST_EXACT = 300
"""With more differing fixtures than this to be expected, the normal approximation is within 0.005."""
_MOST_FIXTURES = 10**9
_STEPS = 1000
"""A detectable difference is found to a tenth of a point."""


def power(fixtures: int, worse: float, better: float, shared: float, alpha: float = ALPHA) -> float:
    """The chance of finding for the better result, given the two rates of mistakes.

    `shared` is the share of the better result's mistakes that the worse one makes too.
    """
    # Two high rates overlap more than `shared` says, whatever the results.
    both = max(shared * better, worse + better - 1)
    only_worse, only_better = worse - both, better - both
    differing = only_worse + only_better
    if not differing:
        return 0.0
    expected = fixtures * differing
    if expected > _MOST_EXACT:
        normal, gap = NormalDist(), worse - better
        needed = normal.inv_cdf(1 - alpha / 2) * sqrt(expected) + 1
        return normal.cdf((fixtures * gap - needed) / max(1e-9, sqrt(expected - fixtures * gap**2)))
    reach = 6 * sqrt(expected) + 6
    total, first = 0.0, max(0, int(expected - reach))
    fewer = _at_most(first - 1, fixtures, differing)
    for count in range(first, min(fixtures, int(expected + reach)) + 1):
        at_most = _at_most(count, fixtures, differing)
        total += (at_most - fewer) * _at_most(_most_losses(count, alpha), count, only_better / differing)
        fewer = at_most
    return total


def detectable_difference(
    fixtures: int, worse: float, shared: float, wanted: float, alpha: float = ALPHA
) -> float | None:
    """The least fall from the rate `worse` that is found with the `wanted` power. None if no fall is."""
    falls = [min(worse, step / _STEPS) for step in range(1, int(worse * _STEPS - 1e-9) + 2)]
    at = bisect_left(falls, wanted, key=lambda fall: power(fixtures, worse, worse - fall, shared, alpha))
    return falls[at] if at < len(falls) else None


@lru_cache(maxsize=256)
def fixtures_needed(
    worse: float, better: float, shared: float, wanted: float, alpha: float = ALPHA
) -> int | None:
    """The fewest fixtures that give the `wanted` power. None if a billion do not."""
    sizes = range(_MOST_FIXTURES)
    needed = bisect_left(sizes, wanted, key=lambda size: power(size, worse, better, shared, alpha))
    return needed if needed < _MOST_FIXTURES else None


@lru_cache(maxsize=4096)
def _most_losses(differing: int, alpha: float) -> int:
    """Of the fixtures that differ, the most that a result can lose and still be found better. It may be -1."""
    losses = range(differing // 2 + 1)
    return bisect_left(losses, alpha, key=lambda lost: mcnemar(lost, differing - lost)) - 1


def _at_most(count: int, trials: int, chance: float) -> float:
    """The binomial distribution function, for a chance of 0 or 1 as well."""
    if 0 < chance < 1:
        return cdf(count, trials, chance)
    return float(count >= trials * round(chance))
