"""Views as plain text, in tables that rich lays out."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from harness.report.fitting import LEAST_ROOM, cells, width_of
from harness.tasks.views import Rate, Rates, Scatter, Table, View, percent
from harness.text import excerpt

_LEFT_TO_RIGHT_MARK = "\u200e"
_GAP = 2
_UNLIMITED_WIDTH = 1 << 20


def columns(rows: Iterable[Sequence[str]], indent: str = "  ") -> str:
    """Rows of cells in aligned columns. Off a terminal, each row is one line.

    A table that is too wide for the terminal is cut into parts, each of which repeats the first column.
    """
    table = [list(row) for row in rows]
    parts = _parts(_widths(table), len(indent), width_of(sys.stdout))
    return "\n\n".join(
        _aligned([[row[n] for n in part if n < len(row)] for row in table], indent) for part in parts
    )


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(cells(_cell(cell)) for cell in column) for column in zip_longest(*rows, fillvalue="")]


def _parts(widths: Sequence[int], indent: int, room: int | None) -> list[list[int]]:
    """The columns of each part. The last column needs only some room, since its text can be wrapped."""
    needs = [*widths[:-1], *(min(width, LEAST_ROOM) for width in widths[-1:])]
    parts = [[0]]
    for column in range(1, len(needs)):
        taken = indent + sum(needs[n] + _GAP for n in parts[-1])
        if room and len(parts[-1]) > 1 and taken + needs[column] > room:
            parts.append([0])
        parts[-1].append(column)
    return parts


def _aligned(rows: Iterable[Sequence[str]], indent: str) -> str:
    # Imported here, so that a command which prints no table does not wait for rich to load.
    import rich.console
    import rich.table
    import rich.text

    table = rich.table.Table.grid(padding=(0, _GAP))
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
            return _rates(view.rows)
        case Table():
            return [view.header, *view.rows]
        case Scatter():
            points = [[point.label, percent(point.x), percent(point.y)] for point in view.points]
            return [["", view.x_label, view.y_label], *points]


def _rates(rates: Sequence[Rate]) -> list[list[str]]:
    rows, room = [_rate(rate, "(95% interval {} to {})") for rate in rates], width_of(sys.stdout)
    if room and sum(width + _GAP for width in _widths(rows)) > room:
        return [["", "", "", "95% interval"], *(_rate(rate, "{} to {}") for rate in rates)]
    return rows


def _rate(rate: Rate, interval: str) -> list[str]:
    if unmeasured(rate):
        return [rate.label, "-", rate.detail, "(nothing to measure it on)"]
    return [rate.label, rate.lead, rate.detail, interval.format(percent(rate.low), percent(rate.high))]
