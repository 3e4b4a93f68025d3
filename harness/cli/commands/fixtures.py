"""The `fixtures` commands."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli import fixtures_text
from harness.cli.declare import command
from harness.cli.option_lists import ReadingOptions, WorkspaceOptions
from harness.cli.options import EncodingOption, FixturesOption, JsonOption
from harness.cli.output import emit
from harness.errors import BadInput, CheckFailed

group = typer.Typer(
    no_args_is_help=True, description="Check, import, export, review and split sets of fixtures."
)
group.callback()(command(lambda: None))  # This lets --workspace come before the subcommand.

_ANY_FORMAT = "a new .jsonl, .json, .csv, .tsv or .xlsx file"
SetArgument = Annotated[
    Path | None,
    typer.Argument(metavar="FILE", description="A file of fixtures, which --fixtures can name as well."),
]
OutOption = Annotated[
    Path, typer.Option("--out", metavar="FILE", description=f"Where to write the set: {_ANY_FORMAT}.")
]
TwinsOption = Annotated[
    bool,
    typer.Option(
        "--allow-twins", description="Allow near-identical texts with different labels, as `seal` can."
    ),
]


@group.command()
@command
def check(
    *,
    file: SetArgument = None,
    fixtures: FixturesOption = None,
    allow_twins: TwinsOption = False,
    difference: Annotated[
        str | None,
        typer.Option(metavar="RATE", description="Say how many fixtures this difference needs, such as 3%."),
    ] = None,
    error_rate: Annotated[
        str | None,
        typer.Option(
            metavar="RATE", description="The worse result's rate of mistakes. Default: 10% and 30%."
        ),
    ] = None,
    shared: Annotated[
        str | None,
        typer.Option(
            metavar="RATE",
            description="How many of the better result's mistakes the worse one makes too. Default: 70%.",
        ),
    ] = None,
    results: Annotated[
        int, typer.Option(metavar="N", description="How many results will be compared at once.")
    ] = 2,
    reading: ReadingOptions,
    as_json: JsonOption = False,
) -> None:
    """List a set's problems, the runs it allows and what it can detect."""
    result = harness.check_fixtures(
        _either(file, fixtures),
        allow_twins=allow_twins,
        encoding=reading.encoding,
        columns=reading.columns(),
        difference=difference,
        error_rate=error_rate,
        shared=shared,
        results=results,
    )
    emit(as_json, result, lambda: fixtures_text.checked(result))
    if not result.ok:
        raise typer.Exit(CheckFailed.exit_status)


@group.command("import")
@command
def import_(
    source: Annotated[
        Path, typer.Argument(metavar="DIR", description="The folder with the other project's data.")
    ],
    format: Annotated[
        str, typer.Option("--format", metavar="NAME", description="The data's format: islamiceval-2025.")
    ],
    out: OutOption,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn another project's labelled data into a set."""
    result = harness.import_fixtures(source, format=format, out=out, encoding=encoding)
    emit(as_json, result, "\n".join([fixtures_text.written(result), *result.notices]))


@group.command()
@command
def export(
    *,
    out: OutOption,
    file: SetArgument = None,
    fixtures: FixturesOption = None,
    holdout: Annotated[
        str | None,
        typer.Option(
            "--holdout", metavar="NAME", description="Write this sealed holdout, as its key holder."
        ),
    ] = None,
    blind: Annotated[
        bool,
        typer.Option("--blind", description="Write a sheet for a reviewer, shuffled and with no labels."),
    ] = False,
    reading: ReadingOptions,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Write a set or a holdout for a spreadsheet, or in another format."""
    source, columns = _either(file, fixtures), reading.columns()
    if holdout is None:
        result = harness.export_fixtures(
            source, out=out, blind=blind, encoding=reading.encoding, columns=columns
        )
    elif source or columns or reading.encoding:
        raise BadInput("--holdout reads no file of fixtures.", "Leave out FILE, --column and --encoding.")
    else:
        result = harness.export_holdout(holdout, out=out, blind=blind, workspace=workspace.open())
        result.notices.append(f"{out} holds the holdout in the clear: delete it when you are done.")
    ask = ["Have a reviewer fill in `reviewer_label`, then run `harness fixtures review`."] if blind else []
    emit(as_json, result, "\n".join([fixtures_text.written(result), *result.notices, *ask]))


@group.command()
@command
def review(
    *,
    sheets: Annotated[
        list[Path], typer.Argument(metavar="SHEET", description="The sheets that reviewers filled in.")
    ],
    fixtures: FixturesOption = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", description="A new file for the set with its reviews."),
    ] = None,
    reviewer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            description="Who filled in each sheet, in order. Default: its `reviewer` column, or its name.",
        ),
    ] = None,
    by_model: Annotated[
        bool,
        typer.Option("--by-model", description="Record that models, and not people, filled in the sheets."),
    ] = False,
    reading: ReadingOptions,
    as_json: JsonOption = False,
) -> None:
    """Compare reviewers' sheets with a set, and record them."""
    result = harness.review_fixtures(
        sheets,
        fixtures=fixtures,
        out=out,
        reviewers=reviewer or (),
        by_model=by_model,
        encoding=reading.encoding,
        columns=reading.columns(),
    )
    emit(as_json, result, lambda: fixtures_text.reviewed(result))


@group.command()
@command
def split(
    *,
    file: Annotated[Path, typer.Argument(metavar="FILE", description="The file of fixtures to divide.")],
    public: Annotated[
        Path, typer.Option(metavar="FILE", description=f"Where to write the public part: {_ANY_FORMAT}.")
    ],
    holdout: Annotated[
        Path, typer.Option(metavar="FILE", description=f"Where to write the holdout: {_ANY_FORMAT}.")
    ],
    holdout_share: Annotated[
        float,
        typer.Option(metavar="FRACTION", description="The share of each group that goes to the holdout."),
    ] = 0.5,
    seed: Annotated[int, typer.Option(metavar="N", description="The same seed gives the same split.")] = 0,
    allow_twins: TwinsOption = False,
    reading: ReadingOptions,
    as_json: JsonOption = False,
) -> None:
    """Divide a set into a public part and a holdout."""
    result = harness.split_fixtures(
        file,
        public=public,
        holdout=holdout,
        holdout_share=holdout_share,
        seed=seed,
        allow_twins=allow_twins,
        encoding=reading.encoding,
        columns=reading.columns(),
    )
    lines = [fixtures_text.written(result.public), fixtures_text.written(result.holdout)]
    if result.kept_public:
        lines.append(f"Kept public as duplicates, twins or overlap: {result.kept_public:,}.")
    emit(as_json, result, "\n".join(lines + result.notices))


def _either(argument: Path | None, option: Path | None) -> Path | None:
    if argument and option:
        raise BadInput("Two sets were named.", "Give FILE or --fixtures, not both.")
    return argument or option
