"""Figures that follow from a release alone, and so cost no further bits."""

from dataclasses import dataclass

from pydantic import with_config

from harness.disclosure.release import Count
from harness.models import CLOSED
from harness.stats.binomial import ALPHA, lower_limit, mcnemar, upper_limit

DECIMALS = 6


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class Interval:
    low: float
    high: float

    @classmethod
    def rounded(cls, low: float, high: float) -> "Interval":
        return cls(round(low, DECIMALS), round(high, DECIMALS))


def interval(count: Count) -> Interval:
    """Clopper-Pearson's lower limit at the band's low edge and upper limit at its high edge."""
    return Interval.rounded(lower_limit(count.low, count.of), upper_limit(count.high, count.of))


def worst_case_p(a: Count, b: Count) -> float:
    """The largest p-value that McNemar's test could give for two runs with these counts."""
    larger, smaller = max(a.low, b.low), min(a.high, b.high)
    return mcnemar(larger, smaller) if larger > smaller else 1.0


def differ(a: Count, b: Count) -> bool:
    return worst_case_p(a, b) < ALPHA
