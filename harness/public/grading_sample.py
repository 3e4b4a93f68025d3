"""A stratified sample of graded answers, as a sheet on which people grade them again, blind."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from random import Random
from typing import NamedTuple

from harness.errors import BadInput
from harness.fixtures.records import Row, listed
from harness.public.record import Record
from harness.tasks import _groups
from harness.tasks.judged import JudgedFixture
from harness.tasks.judged.grades import Answer
from harness.text import excerpt


@dataclass(frozen=True, slots=True)
class GradingSample:
    """A sheet of answers for people to grade."""

    out: str
    """Where it is."""
    answers: int
    """How many answers it holds."""
    of: int
    """How many there were to draw from."""
    types: dict[str, int]
    """How many it holds of each type."""
    seed: int
    """The seed that draws the same sample again."""


class Graded(NamedTuple):
    fixture: JudgedFixture
    answer: Answer

    @property
    def id(self) -> str:
        """Tells several runs' answers to one question apart, without saying whose each is."""
        return f"{self.fixture.id}#{sha256(self.answer.text.encode()).hexdigest()[:10]}"


def graded_in(record: Record) -> list[Graded]:
    return [Graded(e.fixture, e.answer) for e in record.asked if e.answer and e.answer.score is not None]


def strata_of(records: Sequence[Record], types: Collection[str]) -> list[list[Graded]]:
    """The answers that a judge read, in one list for each run and type. The same answer twice counts once."""
    present = _groups.in_order({entry.fixture.type for record in records for entry in record.asked})
    if unknown := [f"`{excerpt(name, 60)}`" for name in types if name not in present]:
        known = listed([excerpt(name, 60) for name in present], 20)
        raise BadInput(f"No question has the type {listed(unknown)}.", f"The types are {known}.")
    strata: dict[tuple[int, str], list[Graded]] = defaultdict(list)
    seen: set[str] = set()
    for run, record in enumerate(records):
        for entry in graded_in(record):
            if entry.answer.text and (not types or entry.fixture.type in types) and entry.id not in seen:
                seen.add(entry.id)
                strata[run, entry.fixture.type].append(entry)
    if not strata:
        raise BadInput(
            "No answer has both its text and a grade.",
            "Give a run with a judge, or score a file that has the answers in a `text` column.",
        )
    return list(strata.values())


def draw(strata: Sequence[Sequence[Graded]], size: int, rng: Random) -> list[Graded]:
    """Equally many from each stratum, as far as it has them, and in no order."""
    turns = rng.sample(range(len(strata)), len(strata))
    chosen: list[Graded] = []
    for place, at in enumerate(sorted(turns, key=lambda at: len(strata[at]))):
        due = min(len(strata[at]), (size - len(chosen)) // (len(strata) - place))
        chosen += _spread(strata[at], due, rng)
    rng.shuffle(chosen)
    return chosen


def _spread(entries: Sequence[Graded], due: int, rng: Random) -> list[Graded]:
    """A systematic sample in order of grade, so that each grade has its share. More of a rare one would bias kappa."""
    ordered = sorted(rng.sample(entries, len(entries)), key=lambda entry: entry.answer.score or 0)
    start = rng.randrange(len(ordered))
    return [ordered[(start + step * len(ordered)) // due] for step in range(due)]


def sheet_row(entry: Graded, *, of_several_runs: bool) -> Row:
    fixture = entry.fixture
    return {
        "id": entry.id if of_several_runs else fixture.id,
        "type": fixture.type,
        "question": fixture.question,
        "context": fixture.context,
        "false_premise": fixture.false_premise,
        "reference": fixture.reference,
        "text": entry.answer.text,
        "score": None,
        "hallucination": None,
    }
