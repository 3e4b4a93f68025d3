"""`sample` and `kappa`: how far a judge agrees with people."""

import secrets
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from random import Random

from harness.errors import BadInput
from harness.files import StrPath
from harness.fixtures import write
from harness.public import grading_sample
from harness.public.grade_files import judges_grades, read_grades
from harness.public.grading_sample import GradingSample
from harness.public.saved import read_record
from harness.tasks import _groups
from harness.tasks.judged import TASK
from harness.tasks.judged.agreement import GraderAgreement, agreement


def sample_answers(
    runs: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    size: int = 140,
    types: Sequence[str] = (),
    seed: int | None = None,
) -> GradingSample:
    """Write a sheet of answers for people to grade, for `kappa`. It shows neither the judge's grades nor the models.

    Args:
        runs: One or more saved public runs of the `judged` task.
        out: A new file, whose name ends in .xlsx, .csv, .tsv, .json or .jsonl.
        size: How many answers. Each run and type gives equally many, as far as it has them.
        types: The types of question to draw from. The default is all.
        seed: The same seed gives the same sheet. The default is a random one.

    Returns:
        The seed, and how many answers of each type were written.

    Raises:
        BadInput: A file is no judged run, no answer was graded, a type is unknown, or `out` exists.
    """
    if size < 1:
        raise BadInput(f"The size {size} is not positive.", "Give the number of answers wanted.")
    write.check_target(out)
    records = []
    for path in _several(runs):
        records.append(read_record(path))
        if records[-1].task is not TASK:
            raise BadInput(f"{path} holds no grades.", "Give a public run of the judged task.")
    strata = grading_sample.strata_of(records, [types] if isinstance(types, str) else types)
    seed = secrets.randbits(32) if seed is None else seed
    chosen = grading_sample.draw(strata, size, Random(seed))
    rows = [grading_sample.sheet_row(entry, of_several_runs=len(records) > 1) for entry in chosen]
    write.create(out, write.encode(out, rows, TASK))
    counts = Counter(entry.fixture.type for entry in chosen)
    by_type = {name: counts[name] for name in _groups.in_order(counts)}
    return GradingSample(str(out), len(rows), sum(map(len, strata)), by_type, seed)


def kappa(
    judge: StrPath | Sequence[StrPath], people: StrPath, *, encoding: str | None = None
) -> GraderAgreement:
    """Measure a judge's agreement with people, on the answers that both graded.

    Args:
        judge: A saved public run of the `judged` task, or a file with `id` and `score`.
            For a sheet that `sample_answers` drew from several runs, those runs.
        people: People's grades, in either form. They may cover only some of the answers.
        encoding: The files' text encoding, if it is not UTF-8 and they have no byte-order mark.

    Returns:
        Cohen's kappa for the score and for hallucination, and the table of grades.

    Raises:
        BadInput: A file holds no grades, or the two have no answer in common.
    """
    paths = _several(judge)
    ours, theirs = judges_grades(paths, encoding), read_grades(people, encoding)
    if not theirs:
        raise BadInput(f"{people} has no grade yet.", "Fill in its `score` column.")
    pairs = [(grade, ours[name]) for name, grade in theirs.items() if name in ours]
    if not pairs:
        raise BadInput(
            f"{', '.join(map(str, paths))} and {people} grade no answer in common.",
            "Give the runs that the sheet was drawn from." if paths[1:] else "Give both the fixtures' ids.",
        )
    return agreement(pairs, len(theirs) - len(pairs))


def _several(paths: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    return [paths] if isinstance(paths, str | PathLike) else paths
