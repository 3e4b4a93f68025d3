"""The page of a public run, and the page of an attestation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from typing import NamedTuple

from harness import tasks
from harness.models import to_bytes
from harness.public.record import AnyEntry, Record
from harness.report import attestation as attested
from harness.report import html, public_run, second_runs
from harness.tasks.base import Case
from harness.tasks.views import Rate, Rates
from harness.text import printable
from harness.trust.attestation import Attestation, Verified
from harness.trust.caveats import SAMPLE

_MOST_TILES = 3
_ROWS = b'<script id="rows" type="application/json">'
_NAMES = {"reason": "judge's reason"}
_OMITTED = ("language", "provenance")  # The figures above the list sum these up.


def run_page(record: Record) -> bytes:
    views, source = record.views, record.origin.verifier
    tiles: list[Rate] = []
    if views and isinstance(views[0], Rates) and len(views[0].rows) <= _MOST_TILES:
        tiles, views = views[0].rows, views[1:]
    cases = iter(record.cases)
    rows = [
        _row(entry, next(cases) if entry.asked else record.task.case(entry.fixture, None))
        for entry in record.entries
    ]
    # The gravest mistakes lead the list, as they lead the terminal's.
    made = record.mistakes
    outcomes = Counter(row.outcome for row in rows)
    order = {name: place for place, name in enumerate([*made, *sorted(outcomes.keys() - made.keys())])}
    rows.sort(key=lambda row: order[row.outcome])
    page = html.page(
        "report.html",
        styles=["report.css"],
        scripts=["report.js"],
        record=record,
        name=source.name if source.column else source.label,
        standing=public_run.standing(record),
        facts=public_run.facts(record),
        faults=[(public_run.fault_heading(group), group) for group in record.faults],
        tiles=tiles,
        views=views,
        outcomes=[(name, outcomes[name]) for name in order],
        groups=sorted({row.group for row in rows}),
    )
    # The rows go in as bytes: as text, a large set would be copied several times at four bytes a character.
    # Inside a script element, only "<" can begin something that ends it.
    before, opening, after = page.encode().partition(_ROWS)
    return b"".join([before, opening, to_bytes(rows).replace(b"<", rb"\u003c"), after])


def attestation_page(attestation: Attestation, *, warning: str | None) -> bytes:
    """The release alone. Unless there is a `warning`, the attestation was verified."""
    result = attestation.result
    views = attested.release_views(result)
    released = [row for view in views if isinstance(view, Rates) for row in view.rows]
    task = tasks.get(result.task)
    confirmations = attestation.second_runs if isinstance(attestation, Verified) else ()
    return html.page(
        "report_attestation.html",
        result=result,
        image=attestation.image.name,
        warning=warning,
        sample=SAMPLE if attestation.manifest and attestation.manifest.sample else None,
        on_holdout=attestation.manifest is not None,
        corrections=attested.corrections(attestation),
        second_runs=second_runs.sentences(confirmations),
        stands=all(run.stands for run in confirmations),
        facts=attested.facts(attestation),
        tiles=released[: sum(name in result.figures for name in task.headline)],
        views=views,
    ).encode()


class _Row(NamedTuple):
    """A fixture as report.js reads it."""

    id: str
    group: str
    outcome: str
    tone: str
    text: str
    context: str
    expected: str
    got: str
    more: list[tuple[str, str]]


def _row(entry: AnyEntry, case: Case) -> _Row:
    if not entry.asked:
        outcome, tone = "never asked", ""
    elif case.credit is None:
        outcome, tone = "not scored", ""
    else:
        outcome, tone = case.mistake or "correct", {1.0: "good", 0.0: "bad"}.get(case.credit, "warn")
    texts = (entry.fixture.id, case.group, outcome, tone, case.text, case.context, case.expected)
    more = [(name, _plain(value)) for name, value in _more(entry, case)]
    name, group, outcome, tone, text, context, expected = map(_plain, texts)
    return _Row(name, group, outcome, tone, text, context, expected, _plain(case.got) * entry.asked, more)


def _more(entry: AnyEntry, case: Case) -> Iterator[tuple[str, str]]:
    """Whatever else a task's answers and fixtures hold, such as flags and notes."""
    if entry.fault:
        yield entry.fault, entry.detail
    if entry.reason:
        yield "its reason", entry.reason
    if entry.score is not None:
        yield "its score", f"{entry.score:g}"
    shown = (entry.fixture.id, case.text, case.context, case.group, case.expected, case.got)
    for part in (entry.answer, entry.fixture):
        for field in fields(part) if part else ():
            name, value = field.name, getattr(part, field.name)
            if isinstance(value, tuple):
                listed = [item for item in value if isinstance(item, str)]
                value = "" if all(item in case.context for item in listed) else ", ".join(listed)
            if value and isinstance(value, str | bool) and value not in shown and name not in _OMITTED:
                yield _NAMES.get(name, name.replace("_", " ")), value if isinstance(value, str) else "yes"


def _plain(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))
