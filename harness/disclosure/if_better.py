"""What a try with `--if-better` costs, and how much better it must be to release its counts.

The price depends on the outcome, so the prices must obey Kraft's inequality: the sum of 2^-price over all
outcomes is at most 1. Then a budget of B bits still allows at most 2^B histories. The tries that are not
better get one half of that sum, and the outcomes of an ordinary run get the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.disclosure.bands import place
from harness.disclosure.release import Count, Plan

MARGIN = 2
"""In bands, each of which is about one standard error wide."""


@dataclass(frozen=True, slots=True)
class TryPrices:
    not_better: int
    """It tells only when the run ended."""
    otherwise: int
    """It is scored, void or unfinished. This is charged beforehand."""

    @classmethod
    def of(cls, plan: Plan) -> "TryPrices":
        return cls(not_better=(plan.endings - 1).bit_length() + 1, otherwise=plan.bits + 1)

    def tries(self, bits: int) -> int:
        """How many tries so many bits pay for, if none but the last is better."""
        return max(0, (bits - self.otherwise) // self.not_better + 1)


def clearly_fewer(counts: Sequence[Count], others: Sequence[Count]) -> bool:
    """Whether one measure's counts, one for each of its groups, are lower than the others by the margin.

    Errors add in quadrature, so over G groups the bands must add up to √G times the margin.
    """
    gain = sum(place(count.low) for count in others) - sum(place(count.low) for count in counts)
    return gain > 0 and gain**2 >= MARGIN**2 * len(counts)
