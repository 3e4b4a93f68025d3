"""`score`: answers that were made without the harness."""

from os import PathLike

from harness import files
from harness.fixtures.columns import ColumnMap, mapping
from harness.fixtures.in_memory import Tabular, as_source
from harness.fixtures.read import FixtureSet
from harness.public.outputs import Outputs, Scored, open_set
from harness.public.predictions import record_of, refuse_run_record


def score(
    predictions: files.StrPath | Tabular,
    *,
    fixtures: files.StrPath | FixtureSet | Tabular | None = None,
    task: str | None = None,
    name: str | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    out: files.StrPath | None = None,
    junit: files.StrPath | None = None,
    max_false_pass: str | float | None = None,
    max_false_reject: str | float | None = None,
) -> Scored:
    """Score answers as if a verifier had given them in a public run.

    Args:
        predictions: One answer for each fixture: a file, rows, a data frame, or a dict of answers by id.
        fixtures: Public fixtures: a file, rows or a data frame. Default: the task's public set.
        task: The task's name. Default: that of `fixtures`, or else `verdict`.
        name: What reports and comparisons call these predictions. Default: the file's name.
        encoding: The text encoding of the input files. Default: it is detected.
        columns: Which columns hold which fields, where the input files use other names.
        out: Where to save the run record.
        junit: Where to save the results as JUnit XML.
        max_false_pass: The highest false-pass rate that passes, such as 0.1 or "10%".
        max_false_reject: The highest false-reject rate that passes, written in the same way.

    Returns:
        The record, the figures and the gates.

    Raises:
        BadInput: A file can't be read, or the answers do not match the fixtures.
        GateFailed: A rate is over its limit, or could not be measured. The files are written first.
    """
    if isinstance(predictions, str | PathLike):
        refuse_run_record(predictions)
    with mapping(columns) as mapped:
        found, set_name = open_set(fixtures, task, encoding, mapped)
        outputs = Outputs(found.task, out, junit, max_false_pass, max_false_reject)
        source = as_source(
            predictions, "predictions", next(iter(found.task.answer_type.__dataclass_fields__))
        )
        record = record_of(source, found, set_name, encoding, mapped, label=name)
    outputs.write(record)
    done = Scored(record, outputs.gates(record))
    done.require_gates()
    return done
