"""Tools for the people who write fixtures."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness import shipped
from harness.errors import BadInput
from harness.files import StrPath
from harness.fixtures import review, write
from harness.fixtures.assessment import FixtureCheck, assess
from harness.fixtures.columns import ColumnMap, mapping
from harness.fixtures.export import WrittenSet, write_sets
from harness.fixtures.read import read_fixtures, survey
from harness.fixtures.records import listed
from harness.fixtures.review_summary import FixtureReview, summarise
from harness.fixtures.split import FixtureSplit, split_set
from harness.public.assumptions import read_assumptions

IMPORT_FORMATS = ("islamiceval-2025",)


def check_fixtures(
    fixtures: StrPath | None = None,
    *,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    difference: float | str | None = None,
    error_rate: float | str | None = None,
    shared: float | str | None = None,
    results: int = 2,
) -> FixtureCheck:
    """Find everything that `seal` would refuse in a set, and what the set would allow as a holdout.

    Args:
        fixtures: A file of fixtures. The default is the public verdict set.
        allow_twins: Accept fixtures with the same or nearly the same text and different labels.
        encoding: The file's text encoding, if it is not UTF-8 and has no byte-order mark.
        columns: The header of each field that the file calls something else.
        difference: A difference between two rates of mistakes to size the set for, such as 0.03 or "3%".
            Default: 10, 5 and 2 points.
        error_rate: The worse result's rate of mistakes. Default: 10% and 30%.
        shared: The share of the better result's mistakes that the worse one makes too. Default: 70%.
        results: How many results will be compared at once.

    Returns:
        The set's problems, its groups, its default budgets and what it can detect. A problem raises no error.

    Raises:
        BadInput: The file can't be read as a set at all, or a rate is out of range.
    """
    assumed = read_assumptions(difference, error_rate, shared, results)
    found, problems = survey(fixtures or shipped.public_set(), encoding=encoding, columns=columns)
    return assess(found, problems, assumed, allow_twins=allow_twins)


def import_fixtures(source: StrPath, *, format: str, out: StrPath, encoding: str | None = None) -> WrittenSet:
    """Turn another project's labelled data into a set.

    Args:
        source: The project's data.
        format: Which project's it is. The only one is "islamiceval-2025".
        out: A new file, whose name ends in .jsonl, .json, .csv, .tsv or .xlsx.
        encoding: The file's text encoding, if it is not UTF-8 and has no byte-order mark.

    Returns:
        What was written.

    Raises:
        BadInput: The format is unknown, the data doesn't fit it, or `out` exists.
    """
    from harness.fixtures.islamiceval import islamiceval_set

    if format not in IMPORT_FORMATS:
        raise BadInput(f"There is no format called {format!r}.", f"Use {listed(IMPORT_FORMATS)}.")
    write.check_target(out)
    return write_sets((out, islamiceval_set(Path(source), encoding)))[0]


def export_fixtures(
    fixtures: StrPath | None = None,
    *,
    out: StrPath,
    blind: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> WrittenSet:
    """Write a set in another format, or as a sheet for reviewers.

    Args:
        fixtures: A file of fixtures. The default is the public verdict set.
        out: A new file, whose name ends in .jsonl, .json, .csv, .tsv or .xlsx.
        blind: Shuffle the fixtures, leave out their labels, and add empty columns for a reviewer's.
        encoding: The file's text encoding, if it is not UTF-8 and has no byte-order mark.
        columns: The header of each field that the file calls something else.

    Returns:
        What was written.

    Raises:
        BadInput: The set can't be read, or `out` exists.
    """
    write.check_target(out)
    found = read_fixtures(fixtures or shipped.public_set(), encoding=encoding, columns=columns)
    return write_sets((out, found), blind=blind)[0]


def review_fixtures(
    sheets: Sequence[StrPath] | StrPath,
    *,
    fixtures: StrPath | None = None,
    out: StrPath | None = None,
    reviewers: Sequence[str] = (),
    by_model: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> FixtureReview:
    """Compare reviewers' labels with a set's, and with each other's.

    Args:
        sheets: One or more sheets that reviewers filled in.
        fixtures: The set that was reviewed. The default is the public verdict set.
        out: A new file for the set with its reviews. Without it, nothing is written.
        reviewers: The name of each sheet's reviewer, in the order of `sheets`.
        by_model: The reviewers are models, so no fixture becomes `human-reviewed`.
        encoding: The sheets' text encoding, if it is not UTF-8 and they have no byte-order mark.
        columns: The header of each field that a file calls something else.

    Returns:
        The agreement of each pair, and the labels in dispute.

    Raises:
        BadInput: A file can't be read, or a sheet doesn't belong to the set.
    """
    paths = [sheets] if isinstance(sheets, str | os.PathLike) else list(sheets)
    if not paths or len(reviewers) not in (0, len(paths)):
        raise BadInput(
            f"The sheets number {len(paths)} and the reviewers {len(reviewers)}.",
            "Give at least one sheet, and --reviewer once for each sheet or not at all.",
        )
    if out:
        write.check_target(out)
    with mapping(columns) as mapped:
        found = read_fixtures(fixtures or shipped.public_set(), columns=mapped if fixtures else None)
        read = [
            (path, review.read_sheet(path, found, reviewer, encoding, mapped))
            for path, reviewer in zip(paths, reviewers or [""] * len(paths), strict=True)
        ]
    return summarise(found, read, out, by_model=by_model)


def split_fixtures(
    fixtures: StrPath,
    *,
    public: StrPath,
    holdout: StrPath,
    holdout_share: float = 0.5,
    seed: int = 0,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> FixtureSplit:
    """Divide a set in proportion, leaving in the public half whatever `seal` would refuse.

    Args:
        fixtures: A file of fixtures.
        public: A new file for the public half.
        holdout: A new file for the half to seal.
        holdout_share: The share of each group that goes to the holdout, between 0 and 1.
        seed: The same seed gives the same split.
        allow_twins: Accept fixtures with the same or nearly the same text and different labels.
        encoding: The file's text encoding, if it is not UTF-8 and has no byte-order mark.
        columns: The header of each field that the file calls something else.

    Returns:
        The two halves, and whether the holdout can be sealed.

    Raises:
        BadInput: The set can't be read, a file exists, or a half would be empty.
    """
    if not 0 < holdout_share < 1:
        raise BadInput("The holdout's share must lie between 0 and 1.", "Give a fraction, such as 0.7.")
    if Path(public).resolve() == Path(holdout).resolve():
        raise BadInput("The public half and the holdout have the same path.", "Name two files.")
    write.check_target(public)
    write.check_target(holdout)
    found = read_fixtures(fixtures, encoding=encoding, columns=columns)
    return split_set(found, public, holdout, holdout_share, seed, allow_twins=allow_twins)
