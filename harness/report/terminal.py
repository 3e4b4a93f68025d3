"""Views as plain text, in tables that rich lays out."""

import unicodedata
from collections.abc import Iterable, Sequence

from harness.tasks.views import Rate, Rates, Scatter, Table, View, percent
from harness.text import excerpt

_LEFT_TO_RIGHT_MARK = "\u200e"
_UNLIMITED_WIDTH = 1 << 20


def columns(rows: Iterable[Sequence[str]], indent: str = "  ") -> str:
    """Rows of cells in aligned columns. Each row is one line, whatever the terminal's width."""
    # Imported here, so that a command which prints no table does not wait for rich to load.
    import rich.console
    import rich.table
    import rich.text

    table = rich.table.Table.grid(padding=(0, 2))
    for row in rows:
        # rich would read markup and emoji codes in a plain string. It leaves a `Text` as it is.
        table.add_row(*(rich.text.Text(_cell(cell), no_wrap=True) for cell in row))
    lines = rich.console.Console(width=_UNLIMITED_WIDTH, height=1).render_lines(table, pad=False)
    texts = ("".join(segment.text for segment in line) for line in lines)
    return "\n".join((indent + text).rstrip() for text in texts) if table.row_count else ""


def _cell(text: str) -> str:
    """One printable line. Right-to-left text is fenced, or a terminal would reorder the cells next to it."""
    line = excerpt(text, 200)
    if any(unicodedata.bidirectional(character) in ("R", "AL", "AN") for character in line):
        return _LEFT_TO_RIGHT_MARK + line + _LEFT_TO_RIGHT_MARK
    return line


def render(views: Iterable[View]) -> str:
    return "\n\n".join(map(_text, views))


def _text(view: View) -> str:
    note = "" if isinstance(view, Rates) or not view.note else f"\n  {excerpt(view.note, 600)}"
    return f"{view.title}\n{columns(_rows(view))}{note}"


def unmeasured(rate: Rate) -> bool:
    """Whether there was nothing to measure. A band also has no value, but it has a narrower interval."""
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
    return [rate.label, rate.lead, rate.detail, f"(95% interval {percent(rate.low)} to {percent(rate.high)})"]
