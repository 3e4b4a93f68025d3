"""How a task wants its figures shown. These are plain data: `report` draws them in a terminal or a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from harness.stats.binomial import lower_limit, upper_limit


@dataclass(frozen=True, slots=True)
class Rate:
    """A fraction with its 95% interval. `value` is None where only a band is known."""

    label: str
    value: float | None
    low: float
    high: float
    detail: str = ""
    extent: tuple[float, float] | None = None
    """The least and the greatest value that the bands allow."""

    @property
    def lead(self) -> str:
        """The percentage to read first: the value, or the middle of its bands to no more digits than they hold."""
        if self.value is not None:
            return percent(self.value)
        if self.extent is None:
            return ""
        least, most = self.extent
        return f"about {(least + most) / 2:.{0 if most - least >= 0.01 else 1}%}"


@dataclass(frozen=True, slots=True)
class Rates:
    """`mark` is a fraction to draw as a line across the rows, such as an even share."""

    title: str
    rows: list[Rate]
    mark: float | None = None


Tone = Literal["good", "warn", "bad"]


@dataclass(frozen=True, slots=True)
class Table:
    """With `heat`, the cells after the first column are counts, shaded by their share of the row."""

    title: str
    header: list[str]
    rows: list[list[str]]
    heat: Sequence[Sequence[Tone]] = ()
    """For each count, whether it is of right answers, half-right ones or wrong ones. That gives its colour."""
    note: str = ""
    prose: bool = False
    """Its cells are words and not figures, so they are not aligned to the right."""


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Zone:
    """A shaded rectangle of a plot."""

    label: str
    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True, slots=True)
class Scatter:
    """Fractions against fractions."""

    title: str
    x_label: str
    y_label: str
    points: list[Point]
    zone: Zone | None = None
    line: Sequence[Point] = ()
    """The corners of a curve that falls in steps from left to right."""
    note: str = ""


View = Rates | Table | Scatter


def proportion(count: int, of: int) -> dict[str, Any]:
    """A rate as it stands in a score's JSON. With nothing to count, its value is null."""
    return {
        "value": count / of if of else None,
        "low": lower_limit(count, of),
        "high": upper_limit(count, of),
        "count": count,
        "of": of,
    }


def rate(label: str, figure: dict[str, Any]) -> Rate:
    """The row for a figure with `value`, `low` and `high`, and perhaps `count` and `of`."""
    detail = f"{figure['count']} of {figure['of']}" if "count" in figure else ""
    return Rate(label, figure["value"], figure["low"], figure["high"], detail)


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
