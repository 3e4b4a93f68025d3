"""Whether two releases differ. It reads the released counts alone, so it costs no bits. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import erfc, sqrt
from typing import Literal

from harness.disclosure.derived import worst_case_p
from harness.disclosure.release import Count, Counts
from harness.stats.binomial import ALPHA, mcnemar
from harness.tasks.base import AnyTask
from harness.tasks.comparing import OVERALL

Side = Literal["a", "b"]


@dataclass(frozen=True, slots=True)
class CountTest:
    """The worst-case McNemar test on one count. `better` is None unless it shows a difference."""

    name: str
    a: Count
    b: Count
    p: float
    adjusted_p: float
    better: Side | None


@dataclass(frozen=True, slots=True)
class Significance:
    """`better` is "mixed" where each side is shown to be better on some count, and None where neither is."""

    better: Side | Literal["mixed"] | None
    tests: list[CountTest]


def compare_releases(task: AnyTask, a: Counts, b: Counts) -> Significance:
    """Test two releases of ONE set of fixtures on each decisive count that both hold."""
    names = [name for name in task.decisive(a) if name in b]
    raw = [worst_case_p(a[name], b[name]) for name in names]
    # One count over several groups is one question asked many times. Different counts are different questions.
    grouped = all("/" in name for name in names)
    tests = [
        CountTest(name, a[name], b[name], p, adjusted, _fewer(a[name], b[name]) if adjusted < ALPHA else None)
        for name, p, adjusted in zip(names, raw, holm(raw) if grouped else raw, strict=True)
    ]
    sides = [test.better for test in tests if test.better]
    return Significance("mixed" if len(set(sides)) > 1 else next(iter(sides), None), tests)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment: however many tests there are, a false finding in any stays as rare as in one."""
    adjusted, floor = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[position] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[position]))
    return adjusted


def _fewer(a: Count, b: Count) -> Side:
    return "a" if a.high < b.low else "b"


def measures_in(task: AnyTask, counts: Counts) -> dict[str, list[str]]:
    """The counts behind each measure that results are compared on. The board ranks by the first measure."""
    found: dict[str, list[str]] = {}
    for name in task.decisive(counts):
        found.setdefault(OVERALL if "/" in name else name, []).append(name)
    return found


class Mistakes:
    """A release's counts on one measure, ready for the worst-case test against many others."""

    def __init__(self, counts: Iterable[Count]) -> None:
        self.counts = tuple(counts)
        self._least = sum(count.low / count.of for count in self.counts)
        self._most = sum(count.high / count.of for count in self.counts)
        self._variance = sum(count.high / count.of**2 for count in self.counts)
        self._variance_if_mostly_wrong = sum((count.of - count.low) / count.of**2 for count in self.counts)
        self._step = max(1 / count.of for count in self.counts)
        self._hash = hash(self.counts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mistakes) and self.counts == other.counts

    def __hash__(self) -> int:
        return self._hash

    def p_fewer(self, other: "Mistakes") -> float:
        """The p-value for these being fewer, if the two lie at their bands' nearest edges and differ all they can.

        They can't differ on more fixtures than they have mistakes between them, nor than they have right
        answers. One count gets McNemar's exact test. A mean of groups gets its normal approximation, with a
        correction for continuity of one fixture in the smallest group.
        """
        if self._most >= other._least:
            return 1.0
        if len(self.counts) == 1:
            ours, theirs = self.counts[0], other.counts[0]
            return min(worst_case_p(ours, theirs), mcnemar(ours.of - ours.high, theirs.of - theirs.low))
        lead = other._least - self._most - self._step
        variance = min(
            self._variance + other._variance, self._variance_if_mostly_wrong + other._variance_if_mostly_wrong
        )
        return min(1.0, erfc(lead / sqrt(2 * variance)))
