"""The order of a board's ranked entries, and the ranks that each could truly have."""

from collections.abc import Sequence
from itertools import groupby

from harness.disclosure.release import Counts
from harness.public.significance import Mistakes, measures_in
from harness.site.rows import BoardComparison, Entry
from harness.stats.ranks import Order
from harness.tasks.base import AnyTask

_Key = tuple[tuple[float, ...], int]
"""The task's own key, and how many steps after the results with that key."""


def rank(
    task: AnyTask, entries: Sequence[Entry], counts: Sequence[Counts], comparisons: Sequence[BoardComparison]
) -> list[list[Entry]]:
    """Set each entry's `rank` and `ranks` from its `counts`. It returns them in order, with ties together."""
    if not entries:
        return []
    measure, names = next(iter(measures_in(task, counts[0]).items()))
    order = Order.tested([Mistakes(own[name] for name in names) for own in counts], Mistakes.p_fewer)
    by_counts = list(map(order.range_of, range(len(entries))))
    signed = _signed_leads(entries, comparisons, measure)
    order.add(signed)
    for at, entry in enumerate(entries):
        entry.ranks = order.range_of(at)
        entry.narrowed = entry.ranks != by_counts[at]

    keys = [(task.standing(own, {}).key, 0) for own in counts]
    _follow_findings(keys, order, {at for pair in signed for at in pair})
    places: list[list[Entry]] = []
    place = 1
    for _, tied in groupby(sorted(range(len(entries)), key=keys.__getitem__), keys.__getitem__):
        places.append([entries[at] for at in tied])
        for entry in places[-1]:
            entry.rank = place
        place += len(places[-1])
    return places


def _signed_leads(
    entries: Sequence[Entry], comparisons: Sequence[BoardComparison], measure: str
) -> list[tuple[int, int]]:
    """The places of each pair of these entries whose first was found better."""
    places = {entry.entry: at for at, entry in enumerate(entries)}
    return [
        (places[pair.a], places[pair.b]) if finding == "better" else (places[pair.b], places[pair.a])
        for comparison in comparisons
        for pair in comparison.pairs
        if pair.a in places and pair.b in places and (finding := pair.findings[measure]) != "unclear"
    ]


def _follow_findings(keys: list[_Key], order: Order, compared: set[int]) -> None:
    """Move each entry down to just after any that is clearly ahead of it.

    Bands can put two entries the other way round than a signed comparison does, as when they share a band
    and the next count breaks the tie. Among all other entries, the keys already agree with the order.
    """
    sources = set(compared)
    for at in sorted(range(len(keys)), key=lambda at: order.range_of(at).best):
        after = [(keys[other][0], keys[other][1] + 1) for other in sources if order.is_ahead(other, at)]
        if after and max(after) > keys[at]:
            keys[at] = max(after)
            sources.add(at)
