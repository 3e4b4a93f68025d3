"""Exact binomial intervals and tests."""

from functools import lru_cache
from math import exp, lgamma, log, log1p

ALPHA = 0.05


def cdf(k: int, n: int, p: float) -> float:
    """P(X ≤ k) for X ~ Binomial(n, p), with 0 < p < 1."""
    if k < 0:
        return 0.0
    if k >= n:
        return 1.0
    if k > n * p:
        return 1.0 - cdf(n - k - 1, n, 1.0 - p)
    # Below the mean the terms shrink, so the sum can stop once they no longer count.
    total = term = pmf(k, n, p)
    odds = (1.0 - p) / p
    while k > 0 and term > total * 1e-16:
        term *= odds * k / (n - k + 1)
        total += term
        k -= 1
    return total


def lower_limit(k: int, n: int) -> float:
    """The lower end of the 95% Clopper-Pearson interval for k of n."""
    return 1.0 - upper_limit(n - k, n)


@lru_cache(maxsize=4096)
def upper_limit(k: int, n: int) -> float:
    """The upper end of the 95% Clopper-Pearson interval for k of n."""
    if k >= n:
        return 1.0
    low, high = k / n, 1.0
    p = (k + 0.5) / n
    # Newton's method on cdf(k, n, p) = ALPHA / 2, kept inside a shrinking bracket.
    for _ in range(200):
        excess = cdf(k, n, p) - ALPHA / 2
        low, high = (p, high) if excess > 0 else (low, p)
        slope = pmf(k, n, p) * (n - k) / (1.0 - p)
        step = excess / slope if slope else 1.0
        if abs(step) < 1e-12:
            break
        p = p + step if low < p + step < high else (low + high) / 2
    return p


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value, given the fixtures that only one of two runs got right."""
    return min(1.0, 2 * cdf(min(only_a, only_b), only_a + only_b, 0.5))


def pmf(k: int, n: int, p: float) -> float:
    return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(p) + (n - k) * log1p(-p))
