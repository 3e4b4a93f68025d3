"""Views as plain text. Importing a table library would cost more than signing a result does."""

from collections.abc import Iterable, Sequence

from harness.tasks.views import Rate, Rates, Scatter, Table, View, percent
from harness.text import excerpt


def columns(rows: Iterable[Sequence[str]], indent: str = "  ") -> str:
    """Rows of cells in aligned columns, each cell kept to one line."""
    cells = [[excerpt(cell, 200) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells)


def render(views: Iterable[View]) -> str:
    return "\n\n".join(f"{view.title}\n{columns(_rows(view))}" for view in views)


def unmeasured(rate: Rate) -> bool:
    """A band has no value either, but its interval says something."""
    return rate.value is None and (rate.low, rate.high) == (0, 1)


def _rows(view: View) -> list[list[str]]:
    match view:
        case Rates():
            return [_rate(row) for row in view.rows]
        case Table():
            return [view.header, *view.rows]
        case Scatter():
            points = [[point.label, percent(point.x), percent(point.y)] for point in view.points]
            return [["", view.x_label, view.y_label], *points]


def _rate(rate: Rate) -> list[str]:
    if unmeasured(rate):
        return [rate.label, "-", rate.detail, "(nothing to measure it on)"]
    value = "" if rate.value is None else percent(rate.value)
    return [rate.label, value, rate.detail, f"(95% interval {percent(rate.low)} to {percent(rate.high)})"]
