"""The grades in a saved run of the `judged` task, or in a file that people filled in."""

from collections.abc import Mapping, Sequence

import pydantic

from harness.errors import BadInput
from harness.files import StrPath
from harness.fixtures.formats import read_records
from harness.fixtures.headers import normal
from harness.fixtures.predictions import malformed
from harness.fixtures.records import Malformed, Wanted
from harness.fixtures.shape import Shape
from harness.models import STRICT
from harness.public.grading_sample import graded_in
from harness.public.record import Record
from harness.public.saved import read_saved
from harness.tasks.judged import TASK
from harness.tasks.judged.grades import Answer

_WANTED = Wanted(lambda cells: {"id", "score"} <= set(map(normal, cells)), "`id` and `score`")


@pydantic.dataclasses.dataclass(kw_only=True, slots=True, config=STRICT)
class _Row(Answer):
    id: str


def read_grades(path: StrPath, encoding: str | None) -> Mapping[str, Answer]:
    if record := _judged_run(path):
        return {entry.fixture.id: entry.answer for entry in graded_in(record)}
    return _rows(path, encoding)


def judges_grades(paths: Sequence[StrPath], encoding: str | None) -> Mapping[str, Answer]:
    """Grades by every id that a sheet may have. Among several runs, a fixture's own id names no one answer."""
    grades: dict[str, Answer] = {}
    for path in reversed(paths):  # As in a sample, an answer that two runs gave has the first one's grade.
        if record := _judged_run(path):
            for entry in graded_in(record):
                grades |= dict.fromkeys(
                    [entry.id] if paths[1:] else [entry.id, entry.fixture.id], entry.answer
                )
        elif paths[1:]:
            raise BadInput(f"{path} is not a run record.", "Give several runs, or one file of grades.")
        else:
            return _rows(path, encoding)
    return grades


def _judged_run(path: StrPath) -> Record | None:
    saved = read_saved(path)
    if saved is None or (isinstance(saved, Record) and saved.task is TASK):
        return saved
    raise BadInput(f"{path} holds no grades.", "Give a public run of the judged task, or a file of grades.")


def _rows(path: StrPath, encoding: str | None) -> Mapping[str, Answer]:
    shape = Shape(_Row, TASK)
    unit, records = read_records(path, _WANTED, encoding)
    rows: dict[str, _Row] = {}
    for number, record in records:
        try:
            if isinstance(record, Malformed):
                raise record
            row = shape.build(shape.sort(record)[0])
            if not row.id or rows.setdefault(row.id, row) is not row:
                raise Malformed("its `id` is empty, or has been graded already")
        except Malformed as why:
            raise malformed(path, f"{unit} {number}", why) from None
    return {name: row for name, row in rows.items() if row.score is not None}
