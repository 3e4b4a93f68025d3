"""Self-contained pages: the templates' environment, the shared look, and a drawing of any `View`."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from harness.report.terminal import unmeasured
from harness.tasks.views import Point, Rates, Scatter, Table, View, percent
from harness.text import printable
from harness.version import VERSION

TEMPLATES = Path(__file__).parent / "templates"
MARKER = b'<meta name="generator" content="holdout-harness'
"""In the first kilobyte of every page, so that `files.save` knows one."""

_AXIS_ENDS = (0.04, 0.08, 0.2, 0.4, 0.6, 0.8, 1.0)  # Each has round quarters.
_SHADES = 4
_LABELLED_POINTS = 6


def page(template: str, *, styles: Sequence[str] = (), scripts: Sequence[str] = (), **context: Any) -> str:
    """Render a template that extends base.html, inlining style.css and the named files beside it.

    The page's policy allows those by hash and nothing else: no request, `style` attribute or handler.
    """
    style, script = _inline(["style.css", *styles]), _inline(scripts)
    allowed = f"style-src {_hash(style)}" + (f"; script-src {_hash(script)}" if script else "")
    policy = f"default-src 'none'; {allowed}; img-src data:; base-uri 'none'; form-action 'none'"
    shell = {"policy": Markup(policy), "style": style, "script": script, "version": VERSION}
    return environment().get_template(template).render(shell=shell, **context)


def draw(view: View) -> Markup:
    """A view as a card. Templates call this as `draw(view)`."""
    macros: Any = environment().get_template("views.html").module
    match view:
        case Rates():
            end = axis_end([*(row.high for row in view.rows), view.mark or 0.0])
            return Markup(macros.rates(view, end))
        case Table():
            return Markup(macros.table(view, [_shades(row) if view.heat else () for row in view.rows]))
        case Scatter():
            drawn = [*view.points, *view.line]
            x_end = axis_end([*(point.x for point in drawn), *(view.zone.x if view.zone else ())])
            y_end = axis_end([*(point.y for point in drawn), *(view.zone.y if view.zone else ())])
            return Markup(macros.scatter(view, x_end, y_end, _labels_fit(view.points, y_end)))


def axis_end(fractions: Iterable[float]) -> float:
    """Where an axis from 0 must end to hold these."""
    greatest = max(fractions, default=1.0)
    return next((end for end in _AXIS_ENDS if greatest <= end), 1.0)


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(percent=percent, along=_along)
    made.globals.update(draw=draw, axis_end=axis_end, unmeasured=unmeasured)
    return made


def _shown(value: object) -> object:
    # Escaping stops markup, but not a bidi override that reorders the page around it.
    return printable(value) if type(value) is str else value


def _along(fraction: float, end: float = 1.0) -> str:
    """A place on an axis, as an SVG length."""
    return f"{100 * min(max(fraction / end, 0.0), 1.0):.2f}%"


def _shades(row: Sequence[str]) -> list[int]:
    counts = [int(cell) for cell in row[1:]]
    return [-(-count * _SHADES // (sum(counts) or 1)) for count in counts]


def _labels_fit(points: Sequence[Point], y_end: float) -> bool:
    """Whether names can stand beside their points without meeting. If not, the points are numbered."""
    heights = sorted(point.y / y_end for point in points)
    apart = all(upper - lower > 0.06 for lower, upper in pairwise(heights))
    return apart and len(points) <= _LABELLED_POINTS and all(len(point.label) <= 18 for point in points)


def _inline(names: Sequence[str]) -> Markup:
    return Markup("\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
