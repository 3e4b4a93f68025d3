"""What a holdout result may say, and how many bits that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import comb, prod
from typing import Literal, NewType, get_args

from pydantic import with_config

from harness.disclosure.bands import band, edges
from harness.models import CLOSED

Level = Literal["standard", "detailed", "exact"]
LEVELS: tuple[Level, ...] = get_args(Level)
MIN_GROUP = 30
DEFAULT_ORGANISATIONS = 10
"""How many organisations a new holdout's budget has room for."""

Tally = NewType("Tally", dict[str, int])
"""Exact counts by name. On a holdout, only this module reads one."""


@dataclass(frozen=True, slots=True)
class Chain:
    """Counts over one group of fixtures, each at most the next, such as false_pass ≤ not_failed."""

    names: tuple[str, ...]
    size: int


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class Count:
    """A released count: between `low` and `high` out of `of`."""

    low: int
    high: int
    of: int


Counts = Mapping[str, Count]


@dataclass(frozen=True, slots=True)
class Plan:
    """The shape of a release, fixed before the verifier sees anything."""

    chains: tuple[Chain, ...]
    banded: bool
    endings: int = 1
    """In how many ways the run's timing can turn out."""

    @classmethod
    def for_holdout(cls, chains: Sequence[Chain], level: Level, endings: int = 1) -> "Plan":
        # A small group is left out by its size alone: leaving it out by its count would be a signal.
        return cls(tuple(chain for chain in chains if chain.size >= MIN_GROUP), level != "exact", endings)

    @classmethod
    def for_public_set(cls, chains: Sequence[Chain]) -> "Plan":
        return cls(tuple(chain for chain in chains if chain.size), banded=False)

    @property
    def outcomes(self) -> int:
        """How many different results a run can have, a void run included."""
        return 1 + prod(
            comb(self._values(chain.size) + len(chain.names) - 1, len(chain.names)) for chain in self.chains
        )

    @property
    def bits(self) -> int:
        return (self.outcomes * self.endings - 1).bit_length()

    def release(self, tally: Tally) -> dict[str, Count]:
        counts = {name: self._count(tally[name], chain.size) for chain in self.chains for name in chain.names}
        if not self.allows(counts):
            raise ValueError("a task's tally does not fit its own chains")
        return counts

    def allows(self, counts: Counts) -> bool:
        """Whether `counts` is one of the outcomes that `bits` pays for."""
        if counts.keys() != {name for chain in self.chains for name in chain.names}:
            return False
        for chain in self.chains:
            members = [counts[name] for name in chain.names]
            if any(not 0 <= c.low <= chain.size or c != self._count(c.low, chain.size) for c in members):
                return False
            if any(inner.low > outer.low for inner, outer in pairwise(members)):
                return False
        return True

    def values(self, size: int) -> list[Count]:
        """Everything that a count over `size` fixtures can be released as, in order."""
        found = [self._count(0, size)]
        while found[-1].high < size:
            found.append(self._count(found[-1].high + 1, size))
        return found

    def _values(self, size: int) -> int:
        # Band 1 is empty, so the bands 0 to band(size) number band(size).
        return band(size) if self.banded else size + 1

    def _count(self, count: int, size: int) -> Count:
        low, high = edges(count, size) if self.banded else (count, count)
        return Count(low, high, size)


def default_organisation_bits(fixtures: int, standard: Plan) -> int:
    """An organisation's lifetime budget unless the custodian sets another: one to five standard runs.

    It gets as many runs as keep their counts, which are what it can overfit to, within a bit for
    every four fixtures.
    """
    counts_bits = (standard.outcomes - 1).bit_length()
    return standard.bits * max(1, min(5, fixtures // 4 // max(1, counts_bits)))
