"""A run record as a flat table."""

from dataclasses import fields
from typing import Any

from harness.models import to_bytes
from harness.presentable import Cell, Rows
from harness.public.record import AnyEntry, Record
from harness.tasks.base import AnyTask


def rows(record: Record) -> Rows:
    return [_row(record.task, entry) for entry in record.entries]


def _row(task: AnyTask, entry: AnyEntry) -> dict[str, Cell]:
    case = task.case(entry.fixture, entry.answer) if entry.asked else None
    answer = _cells(task, task.answer_type, entry.answer)
    own = {"reason": entry.reason or None, "score": entry.score}
    return {
        "id": entry.fixture.id,
        task.label: getattr(entry.fixture, task.label),
        **answer,
        "credit": case.credit if case else None,
        "mistake": (case.mistake or None) if case else None,
        # A judged answer's `reason` and `score` are its judge's.
        **{f"own_{name}" if name in answer else name: value for name, value in own.items()},
        "asked": entry.asked,
        "fault": entry.fault,
        "seconds": entry.seconds,
        **_cells(task, task.fixture_type, entry.fixture),
    }


def _cells(task: AnyTask, kind: type[Any], part: object) -> dict[str, Cell]:
    """A list of texts becomes one text, as in an export to a spreadsheet, and any other structure becomes JSON."""
    cells: dict[str, Cell] = {}
    for field in fields(kind):
        value, column = getattr(part, field.name, None), task.columns.get(field.name)
        if isinstance(value, tuple) and all(isinstance(item, str) for item in value):
            value = ("\n" if column and column.prose else "; ").join(value)
        cells[field.name] = value if isinstance(value, Cell) else to_bytes(value).decode()
    return cells
