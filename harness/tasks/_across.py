"""What the tasks share in setting several entries' scores side by side."""

from collections.abc import Mapping, Sequence

from harness.stats.correlation import pearson, spearman
from harness.tasks import _groups
from harness.tasks.base import Score
from harness.tasks.views import Point, Table, percent

_FEW_ENTRIES = 10


def correlation(points: Sequence[Point]) -> Score | None:
    """None where it is undefined: under three entries, or all alike on one axis."""
    # Rounded, so that means which are equal but for the order of their sums count as ties.
    xs, ys = [round(point.x, 12) for point in points], [round(point.y, 12) for point in points]
    linear, ranked = pearson(xs, ys), spearman(xs, ys)
    if not linear or not ranked:
        return None
    return {"entries": len(points), "pearson": linear._asdict(), "spearman": ranked._asdict()}


def correlation_note(found: Score | None) -> str:
    if not found:
        return "A correlation needs three entries, which must differ on both axes."
    linear, ranked = found["pearson"], found["spearman"]
    return (
        f"Across {found['entries']} entries, Pearson's r is {linear['r']:.2f} (p = {linear['p']:.2g}) "
        f"and Spearman's ρ is {ranked['r']:.2f} (p = {ranked['p']:.2g})."
        + (" With so few entries, the p-values are rough." if found["entries"] < _FEW_ENTRIES else "")
    )


def by_group(title: str, figures: Mapping[str, Mapping[str, Score]]) -> list[Table]:
    """From each entry's figure for each group, a table with a row for each entry. Nothing if there are no groups."""
    groups = _groups.in_order({group for of in figures.values() for group in of})
    rows = [
        [entry, *(percent(of[group]["value"] if group in of else None) for group in groups)]
        for entry, of in figures.items()
        if of
    ]
    note = "Entries that were signed without these figures are left out." * (len(rows) < len(figures))
    return [Table(title, ["entry", *groups], rows, note=note)] if rows else []
