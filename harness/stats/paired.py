"""The exact paired test for an unweighted mean of several groups' rates. With one group it is McNemar's."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from operator import add
from typing import NamedTuple

from harness.stats.binomial import mcnemar, pmf

_RESOLUTION = 16
"""The weight of a fixture in the largest group. Whole weights are then within about 3% of the true ones."""
_HEAVIEST = 1024
"""The work grows with the weights. Where they would pass this, the large groups count for little, and are coarser."""
_NEGLIGIBLE = 1e-13


class Split(NamedTuple):
    """In one group of `size` fixtures, how many count against only one of two runs."""

    only_a: int
    only_b: int
    size: int


def excess(splits: Sequence[Split]) -> Fraction:
    """The first run's mean rate less the second's."""
    return sum((Fraction(s.only_a - s.only_b, s.size) for s in splits), Fraction(0)) / len(splits)


def paired_p(splits: Sequence[Split]) -> float:
    """The two-sided p-value, if each fixture on which the runs differ is as likely to count against either.

    A fixture weighs in inverse proportion to its group's size, as it does in the mean. The test is exact for
    any weights that are fixed beforehand, so rounding them costs no validity.
    """
    sizes = [split.size for split in splits]
    scale = max(max(sizes), min(_RESOLUTION * max(sizes), _HEAVIEST * min(sizes)))
    against_a, against_b = Counter[int](), Counter[int]()
    for split in splits:
        weight = round(scale / split.size)
        against_a[weight] += split.only_a
        against_b[weight] += split.only_b
    if len(against_a) == 1:
        return mcnemar(against_a.total(), against_b.total())
    a, b = (sum(weight * count for weight, count in side.items()) for side in (against_a, against_b))
    if (a - b) * excess(splits) <= 0:  # Rounding must not turn the difference round.
        return 1.0
    return min(1.0, 2 * _at_most(min(a, b), against_a + against_b))


def _at_most(total: int, coins: Counter[int]) -> float:
    """The chance that the heads among fair coins, counted by weight, weigh at most `total`. It errs upwards."""
    least, chances = 0, [1.0]
    for weight, number in sorted(coins.items()):
        skipped, heads = _without_tails([pmf(k, number, 0.5) for k in range(number + 1)])
        sums = [0.0] * (len(chances) + weight * (len(heads) - 1))
        for k, chance in enumerate(heads):
            span = slice(k * weight, k * weight + len(chances))
            sums[span] = map(add, sums[span], map(chance.__mul__, chances))
        dropped, chances = _without_tails(sums)
        least += skipped * weight + dropped
    return sum(chances[: max(0, total - least + 1)]) + 4 * _NEGLIGIBLE * len(coins)


def _without_tails(chances: list[float]) -> tuple[int, list[float]]:
    """How many values of a symmetric distribution are negligible at each end, and the rest."""
    cut = next(at for at, mass in enumerate(accumulate(chances)) if mass > _NEGLIGIBLE)
    return cut, chances[cut : len(chances) - cut]
