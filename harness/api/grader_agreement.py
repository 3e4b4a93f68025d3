"""How far a judge agrees with people."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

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
from harness.stats.kappa import cohens_kappa
from harness.tasks.judged.grades import OUTCOMES, Answer
from harness.tasks.views import Table, View, percent

_WANTED = Wanted(lambda cells: {"id", "score"} <= set(map(normal, cells)), "`id` and `score`")


@dataclass(frozen=True, slots=True)
class Kappa:
    kappa: float | None
    """None where both gave one and the same grade throughout."""
    agreed: float


@dataclass(frozen=True, slots=True)
class GraderAgreement:
    compared: int
    unmatched: int
    """Answers that people graded and the judge did not."""
    score: Kappa
    hallucination: Kappa
    confusion: dict[str, dict[str, int]]
    """By people's grade, then the judge's."""


def kappa(judge: StrPath, people: StrPath, *, encoding: str | None = None) -> GraderAgreement:
    """Cohen's kappa over the answers that both graded. People usually grade only a sample."""
    ours, theirs = _grades(judge, encoding), _grades(people, encoding)
    pairs = [(grade, ours[name]) for name, grade in theirs.items() if name in ours]
    if not pairs:
        raise BadInput(f"{judge} and {people} grade no answer in common.", "Give both the fixtures' ids.")
    scores = [(a.score, b.score) for a, b in pairs]
    cells = Counter[tuple[int | None, int | None]](scores)
    return GraderAgreement(
        len(pairs),
        len(theirs) - len(pairs),
        _kappa(scores),
        _kappa([(a.hallucination, b.hallucination) for a, b in pairs]),
        {row: {column: cells[a, b] for b, column in OUTCOMES.items()} for a, row in OUTCOMES.items()},
    )


def views(result: GraderAgreement) -> list[View]:
    rows = [
        [name, "undefined" if each.kappa is None else f"{each.kappa:.3f}", percent(each.agreed)]
        for name, each in (("score", result.score), ("hallucination", result.hallucination))
    ]
    left_out = f" ({result.unmatched:,} more have no grade from the judge)" if result.unmatched else ""
    confusion = [[name, *map(str, cells.values())] for name, cells in result.confusion.items()]
    return [
        Table(f"Agreement on {result.compared:,} answers{left_out}", ["", "kappa", "agreed"], rows),
        Table("Grades", ["people \\ judge", *OUTCOMES.values()], confusion, heat=True),
    ]


def _kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> Kappa:
    return Kappa(cohens_kappa(pairs), sum(a == b for a, b in pairs) / len(pairs))


@pydantic.dataclasses.dataclass(kw_only=True, slots=True, config=STRICT)
class _Row(Answer):
    id: str


def _grades(path: StrPath, encoding: str | None) -> Mapping[str, Answer]:
    saved = read_saved(path)
    if saved is None:
        answers = _rows(path, encoding)
    elif isinstance(saved, Record) and saved.task.answer_type is Answer:
        answers = {entry.fixture.id: entry.answer for entry in saved.entries if entry.answer}
    else:
        raise BadInput(
            f"{path} holds no grades.", "Give a public run of the judged task, or a file of grades."
        )
    return {name: answer for name, answer in answers.items() if answer.score is not None}


def _rows(path: StrPath, encoding: str | None) -> Mapping[str, Answer]:
    shape = Shape(_Row)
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
