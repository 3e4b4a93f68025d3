"""Percentile bootstrap intervals for an unweighted mean of group means."""

from collections import Counter
from collections.abc import Iterable
from random import Random

RESAMPLES = 1000


def mean_of_means(groups: Iterable[Iterable[float]], seed: int = 0) -> tuple[float, float, float]:
    """The value and its 95% interval. Each group is resampled by itself, and must not be empty.

    For a paired comparison, pass the differences. Scores take few distinct values, so a resample
    draws how often each value occurs and its cost hardly grows with the number of fixtures.
    """
    tallies = [Counter(group) for group in groups]
    values = [sorted(tally.items()) for tally in tallies]
    sizes = [tally.total() for tally in tallies]
    rng = Random(seed)
    draws = sorted(
        sum(_resampled_mean(group, size, rng) for group, size in zip(values, sizes, strict=True)) / len(sizes)
        for _ in range(RESAMPLES)
    )
    means = [sum(value * count for value, count in tally.items()) / tally.total() for tally in tallies]
    tail = RESAMPLES // 40
    return sum(means) / len(means), draws[tail], draws[-tail - 1]


def _resampled_mean(values: list[tuple[float, int]], size: int, rng: Random) -> float:
    total, to_draw, unseen = 0.0, size, size
    for value, count in values:
        drawn = _binomial(to_draw, count, unseen, rng)
        total += value * drawn
        to_draw -= drawn
        unseen -= count
    return total / size


def _binomial(trials: int, numerator: int, denominator: int, rng: Random) -> int:
    """How many uniform draws fall below a fraction, settled one binary digit at a time."""
    if numerator >= denominator:
        return trials
    below = 0
    while trials and numerator:
        zeros = rng.getrandbits(trials).bit_count()
        digit, numerator = divmod(2 * numerator, denominator)
        if digit:
            below += zeros
            trials -= zeros
        else:
            trials = zeros
    return below
