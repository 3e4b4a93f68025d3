"""The ranks that results could truly have, given which of them are clearly ahead of which."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import TypeVar

from harness.stats.binomial import ALPHA

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True, slots=True)
class RankRange:
    """The best and the worst rank that the evidence leaves open."""

    best: int
    worst: int

    def __str__(self) -> str:
        return str(self.best) if self.best == self.worst else f"{self.best}–{self.worst}"


class Order:
    """Which results, numbered from 0, are clearly ahead of which. It is transitive, and has no cycle.

    A set of results is an integer with a bit for each, which keeps a board of thousands quick.
    """

    def __init__(self, size: int) -> None:
        self._ahead_of = [0] * size
        self._behind = [0] * size

    @classmethod
    def tested(cls, results: Sequence[T], p_ahead: Callable[[T, T], float]) -> "Order":
        """By a test of every pair, with Holm's correction. Equal results are tested once.

        `p_ahead` is the two-sided p-value if its first result leads, and otherwise 1. It must be transitive:
        a lead over one result is as clear over any that this one leads.
        """
        members: dict[T, int] = defaultdict(int)
        for at, result in enumerate(results):
            members[result] |= 1 << at
        leads = [
            (p, first, second)
            for pair in combinations(members, 2)
            for first, second in (pair, pair[::-1])
            if (p := p_ahead(first, second)) < ALPHA
        ]
        ahead_of, behind = Counter[T](), Counter[T]()
        open_pairs = comb(len(results), 2)
        for p, first, second in sorted(leads, key=lambda lead: lead[0]):
            if p * open_pairs >= ALPHA:
                break
            open_pairs -= members[first].bit_count() * members[second].bit_count()
            ahead_of[second] |= members[first]
            behind[first] |= members[second]
        order = cls(len(results))
        order._ahead_of = [ahead_of[result] for result in results]
        order._behind = [behind[result] for result in results]
        return order

    def add(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Put the first of each pair ahead of the second, unless the opposite is already known."""
        for first, second in pairs:
            if first == second or self.is_ahead(second, first):
                continue
            upper, lower = self._ahead_of[first] | 1 << first, self._behind[second] | 1 << second
            for at in _members(lower):
                self._ahead_of[at] |= upper
            for at in _members(upper):
                self._behind[at] |= lower

    def is_ahead(self, first: int, second: int) -> bool:
        return bool(self._ahead_of[second] >> first & 1)

    def range_of(self, at: int) -> RankRange:
        return RankRange(1 + self._ahead_of[at].bit_count(), len(self._behind) - self._behind[at].bit_count())


def _members(bits: int) -> Iterator[int]:
    return (at for at, digit in enumerate(reversed(f"{bits:b}")) if digit == "1")
