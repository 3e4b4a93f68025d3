"""Views as a fragment of HTML for a notebook.

It has no script, style sheet or id, which notebooks strip or share between cells. Its colours are translucent, so
that they suit a light or a dark theme.
"""

from collections.abc import Sequence
from html import escape

from harness.tasks.views import Rate, Rates, Scatter, Table, View, percent
from harness.text import excerpt

MOST_ROWS = 40
_TONES = {"good": "46,160,90", "warn": "230,160,20", "bad": "225,60,45"}
_CELL = "padding:.2em .7em;text-align:{};vertical-align:top;"


def draw(title: str, notices: Sequence[str], views: Sequence[View]) -> str:
    notice = f"margin:.4em 0;padding:.3em .7em;background:rgba({_TONES['warn']},.18)"
    parts = [
        f'<p style="font-size:1.15em;margin:.4em 0"><b>{_text(title)}</b></p>',
        *(f'<p style="{notice}">{_text(text)}</p>' for text in notices),
        '<div style="display:flex;flex-wrap:wrap;gap:.6em 2.5em;align-items:flex-start">',
        *map(_view, views),
        "</div>",
    ]
    # The classes keep MathJax from reading someone's text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:break-word">{"".join(parts)}</div>'
    )


def _text(text: str) -> str:
    """Everyone's text reaches the fragment through here."""
    return f"<bdi>{escape(excerpt(text, 600))}</bdi>"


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
        '<table style="border-collapse:collapse;margin:0;table-layout:auto">'
        f"<thead>{_row(header, side, tag='th')}</thead><tbody>{''.join(rows[:MOST_ROWS])}</tbody></table>"
        + (
            f'<p style="margin:.2em 0;max-width:36em;font-size:.9em;opacity:.8">{_text(note)}</p>'
            if note
            else ""
        )
        + "</div>"
    )


def _rate(rate: Rate) -> list[str]:
    return [rate.label, rate.lead or "-", f"{percent(rate.low)}–{percent(rate.high)}", rate.detail]


def _row(cells: Sequence[str], side: str, tints: Sequence[str] = (), tag: str = "td") -> str:
    drawn = (
        f'<{tag} style="{_CELL.format(side if at else "left")}{tints[at] if tints else ""}">{_text(cell)}</{tag}>'
        for at, cell in enumerate(cells)
    )
    return f"<tr>{''.join(drawn)}</tr>"


def _tints(row: Sequence[str], tones: Sequence[str]) -> list[str]:
    counts = [int(cell) for cell in row[1:]]
    strengths = [count and 0.15 + 0.4 * count / sum(counts) for count in counts]
    return ["", *(f"background:rgba({_TONES[t]},{s:.2f})" for t, s in zip(tones, strengths, strict=True))]
