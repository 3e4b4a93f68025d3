"""A board's two headline figures against each other, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from string import ascii_uppercase

from harness.report.html import axis_end
from harness.site import words
from harness.site.rows import Entry
from harness.tasks.base import AnyTask
from harness.tasks.views import Rate, Zone

LETTERS = ascii_uppercase[:12]
# The plot at its smallest, and a letter's room, in pixels.
_WIDTH, _HEIGHT, _ROOM = 250, 288, 19
_OFFSETS = sorted(product((0, 1, -1, 2, -2), (0, -1, 1, -2, 2)), key=lambda step: step[0] ** 2 + step[1] ** 2)


@dataclass(frozen=True, slots=True)
class Span:
    low: float
    middle: float
    high: float


@dataclass(frozen=True, slots=True)
class Mark:
    entry: Entry
    x: Span
    y: Span
    letter: str
    offset: tuple[int, int]
    """How far its letter is moved, in pixels, to clear the others."""


@dataclass(frozen=True, slots=True)
class Plot:
    x_label: str
    y_label: str
    x_end: float
    y_end: float
    zone: Zone | None
    marks: list[Mark]


def plot_of(task: AnyTask, entries: Sequence[Entry]) -> Plot | None:
    axes = task.headline[:2]
    drawn = [entry for entry in entries if all(name in entry.figures for name in axes)]
    if len(axes) < 2 or not drawn:
        return None
    ys, xs = ([_span(words.rate(task, entry, name)) for entry in drawn] for name in axes)
    x_end = axis_end([*(x.high for x in xs), *(task.zone.x if task.zone else ())])
    y_end = axis_end([*(y.high for y in ys), *(task.zone.y if task.zone else ())])
    marks: list[Mark] = []
    taken: list[tuple[float, float]] = []
    for entry, x, y in zip(drawn, xs, ys, strict=True):
        letter = LETTERS[len(marks) : len(marks) + 1]
        offset = (
            _place(x.middle / x_end * _WIDTH, (1 - y.middle / y_end) * _HEIGHT, taken) if letter else (0, 0)
        )
        marks.append(Mark(entry, x, y, letter, offset))
    return Plot(task.title(axes[1]), task.title(axes[0]), x_end, y_end, task.zone, marks)


def centre(rate: Rate) -> float:
    """The exact figure where it is known, and otherwise the middle of its bands."""
    return sum(rate.extent or (rate.low, rate.high)) / 2 if rate.value is None else rate.value


def _span(rate: Rate) -> Span:
    return Span(rate.low, centre(rate), rate.high)


def _place(x: float, y: float, taken: list[tuple[float, float]]) -> tuple[int, int]:
    for across, down in _OFFSETS:
        spot = x + across * _ROOM, y + down * _ROOM
        inside = 0 <= spot[0] <= _WIDTH and 0 <= spot[1] <= _HEIGHT
        if inside and all(max(abs(spot[0] - a), abs(spot[1] - b)) > _ROOM - 1 for a, b in taken):
            taken.append(spot)
            return across * _ROOM, down * _ROOM
    return 0, 0
