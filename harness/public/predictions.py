"""A file of predictions as a run record, so that it is scored and compared as a run is."""

from pathlib import Path

from harness import files
from harness.errors import BadInput
from harness.fixtures.columns import Columns
from harness.fixtures.in_memory import InMemory
from harness.fixtures.predictions import read_column
from harness.fixtures.read import FixtureSet
from harness.public.record import MARKER, Entry, Origin, Record, Source
from harness.text import excerpt, printable


def refuse_run_record(predictions: files.StrPath) -> None:
    if Path(predictions).is_file():  # A pipe can be read only once.
        with files.reading(predictions) as stream:
            if MARKER in stream.read(64):
                raise BadInput(
                    f"{predictions} is a run record, not predictions.", "Open it with `harness report`."
                )


def record_of(
    predictions: files.StrPath,
    found: FixtureSet,
    name: str,
    encoding: str | None,
    columns: Columns,
    label: str | None = None,
) -> Record:
    answers, column, explanations = read_column(predictions, found, encoding, columns)
    if label or isinstance(predictions, InMemory):
        source = Source(kind="predictions", name=excerpt(label or "predictions", 200))
    else:
        source = Source(
            kind="predictions", name=printable(Path(predictions).name), column=excerpt(column, 60)
        )
    origin = Origin(
        verifier=source,
        set=name,
        set_size=len(answers),
        ranking_gates=dict(found.task.gates),
    )
    rows = zip(found.fixtures, answers, explanations, strict=True)
    return Record(
        found.task, origin, [Entry(fixture, answer).explained(said) for fixture, answer, said in rows]
    )
