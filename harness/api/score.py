"""`score`: a file of answers that was made without the harness."""

from pathlib import Path

from harness import files
from harness.errors import BadInput
from harness.fixtures.columns import ColumnMap, Columns, mapping
from harness.fixtures.predictions import read_column
from harness.fixtures.read import FixtureSet
from harness.public.outputs import Outputs, Scored, open_set
from harness.public.record import MARKER, Entry, Origin, Record, Source
from harness.text import excerpt, printable


def score(
    predictions: files.StrPath,
    *,
    fixtures: files.StrPath | None = None,
    task: str | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    out: files.StrPath | None = None,
    junit: files.StrPath | None = None,
    max_false_pass: str | float | None = None,
    max_false_reject: str | float | None = None,
) -> Scored:
    """Score one answer for each of `fixtures`, or else of the task's public set. Raises GateFailed."""
    if Path(predictions).is_file():  # A pipe can be read only once.
        with files.reading(predictions) as stream:
            if MARKER in stream.read(64):
                raise BadInput(
                    f"{predictions} is a run record, not predictions.", "Open it with `harness report`."
                )
    with mapping(columns) as mapped:
        found, name = open_set(fixtures, task, encoding, mapped)
        outputs = Outputs(found.task, out, junit, max_false_pass, max_false_reject)
        record = record_of(predictions, found, name, encoding, mapped)
    outputs.write(record)
    done = Scored(record, outputs.gates(record))
    done.require_gates()
    return done


def record_of(
    predictions: files.StrPath, found: FixtureSet, name: str, encoding: str | None, columns: Columns
) -> Record:
    answers, column = read_column(predictions, found, encoding, columns)
    origin = Origin(
        verifier=Source(
            kind="predictions", name=printable(Path(predictions).name), column=excerpt(column, 60)
        ),
        set=name,
        set_size=len(answers),
        ranking_gates=dict(found.task.gates),
    )
    return Record(found.task, origin, list(map(Entry, found.fixtures, answers)))
