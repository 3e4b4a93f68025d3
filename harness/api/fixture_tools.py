"""Tools for the people who write fixtures."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import shipped, tasks
from harness.disclosure.moments import DEFAULT_DEADLINE_S
from harness.disclosure.release import (
    DEFAULT_ORGANISATIONS,
    LEVELS,
    MIN_GROUP,
    Level,
    default_organisation_bits,
)
from harness.errors import BadInput
from harness.files import StrPath
from harness.fixtures import review, write
from harness.fixtures.check import NearDuplicates
from harness.fixtures.columns import ColumnMap, mapping
from harness.fixtures.headers import normal
from harness.fixtures.read import FixtureSet, Problem, read_fixtures, survey
from harness.fixtures.records import listed
from harness.fixtures.split import choose_holdout
from harness.tasks.base import Sizes
from harness.trust.policy import holdout_plan

IMPORT_FORMATS = ("islamiceval-2025",)


@dataclass(frozen=True, slots=True)
class Allowance:
    """What a run costs at one level, and how many runs the default budgets pay for."""

    level: Level
    bits: int
    organisation_runs: int
    holdout_runs: int


@dataclass(frozen=True, slots=True)
class FixtureCheck:
    path: str
    task: str
    fixtures: int
    ok: bool
    """There are no `problems`."""
    sealable: bool
    """It is `ok`, and is not itself a public set."""
    problems: list[Problem]
    notices: list[str]
    twin_pairs: int
    sizes: Sizes
    thin_groups: Sizes
    provenance: dict[str, int]
    organisation_bits: int
    holdout_bits: int
    levels: list[Allowance]


@dataclass(frozen=True, slots=True)
class WrittenSet:
    path: str
    task: str
    fixtures: int
    sizes: Sizes
    notices: list[str]


@dataclass(frozen=True, slots=True)
class FixtureReview:
    fixtures: int
    reviewed: int
    agreements: list[review.ReviewerAgreement]
    disagreements: list[review.Disagreement]
    newly_human_reviewed: int
    out: str | None
    notices: list[str]


@dataclass(frozen=True, slots=True)
class FixtureSplit:
    public: WrittenSet
    holdout: WrittenSet
    seed: int
    kept_public: int
    """Duplicates, twins, overlap with the shipped set and whatever resembles them."""
    sealable: bool
    notices: list[str]


def check_fixtures(
    fixtures: StrPath | None = None,
    *,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> FixtureCheck:
    """Everything that `seal` would refuse in a set, and what the set would allow as a holdout."""
    found, problems = survey(fixtures or shipped.public_set(), encoding=encoding, columns=columns)
    task, size = found.task, len(found.fixtures)
    public = task.public_set is not None and shipped.public_set(task.name).samefile(found.path)
    likeness = NearDuplicates(found, against_public=not public)
    problems = sorted(problems + likeness.problems(allow_twins=allow_twins), key=lambda problem: problem.rows)
    sizes = task.sizes(found.fixtures)
    notices = _notices(found, sizes)
    if public:
        notices.append("This is the public set, so it can't be sealed.")
    elif thin := task.too_thin(sizes):
        problems.append(Problem("thin", [], thin))
    small = {by: {name: n for name, n in of.items() if 0 < n < MIN_GROUP} for by, of in sizes.items()}
    plans = {level: holdout_plan(task, sizes, level, DEFAULT_DEADLINE_S) for level in LEVELS}
    bits = {level: plan.bits for level, plan in plans.items()}
    budget = default_organisation_bits(size, plans["standard"])
    return FixtureCheck(
        path=str(found.path),
        task=task.name,
        fixtures=size,
        ok=not problems,
        sealable=not problems and not public,
        problems=problems,
        notices=notices,
        twin_pairs=likeness.twin_pairs,
        sizes=sizes,
        thin_groups={by: groups for by, groups in small.items() if groups},
        provenance=dict(Counter(fixture.provenance for fixture in found.fixtures).most_common()),
        organisation_bits=budget,
        holdout_bits=DEFAULT_ORGANISATIONS * budget,
        levels=[
            Allowance(level, n, budget // n, DEFAULT_ORGANISATIONS * budget // n) for level, n in bits.items()
        ],
    )


def _notices(found: FixtureSet, sizes: Sizes) -> list[str]:
    notices = []
    if own := list(dict.fromkeys(name for row in found.extras.values() for name in row)):
        notices.append(f"Your own columns are neither scored nor sealed: {listed(own)}.")
    spellings: dict[str, set[str]] = {}
    for name in (name for groups in sizes.values() for name in groups):
        spellings.setdefault(normal(name), set()).add(name)
    alike = (listed([repr(name) for name in sorted(names)]) for names in spellings.values() if len(names) > 1)
    return notices + [f"{names} are counted as different groups." for names in alike]


def import_fixtures(source: StrPath, *, format: str, out: StrPath, encoding: str | None = None) -> WrittenSet:
    """Turn another project's labelled data into a set."""
    from harness.fixtures.islamiceval import read_islamiceval

    if format not in IMPORT_FORMATS:
        raise BadInput(f"There is no format called {format!r}.", f"Use {listed(IMPORT_FORMATS)}.")
    write.check_target(out)
    fixtures = read_islamiceval(Path(source), encoding)
    rows = list(range(1, len(fixtures) + 1))
    return _write((out, FixtureSet(tasks.get("verdict"), fixtures, Path(source), rows, "question", {})))[0]


def export_fixtures(
    fixtures: StrPath | None = None,
    *,
    out: StrPath,
    blind: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> WrittenSet:
    """Write a set in the format that `out` names. A `blind` sheet has room for labels, and none."""
    write.check_target(out)
    found = read_fixtures(fixtures or shipped.public_set(), encoding=encoding, columns=columns)
    return _write((out, found), blind=blind)[0]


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
    """Compare reviewers' labels with a set's and each other's. `out` gets the set with its reviews.

    `reviewers` names each sheet's reviewer, in order. `encoding` is that of the sheets.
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
            review.read_sheet(path, found, reviewer, encoding, mapped)
            for path, reviewer in zip(paths, reviewers or [""] * len(paths), strict=True)
        ]
    opinions, notices = [], []
    for path, sheet in zip(paths, read, strict=True):
        opinions += sheet
        if untouched := sum(not opinion.entered for opinion in sheet):
            notices.append(
                f"{untouched:,} unsigned rows of {path} hold the label that they were exported with. They "
                "count as agreement, but make no fixture human-reviewed: use `fixtures export --blind`."
            )
    if by_model:
        named = (replace(o.review, reviewer=f"{o.review.reviewer} (model)") for o in opinions)
        opinions = [replace(o, review=one) for o, one in zip(opinions, named, strict=True)]
    agreements = review.agreements(found, opinions)
    marked, disputed = review.record(found, opinions, by_people=not by_model)
    if out:
        notices += _write((out, found))[0].notices
    reviewed = len({opinion.id for opinion in opinions})
    saved = str(out) if out else None
    return FixtureReview(len(found.fixtures), reviewed, agreements, disputed, marked, saved, notices)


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
    """Divide a set in proportion, leaving in the public half whatever `seal` would refuse."""
    if not 0 < holdout_share < 1:
        raise BadInput("The holdout's share must lie between 0 and 1.", "Give a fraction, such as 0.7.")
    if Path(public).resolve() == Path(holdout).resolve():
        raise BadInput("The public half and the holdout have the same path.", "Name two files.")
    write.check_target(public)
    write.check_target(holdout)
    found = read_fixtures(fixtures, encoding=encoding, columns=columns)
    chosen, barred, all_public = choose_holdout(found, holdout_share, seed, allow_twins=allow_twins)
    rest = sorted(set(range(len(found.fixtures))).difference(chosen))
    if not chosen or not rest:
        raise BadInput(
            f"The {'public half' if chosen else 'holdout'} would be empty: {fixtures} has "
            f"{len(found.fixtures):,} fixtures, of which {barred:,} can't be sealed.",
            "Change --holdout-share, or correct what `harness fixtures check` lists.",
        )
    shown, held = _write((public, found.subset(rest)), (holdout, found.subset(chosen)))
    why_not = "Every fixture is in the shipped public set." if all_public else found.task.too_thin(held.sizes)
    notices = [f"The holdout can't be sealed. {why_not}"] if why_not else []
    return FixtureSplit(shown, held, seed, barred, not why_not, notices + shown.notices + held.notices)


def _write(*targets: tuple[StrPath, FixtureSet], blind: bool = False) -> list[WrittenSet]:
    """No file is made until each can be encoded."""
    encoded, results = [], []
    for path, found in targets:
        rows = review.blind_rows(found) if blind else write.rows_of(found)
        encoded.append((path, write.encode(path, rows)))
        cut = Path(path).suffix.lower() in (".csv", ".tsv") and write.too_long_for_excel(rows)
        sizes = found.task.sizes(found.fixtures)
        results.append(WrittenSet(str(path), found.task.name, len(rows), sizes, [cut] if cut else []))
    for path, data in encoded:
        write.create(path, data)
    return results
