"""Telling two runs on one holdout apart, for any task: by the paired test, and by the margin of `--if-better`."""

from collections.abc import Sequence
from typing import Any

from harness.disclosure.comparison import Finding, finding
from harness.disclosure.if_better import clearly_fewer
from harness.disclosure.release import Count, Counts, Plan, Tally
from harness.stats.paired import Split
from harness.tasks.base import AnyTask, Gates, Sizes

OVERALL = "overall"


def measures(task: AnyTask, sizes: Sizes) -> dict[str, dict[str, int]]:
    """What runs on a holdout of these sizes are compared on, with the name and size of each count behind it.

    A decisive count over a whole row, such as `false_pass`, is a measure by itself. Those of groups, such
    as `wrong/fiqh`, together make `overall`: the mean by which the board ranks.
    """
    chains = _standard(task, sizes).chains
    nothing = {name: Count(0, 0, chain.size) for chain in chains for name in chain.names}
    found: dict[str, dict[str, int]] = {}
    for name in task.decisive(nothing):
        found.setdefault(OVERALL if "/" in name else name, {})[name] = nothing[name].of
    return found


class Marked:
    """One run's answers to a holdout's scored fixtures, ready to be paired with another's."""

    def __init__(self, task: AnyTask, fixtures: Sequence[Any], answers: Sequence[Any]) -> None:
        self.task, self.fixtures, self.answers = task, fixtures, answers
        self.tally = task.tally(fixtures, answers)
        self.credits = [task.case(*each).credit or 0.0 for each in zip(fixtures, answers, strict=True)]


def paired_findings(a: Marked, b: Marked, sizes: Sizes, among: int = 1) -> dict[str, Finding]:
    """For each measure, whether `a` is better or worse than `b`, as one of `among` pairs."""
    # An answer with less credit is in every decisive count that one with more is in. So the tally of each
    # fixture's worse answer counts the fixtures that count against either run.
    sides = zip(a.answers, a.credits, b.answers, b.credits, strict=True)
    either = a.task.tally(a.fixtures, [x if credit <= other else y for x, credit, y, other in sides])
    return {
        measure: finding(
            [Split(either[n] - b.tally[n], either[n] - a.tally[n], size) for n, size in groups.items()], among
        )
        for measure, groups in measures(a.task, sizes).items()
    }


def standard_bands(task: AnyTask, sizes: Sizes, counts: Counts) -> dict[str, Count]:
    """What a standard run would have released in place of these counts, of whatever level."""
    return _standard(task, sizes).release(Tally({name: count.low for name, count in counts.items()}))


def merit(task: AnyTask, sizes: Sizes, gates: Gates, counts: Counts) -> tuple[float, ...]:
    """Lower is better: the board's order, with results that fail a gate after all that pass."""
    standing = task.standing(standard_bands(task, sizes, counts), gates)
    return standing.unranked is not None, *standing.key


def clearly_better(task: AnyTask, sizes: Sizes, gates: Gates, counts: Counts, best: Counts) -> bool:
    """Whether a try releases its counts. It reads standard bands alone, so `verify` can check the answer.

    The try must come before the best in the board's order. Unless it is the first to pass the gates, it must
    also be better by the margin on some measure, and worse by the margin on none.
    """
    ours, theirs = (merit(task, sizes, gates, each) for each in (counts, best))
    if ours >= theirs or ours[0] != theirs[0]:
        return ours < theirs
    pairs = [
        ([counts[name] for name in groups], [best[name] for name in groups])
        for groups in measures(task, sizes).values()
    ]
    return any(clearly_fewer(new, old) for new, old in pairs) and not any(
        clearly_fewer(old, new) for new, old in pairs
    )


def _standard(task: AnyTask, sizes: Sizes) -> Plan:
    return Plan.for_holdout(task.chains(sizes, "standard"), "standard")
