"""Any number of results on the same fixtures: who is clearly better than whom, and their possible ranks. No I/O."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

from harness import tasks
from harness.disclosure.comparison import REVERSED, Finding
from harness.disclosure.release import Count
from harness.presentable import Presentable
from harness.public.significance import Mistakes, holm, measures_in
from harness.stats.binomial import ALPHA
from harness.stats.ranks import Order, RankRange
from harness.tasks.base import AnyTask
from harness.tasks.views import Rate, View
from harness.trust.confirmations import SecondRun

Basis = Literal["signed", "paired", "counts"]
Test = Callable[[int, int, list[str]], tuple[float, bool]]
"""From two results' places and a measure's counts: the p-value, and whether the first has fewer mistakes."""


@dataclass(frozen=True, slots=True)
class Contender:
    """One of the results in a comparison."""

    name: str
    """A short name, which no other result in the comparison has."""
    description: str
    counts: dict[str, Count] = field(default_factory=dict)
    figures: dict[str, Rate] = field(default_factory=dict)
    """The task's headline figures. Empty for a result that only a signed comparison names."""
    unranked: str | None = None
    """Why it has no rank, if it has none."""
    ranks: RankRange | None = None
    """The ranks that it could truly have, by the first measure."""
    attestation: str | None = None
    """The id of its attestation."""
    digest: str | None = None
    """Its image's config digest."""
    file: str | None = None
    """The file that it was read from."""
    second_runs: tuple[SecondRun, ...] = ()
    """What other operators found when they ran it. Only a result that was verified with a ledger has these."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What is known of two results on one measure."""

    finding: Finding
    basis: Basis
    """A signed comparison, a paired test of two runs' answers, or the worst case that two sets of counts allow."""
    adjusted_p: float | None = None
    """With Holm's correction for the number of pairs. A signed comparison releases none."""

    def reversed(self) -> "Outcome":
        return replace(self, finding=REVERSED[self.finding])


Outcomes = dict[tuple[int, int], dict[str, Outcome]]
"""By the places of two results, the lower first, and then by measure."""


@dataclass(frozen=True, slots=True)
class Pair:
    """Whether the result named `a` is better or worse than `b` on each measure."""

    a: str
    b: str
    outcomes: dict[str, Outcome]
    """Empty if nothing that was given has both results."""


@dataclass(frozen=True, repr=False)
class GroupComparison(Presentable):
    """Several results on the same fixtures, each tested against every other."""

    task: str
    """The task's name."""
    on: str
    """A description of the fixtures."""
    verified: bool | None
    """Whether every signature was checked. None for run records and predictions, which have none."""
    measures: list[str]
    """What each pair is tested on. Ranks go by the first."""
    results: list[Contender]
    """In the order in which they were given."""
    pairs: list[Pair]
    """Every pair of them."""
    notes: list[str]
    """What a reader should know before relying on the figures."""
    limits: list[str]
    """What the evidence does not show."""
    signed: list[str] = field(default_factory=list)
    """The ids of the signed comparisons that were used."""
    views: list[View] = field(default_factory=list)
    """The task's own analyses across public runs."""
    across: dict[str, Any] = field(default_factory=dict)
    """The figures of those analyses, such as the correlation of bias with accuracy."""

    @property
    def standings(self) -> list[Contender]:
        """The results from the best to the worst, with the unranked last."""
        task = tasks.get(self.task)
        ranked = [(each.ranks, each) for each in self.results if each.ranks]
        ranked.sort(key=lambda it: (it[0].best + it[0].worst, task.standing(it[1].counts, {}).key))
        return [each for _, each in ranked] + [each for each in self.results if not each.ranks]

    def outcome(self, a: str, b: str, measure: str) -> Outcome | None:
        """What is known of the result named `a` beside `b`, whichever was given first."""
        if found := self._outcomes.get((b, a), {}).get(measure):
            return found.reversed()
        return self._outcomes.get((a, b), {}).get(measure)

    @cached_property
    def _outcomes(self) -> dict[tuple[str, str], dict[str, Outcome]]:
        return {(pair.a, pair.b): pair.outcomes for pair in self.pairs}

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints. Each pair has its findings beside `a` and `b`, which are the files as given."""
        files = {each.name: each.file or each.name for each in self.results}
        pairs = [
            {
                "a": files[pair.a],
                "b": files[pair.b],
                "names": [pair.a, pair.b],
                **{measure: outcome.finding for measure, outcome in pair.outcomes.items()},
                "basis": {measure: outcome.basis for measure, outcome in pair.outcomes.items()},
                "adjusted_p": {measure: outcome.adjusted_p for measure, outcome in pair.outcomes.items()},
            }
            for pair in self.pairs
        ]
        listed = ("task", "on", "verified", "measures", "results", "notes", "limits", "signed", "across")
        return {"kind": "group", **{name: getattr(self, name) for name in listed}, "pairs": pairs}


def judge_pairs(task: AnyTask, results: Sequence[Contender], test: Test, basis: Basis) -> Outcomes:
    """Test every pair that has counts. Each measure is corrected for the number of those pairs."""
    known = [at for at, result in enumerate(results) if result.counts]
    outcomes: Outcomes = {pair: {} for pair in combinations(known, 2)}
    for measure, names in measures_in(task, results[known[0]].counts if known else {}).items():
        tests = [test(a, b, names) for a, b in outcomes]
        for found, (_, fewer), p in zip(outcomes.values(), tests, holm([p for p, _ in tests]), strict=True):
            found[measure] = Outcome("unclear" if p >= ALPHA else "better" if fewer else "worse", basis, p)
    return outcomes


def worst_case_test(results: Sequence[Contender]) -> Test:
    def test(a: int, b: int, names: list[str]) -> tuple[float, bool]:
        first, second = (Mistakes(results[at].counts[name] for name in names) for at in (a, b))
        ahead, behind = first.p_fewer(second), second.p_fewer(first)
        return min(ahead, behind), ahead < behind

    return test


def with_ranks(results: Sequence[Contender], outcomes: Outcomes, measure: str) -> list[Contender]:
    ranked = [at for at, result in enumerate(results) if not result.unranked]
    order = Order(len(ranked))
    for (a, first), (b, second) in combinations(enumerate(ranked), 2):
        if (found := outcomes[first, second].get(measure)) and found.finding != "unclear":
            order.add([(a, b) if found.finding == "better" else (b, a)])
    ranges = {at: order.range_of(place) for place, at in enumerate(ranked)}
    return [replace(result, ranks=ranges.get(at)) for at, result in enumerate(results)]


def pairs_of(
    results: Sequence[Contender], outcomes: Mapping[tuple[int, int], dict[str, Outcome]]
) -> list[Pair]:
    return [
        Pair(first.name, second.name, outcomes.get((a, b), {}))
        for (a, first), (b, second) in combinations(enumerate(results), 2)
    ]


def distinct_names(choices: Sequence[Sequence[str]]) -> list[str]:
    """For each result, the first of its names that is no other result's. Its place is the last resort."""
    names = []
    for at, own in enumerate(choices):
        taken = {name for other, theirs in enumerate(choices) if other != at for name in theirs}
        names.append(next((name for name in own if name not in taken), f"{own[0]} (number {at + 1})"))
    return names
