"""Views as a fragment of HTML for a notebook.

It has no script, style sheet or id, which notebooks strip or share between cells. Its colours are translucent, so
that they suit a light or a dark theme.
"""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from harness.tasks.views import Rate, Rates, Scatter, Table, View, percent
from harness.text import excerpt

MOST_ROWS = 40
_SHORT = 32
_TONES = {"good": "46,160,90", "warn": "230,160,20", "bad": "225,60,45"}
_CELL = "padding:.2em .7em;text-align:{};vertical-align:baseline;"


class Presented(NamedTuple):
    subject: str
    """What the result is of."""
    figures: Sequence[str]
    """The two or three that matter most, each with its name."""
    notices: Sequence[str]
    """What a reader must know before relying on them."""
    views: Sequence[View]
    more: Sequence[View] = ()
    """Views that stay folded until they are asked for."""


def draw(shown: Presented) -> str:
    notice = f"margin:.4em 0;padding:.3em .7em;background:rgba({_TONES['warn']},.18)"
    parts = [
        f'<p style="font-size:1.15em;margin:.4em 0"><b>{_text(shown.subject)}</b></p>',
        *(f'<p style="{notice}">{_text(text)}</p>' for text in shown.notices if text),
        _side_by_side(shown.views),
        f"<details><summary>More figures</summary>{_side_by_side(shown.more)}</details>"
        if shown.more
        else "",
    ]
    # The classes keep MathJax from reading someone's text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:break-word">{"".join(parts)}</div>'
    )


def _side_by_side(views: Sequence[View]) -> str:
    style = "display:flex;flex-wrap:wrap;gap:.6em 2.5em;align-items:flex-start;margin-bottom:.6em"
    return f'<div style="{style}">{"".join(map(_view, views))}</div>'


def _text(text: str) -> str:
    """Everyone's text reaches the fragment through here."""
    return f"<bdi>{escape(excerpt(text, 1000))}</bdi>"


def _view(view: View) -> str:
    side = "left" if isinstance(view, Table) and view.prose else "right"
    match view:
        case Rates():
            header, note = ["", "", "95% interval", ""], ""
            rows = [_row(_rate(rate), side) for rate in view.rows]
        case Table():
            header, note = view.header, view.note
            rows = [
                _row(row, side, _tints(row, view.heat[at]) if view.heat else ())
                for at, row in enumerate(view.rows)
            ]
        case Scatter():
            header, note = ["", view.x_label, view.y_label], view.note
            rows = [_row([p.label, percent(p.x), percent(p.y)], side) for p in view.points]
    if len(rows) > MOST_ROWS:
        note = f"{len(rows) - MOST_ROWS:,} more rows are not shown. {note}"
    return (
        f'<div style="max-width:100%;overflow-x:auto"><p style="margin:.5em 0 .2em"><b>{_text(view.title)}</b></p>'
        + (_curve(view) if isinstance(view, Scatter) and view.line else "")
        + '<table style="border-collapse:collapse;margin:0;table-layout:auto">'
        f"<thead>{_row(header, side, tag='th') * any(header)}</thead><tbody>{''.join(rows[:MOST_ROWS])}</tbody></table>"
        + (
            f'<p style="margin:.2em 0;max-width:28em;font-size:.9em;opacity:.8">{_text(note)}</p>'
            if note
            else ""
        )
        + "</div>"
    )


def _curve(view: Scatter) -> str:
    """Both axes run from 0 to 100%."""
    first, *rest = view.line
    steps = "".join(f"H{200 * point.x:.1f}V{120 * (1 - point.y):.1f}" for point in rest)
    marks = "".join(f'<circle cx="{200 * p.x:.1f}" cy="{120 * (1 - p.y):.1f}" r="3"/>' for p in view.points)
    return (
        '<svg viewBox="-6 -16 212 154" width="290" height="210" role="img" fill="currentColor" font-size="9">'
        '<path d="M0 0V120H200" fill="none" stroke="currentColor" opacity=".4"/>'
        f'<path d="M{200 * first.x:.1f} {120 * (1 - first.y):.1f}{steps}" fill="none" stroke="#1d9b92"/>'
        f'<text x="-4" y="-6">{escape(view.y_label)}, 0 to 100%</text>'
        f'<text x="200" y="134" text-anchor="end">{escape(view.x_label)}, 0 to 100%</text>{marks}</svg>'
    )


def _rate(rate: Rate) -> list[str]:
    return [rate.label, rate.lead or "-", f"{percent(rate.low)}–{percent(rate.high)}", rate.detail]


def _row(cells: Sequence[str], side: str, tints: Sequence[str] = (), tag: str = "td") -> str:
    def style(at: int, cell: str) -> str:
        fit = "white-space:nowrap;" if len(cell) <= _SHORT else "min-width:14em;"
        return _CELL.format(side if at else "left") + fit + (tints[at] if tints else "")

    drawn = (f'<{tag} style="{style(at, cell)}">{_text(cell)}</{tag}>' for at, cell in enumerate(cells))
    return f"<tr>{''.join(drawn)}</tr>"


def _tints(row: Sequence[str], tones: Sequence[str]) -> list[str]:
    counts = [int(cell) for cell in row[1:]]
    strengths = [count and 0.15 + 0.4 * count / sum(counts) for count in counts]
    return ["", *(f"background:rgba({_TONES[t]},{s:.2f})" for t, s in zip(tones, strengths, strict=True))]
