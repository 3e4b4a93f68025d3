"""Pearson's and Spearman's correlations, with their two-sided p-values."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import asin, cos, pi, sin
from typing import NamedTuple

FEWEST = 3


class Correlation(NamedTuple):
    r: float
    p: float


def pearson(xs: Sequence[float], ys: Sequence[float]) -> Correlation | None:
    """None for under three pairs, or if either side never varies."""
    if len(xs) < FEWEST or len(set(xs)) == 1 or len(set(ys)) == 1:
        return None
    r = max(-1.0, min(1.0, statistics.correlation(xs, ys)))
    return Correlation(r, p_value(r, len(xs)))


def spearman(xs: Sequence[float], ys: Sequence[float]) -> Correlation | None:
    return pearson(_ranks(xs), _ranks(ys))


def p_value(r: float, pairs: int) -> float:
    """Student's test of a correlation, by the finite series that whole degrees of freedom allow."""
    degrees, angle = pairs - 2, asin(abs(r))
    odd = degrees % 2
    series, term = 0.0, cos(angle) ** odd
    for power in range(odd, degrees - 1, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    within = 2 / pi * (angle + sin(angle) * series) if odd else sin(angle) * series
    return max(0.0, 1.0 - within)


def _ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value)) / 2 for value in values]
