"""Commands for the people who write fixtures."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import options as o
from harness.cli.common import EncodingOption, FixturesOption, JsonOption, emit
from harness.errors import BadInput, CheckFailed
from harness.text import excerpt

if TYPE_CHECKING:
    from harness.api.fixture_tools import FixtureCheck, FixtureReview, WrittenSet

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Check, import, export, review and split sets of fixtures.")
app.add_typer(group, name="fixtures")

_ANY_FORMAT = "A new .jsonl, .json, .csv, .tsv or .xlsx file."
SetArgument = Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The same as --fixtures.")]
OutOption = Annotated[Path, typer.Option("--out", metavar="FILE", help=_ANY_FORMAT)]
TwinsOption = Annotated[bool, typer.Option("--allow-twins", help="The set will be sealed with its twins.")]


@group.command()
def check(
    file: SetArgument = None,
    fixtures: FixturesOption = None,
    allow_twins: TwinsOption = False,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """List every problem in a set, and the runs that it would allow."""
    from harness.api.fixture_tools import check_fixtures

    result = check_fixtures(
        _either(file, fixtures), allow_twins=allow_twins, encoding=encoding, columns=o.columns(column)
    )
    emit(as_json, result, lambda: _checked(result))
    if not result.ok:
        raise typer.Exit(CheckFailed.exit_status)


@group.command("import")
def import_(
    source: Annotated[Path, typer.Argument(metavar="DIR")],
    format: Annotated[str, typer.Option("--format", metavar="NAME", help="islamiceval-2025")],
    out: OutOption,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn another project's labelled data into a set."""
    from harness.api.fixture_tools import import_fixtures

    result = import_fixtures(source, format=format, out=out, encoding=encoding)
    emit(as_json, result, "\n".join([_written(result), *result.notices]))


@group.command()
def export(
    out: OutOption,
    file: SetArgument = None,
    fixtures: FixturesOption = None,
    blind: Annotated[bool, typer.Option("--blind", help="A reviewer's sheet: shuffled, unlabelled.")] = False,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a set for a spreadsheet, or in another format."""
    from harness.api.fixture_tools import export_fixtures

    result = export_fixtures(
        _either(file, fixtures), out=out, blind=blind, encoding=encoding, columns=o.columns(column)
    )
    ask = ["Have a reviewer fill in `reviewer_label`, then run `harness fixtures review`."] if blind else []
    emit(as_json, result, "\n".join([_written(result), *result.notices, *ask]))


@group.command()
def review(
    sheets: Annotated[list[Path], typer.Argument(metavar="SHEET...")],
    fixtures: FixturesOption = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A new file for the set with its reviews.")
    ] = None,
    reviewer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Once a sheet. Default: its `reviewer` column, or its name."),
    ] = None,
    by_model: Annotated[
        bool, typer.Option("--by-model", help="Models, not people, filled these in.")
    ] = False,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take reviewers' sheets back: kappa, disagreements, and who reviewed what."""
    from harness.api.fixture_tools import review_fixtures

    result = review_fixtures(
        sheets,
        fixtures=fixtures,
        out=out,
        reviewers=reviewer or (),
        by_model=by_model,
        encoding=encoding,
        columns=o.columns(column),
    )
    emit(as_json, result, lambda: _reviewed(result))


@group.command()
def split(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    public: Annotated[Path, typer.Option(metavar="FILE", help=_ANY_FORMAT)],
    holdout: Annotated[Path, typer.Option(metavar="FILE", help=_ANY_FORMAT)],
    holdout_share: Annotated[float, typer.Option(metavar="FRACTION", help="Of each group.")] = 0.5,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same split.")] = 0,
    allow_twins: TwinsOption = False,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Divide a set, in proportion, into a public half and a holdout."""
    from harness.api.fixture_tools import split_fixtures

    result = split_fixtures(
        file,
        public=public,
        holdout=holdout,
        holdout_share=holdout_share,
        seed=seed,
        allow_twins=allow_twins,
        encoding=encoding,
        columns=o.columns(column),
    )
    lines = [_written(result.public), _written(result.holdout)]
    if result.kept_public:
        lines.append(f"Kept public as duplicates, twins or overlap: {result.kept_public:,}.")
    emit(as_json, result, "\n".join(lines + result.notices))


def _either(argument: Path | None, option: Path | None) -> Path | None:
    if argument and option:
        raise BadInput("Two sets were named.", "Give FILE or --fixtures, not both.")
    return argument or option


def _counts(counts: Mapping[str, int]) -> str:
    from harness.fixtures.records import listed

    return listed([f"{n:,} {excerpt(name, 40)}" for name, n in counts.items()], 20) or "none"


def _by_grouping(sizes: Mapping[str, Mapping[str, int]]) -> Iterable[str]:
    return (f"  {by.replace('_', ' ')}: {_counts(groups)}" for by, groups in sizes.items() if groups)


def _written(result: "WrittenSet") -> str:
    return (
        f"Wrote {result.fixtures:,} fixtures to {result.path} ({_counts(next(iter(result.sizes.values())))})."
    )


def _checked(result: "FixtureCheck") -> str:
    from harness.disclosure.release import MIN_GROUP
    from harness.report.terminal import columns

    lines = [f"{result.path}: {result.fixtures:,} fixtures of the {result.task} task"]
    lines += _by_grouping({**result.sizes, "provenance": result.provenance})
    if result.thin_groups:
        lines += ["", f"Thin groups (under {MIN_GROUP}, so never released on their own)"]
        lines += _by_grouping(result.thin_groups)
    if all(problem.kind != "thin" for problem in result.problems):
        rows = [
            [a.level, str(a.bits), f"{a.organisation_runs:,}", f"{a.holdout_runs:,}"] for a in result.levels
        ]
        budgets = f"{result.organisation_bits:,} bits an organisation and {result.holdout_bits:,} in all"
        lines += ["", f"As a holdout, with the default budgets of {budgets}"]
        lines.append(columns([["level", "bits a run", "runs an organisation", "runs in all"], *rows]))
    lines += ["", *result.notices]
    if result.problems:
        lines.append(f"Problems that keep it from being sealed: {len(result.problems):,}")
        lines += [f"  {problem.message}" for problem in result.problems]
    else:
        twins = f" Twin pairs allowed: {result.twin_pairs:,}." if result.twin_pairs else ""
        lines.append(f"No problems.{' It can be sealed.' if result.sealable else ''}{twins}")
    return "\n".join(lines)


def _reviewed(result: "FixtureReview") -> str:
    from harness.report.terminal import columns

    agreements = [
        [
            a.first,
            a.second,
            f"{a.agreed:,} of {a.fixtures:,}",
            "undefined" if a.kappa is None else f"{a.kappa:.3f}",
        ]
        for a in result.agreements
    ]
    lines = [f"{result.reviewed:,} of {result.fixtures:,} fixtures were reviewed.", ""]
    lines += [columns([["reviewer", "with", "agreed", "Cohen's kappa"], *agreements]), ""]
    lines.append(f"Disagreements: {len(result.disagreements):,}")
    for case in result.disagreements:
        lines.append(f"  {excerpt(case.id)}: the set says {excerpt(case.expected)}")
        for said in case.reviews:
            note = f" ({excerpt(said.note)})" if said.note else ""
            lines.append(f"    {excerpt(said.reviewer)}: {excerpt(said.label)}{note}")
    marked = f"Newly human-reviewed: {result.newly_human_reviewed:,}."
    saved = (
        f"Recorded the reviews in {result.out}. {marked}" if result.out else "Add --out FILE to record them."
    )
    return "\n".join([*lines, "", *result.notices, saved])
