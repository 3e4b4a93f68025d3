"""Pearson's test of goodness of fit."""

from collections.abc import Sequence
from math import erfc, exp, lgamma, log, sqrt


def goodness_of_fit(observed: Sequence[int], expected: Sequence[float]) -> tuple[float, float]:
    """The statistic and its p-value, on one degree of freedom fewer than there are cells."""
    statistic = sum((got - due) ** 2 / due for got, due in zip(observed, expected, strict=True))
    return statistic, survival(statistic, len(observed) - 1)


def survival(statistic: float, degrees: int) -> float:
    """P(X ≥ statistic), by the finite series that whole degrees of freedom allow."""
    half = statistic / 2
    if half <= 0:
        return 1.0
    odd = degrees % 2
    powers = (step + odd / 2 for step in range(degrees // 2))
    series = sum(exp(power * log(half) - half - lgamma(power + 1)) for power in powers)
    return min(1.0, series + odd * erfc(sqrt(half)))
