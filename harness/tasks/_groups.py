"""What the tasks whose overall is a mean of groups share: pooling, and means of released counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

from harness.disclosure.derived import Interval
from harness.disclosure.release import MIN_GROUP, Chain, Count, Counts
from harness.stats.bootstrap import mean_of_means
from harness.stats.means import mean_limits
from harness.tasks.base import Score

T = TypeVar("T")
Groups = Mapping[str, int]
"""Each group's name and size."""
_LEVELS = {
    name: level
    for level, names in enumerate(("low easy beginner", "moderate medium intermediate", "high hard advanced"))
    for name in names.split()
}
RANKING = (
    "Question-answering systems are ordered by the mean share of answers that are correct in each group."
)


def count(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(filter(None, names)).items()))


def split(items: Iterable[T], group_of: Callable[[T], str]) -> dict[str, list[T]]:
    """Items by group, in order of name. An item whose group has no name is left out."""
    groups: dict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[group_of(item)].append(item)
    return {name: groups[name] for name in sorted(groups, key=_natural) if name}


def in_order(names: Iterable[str]) -> list[str]:
    """Names in order, with the usual levels of difficulty from the easiest up."""
    return sorted(names, key=lambda name: (_LEVELS.get(name.lower(), len(_LEVELS)), _natural(name)))


def _natural(name: str) -> tuple[str, str]:
    """T2 comes before T10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(9), name), name


def pool(sizes: Groups) -> dict[str, list[str]]:
    """Each released group's members. Sizes alone decide, so the pooling tells nothing of a run."""
    alone = sorted((name for name in sizes if sizes[name] >= MIN_GROUP), key=lambda n: (sizes[n], n))
    pooled = [name for name in sizes if sizes[name] < MIN_GROUP]
    if pooled and alone and sum(sizes[name] for name in pooled) < MIN_GROUP:
        pooled.append(alone.pop(0))
    groups = {name: [name] for name in sorted(alone)}
    if len(pooled) == 1:
        groups[pooled[0]] = pooled
    elif pooled:
        name = "pooled"
        while name in sizes:
            name += "*"
        groups[name] = sorted(pooled)
    return groups


def chains(kinds: Sequence[str], sizes: Groups, *, pooled: bool = True) -> list[Chain]:
    """One chain of `kind/group` counts for each group."""
    groups = pool(sizes) if pooled else {name: [name] for name in sizes}
    return [
        Chain(tuple(f"{kind}/{name}" for kind in kinds), sum(sizes[member] for member in members))
        for name, members in groups.items()
    ]


def tally(kind: str, sizes: Groups, hits: Iterable[str]) -> dict[str, int]:
    """The `kind/group` counts, pooled and not, given the group of each fixture that counts."""
    found = Counter(hits)
    groups = {name: [name] for name in sizes} | pool(sizes)
    return {f"{kind}/{name}": sum(found[member] for member in members) for name, members in groups.items()}


def released(kind: str, counts: Counts) -> dict[str, Count]:
    return {name: counts[name] for name in sorted(counts) if name.startswith(f"{kind}/")}


def mean_interval(kind: str, counts: Counts, *, complement: bool = False) -> Interval:
    """The unweighted mean of a kind's released rates, or one minus it."""
    low, high = mean_limits([(c.low, c.high, c.of) for c in released(kind, counts).values()])
    return Interval.rounded(1 - high, 1 - low) if complement else Interval.rounded(low, high)


def mean_extent(kind: str, counts: Counts, *, complement: bool = False) -> tuple[float, float]:
    """That mean at the bands' low edges and at their high edges."""
    groups = released(kind, counts).values()
    low, high = (
        sum(c.low / c.of for c in groups) / len(groups),
        sum(c.high / c.of for c in groups) / len(groups),
    )
    return (1 - high, 1 - low) if complement else (low, high)


def worst_mean(kind: str, counts: Counts) -> float:
    """That mean at the bands' high edges. It is summed exactly, so that equal means share a rank."""
    rates = [Fraction(c.high, c.of) for c in released(kind, counts).values()]
    return float(sum(rates) / len(rates))


def bootstrap(groups: Sequence[Sequence[bool]]) -> Score:
    """The unweighted mean of the groups' rates, with its 95% interval."""
    if not groups:
        return {"value": None, "low": 0.0, "high": 1.0}
    value, low, high = mean_of_means(groups)
    if low == high:
        # If all answers are alike, the bootstrap's interval has no width, so use the exact limits instead.
        low, high = mean_limits([(sum(group), sum(group), len(group)) for group in groups])
    return {"value": value, "low": min(low, value), "high": max(high, value)}
