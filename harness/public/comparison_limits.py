"""What a comparison of several results does not show, in sentences for a buyer."""

from collections.abc import Mapping, Sequence
from math import comb
from statistics import mean

from harness.fixtures.sizing import POWER, SHARED, effective_size
from harness.public.comparison_group import Contender
from harness.public.significance import measures_in
from harness.stats.binomial import ALPHA
from harness.stats.power import detectable_difference
from harness.tasks.base import AnyTask

PUBLIC = "How they do on unseen data: whoever could read these fixtures may have tuned a system on them."
_LEAST_RATE = 0.1


def general_limits(
    task: AnyTask,
    measures: Sequence[str],
    results: Sequence[Contender],
    provenance: Mapping[str, int],
    particular: Sequence[str],
) -> list[str]:
    """The `particular` limits, among those of every comparison."""
    reviewed, fixtures = provenance.get("human-reviewed", 0), sum(provenance.values())
    missed = [_missed(task, measure, results) for measure in measures if results[0].counts]
    too_small = f" Even a paired test would often miss {', and '.join(missed)}." * bool(missed)
    return [
        f"That results with no clear difference are equally good.{too_small}",
        "How they do on your own material, if it is unlike these fixtures.",
        *particular,
        f"That the labels are right: {reviewed:,} of the {fixtures:,} are marked as reviewed by people.",
        "Speed, cost or support, or that any of them is safe to rely on: a score is no certification.",
    ]


def _missed(task: AnyTask, measure: str, results: Sequence[Contender]) -> str:
    """The least detectable difference, at these results' median rate of mistakes."""
    names = measures_in(task, results[0].counts)[measure]
    released = ([each.counts[name] for name in names] for each in results if each.counts)
    rates = sorted(mean((count.low + count.high) / 2 / count.of for count in own) for own in released)
    rate = max(_LEAST_RATE, round(rates[len(rates) // 2], 2))
    size = effective_size([results[0].counts[name].of for name in names])
    least = detectable_difference(size, rate, SHARED, POWER, ALPHA / comb(len(results), 2))
    what = "mistakes" if len(names) > 1 or names != [measure] else task.title(measure).lower()
    return f"a fall in {what} from {rate:.0%} to {rate - least if least else 0:.0%}"
