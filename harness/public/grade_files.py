"""The grades in a saved run of the `judged` task, or in a file that people filled in."""

from collections.abc import Mapping

import pydantic

from harness.errors import BadInput
from harness.files import StrPath
from harness.fixtures.formats import read_records
from harness.fixtures.headers import normal
from harness.fixtures.predictions import malformed
from harness.fixtures.records import Malformed, Wanted
from harness.fixtures.shape import Shape
from harness.models import STRICT
from harness.public.record import Record
from harness.public.saved import read_saved
from harness.tasks.judged import TASK
from harness.tasks.judged.grades import Answer

_WANTED = Wanted(lambda cells: {"id", "score"} <= set(map(normal, cells)), "`id` and `score`")


@pydantic.dataclasses.dataclass(kw_only=True, slots=True, config=STRICT)
class _Row(Answer):
    id: str


def read_grades(path: StrPath, encoding: str | None) -> Mapping[str, Answer]:
    saved = read_saved(path)
    if saved is None:
        answers = _rows(path, encoding)
    elif isinstance(saved, Record) and saved.task is TASK:
        answers = {entry.fixture.id: entry.answer for entry in saved.entries if entry.answer}
    else:
        raise BadInput(
            f"{path} holds no grades.", "Give a public run of the judged task, or a file of grades."
        )
    return {name: answer for name, answer in answers.items() if answer.score is not None}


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
    return rows
