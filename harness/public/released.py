"""A release's counts as percentages for people to read. No I/O."""

from harness.disclosure.derived import interval
from harness.disclosure.release import Count, Counts
from harness.tasks.base import AnyTask
from harness.tasks.views import Rate


def headline_rates(task: AnyTask, counts: Counts) -> dict[str, Rate]:
    return {name: rate for name, rate in released_rates(task, counts).items() if name in task.headline}


def released_rates(task: AnyTask, counts: Counts) -> dict[str, Rate]:
    """Each figure that follows from the counts, in the task's order, with the headline first."""
    figures, extents = task.figures(counts), task.extents(counts)
    rates = {}
    for name in dict.fromkeys(name for name in [*task.headline, *task.titles, *figures] if name in figures):
        extent, figure = extents.get(name), figures[name]
        value = extent[0] if extent and extent[0] == extent[1] else None
        detail = band_text(counts[name]) if name in counts else ""
        rates[name] = Rate(task.title(name), value, figure.low, figure.high, detail, extent)
    return rates


def count_rate(count: Count) -> Rate:
    limits, extent = interval(count), (count.low / count.of, count.high / count.of)
    value = extent[0] if count.low == count.high else None
    return Rate("", value, limits.low, limits.high, band_text(count), extent)


def figure_text(rate: Rate) -> str:
    """Such as "about 9% (26-30 of 320)"."""
    return rate.lead + f" ({rate.detail})" * bool(rate.detail)


def band_text(count: Count) -> str:
    return (
        f"{count.low} of {count.of}" if count.low == count.high else f"{count.low}-{count.high} of {count.of}"
    )
