"""The `generate` commands, which make multiple-choice questions."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.declare import command
from harness.cli.options import EncodingOption, JsonOption
from harness.cli.output import emit

group = typer.Typer(no_args_is_help=True, description="Make multiple-choice questions from a source text.")
group.callback()(command(lambda: None))  # This lets --workspace come before the subcommand.

Out = Annotated[Path, typer.Option("--out", metavar="FILE", description="The new file of fixtures to write.")]
Seed = Annotated[
    int | None,
    typer.Option(
        "--seed",
        metavar="N",
        description="The same seed gives the same questions. Default: a random one, which is printed.",
    ),
]
Count = Annotated[
    int | None,
    typer.Option(
        "--count",
        metavar="N",
        description="How many questions of each type. Default: as many as IslamicMMLU has.",
    ),
]
Types = Annotated[
    list[str] | None,
    typer.Option(
        "--type",
        metavar="NAME",
        description="Make only this type of question. Repeatable. Default: every type.",
    ),
]


@group.command()
@command
def quran(
    tanzil: Annotated[Path, typer.Argument(metavar="FILE", description="Tanzil's text with aya numbers.")],
    out: Out,
    seed: Seed = None,
    count: Count = None,
    types: Types = None,
    as_json: JsonOption = False,
) -> None:
    """Make questions on the Quran.

    The types are verse_count, surah_identification and verse_retrieval.
    """
    _report(harness.generate_quran(tanzil, out, seed=seed, count=count, types=types or ()), as_json)


@group.command()
@command
def hadith(
    sources: Annotated[
        list[Path], typer.Argument(metavar="FILE", description="Files of hadith, as JSON Lines.")
    ],
    out: Out,
    books: Annotated[
        list[Path] | None,
        typer.Option(
            "--books",
            metavar="FILE",
            description="A file with the titles of a collection's books. Repeatable.",
        ),
    ] = None,
    seed: Seed = None,
    count: Count = None,
    types: Types = None,
    as_json: JsonOption = False,
) -> None:
    """Make questions on hadith.

    The types are source, cloze, chapter and grading.
    """
    _report(
        harness.generate_hadith(sources, out, books=books or (), seed=seed, count=count, types=types or ()),
        as_json,
    )


@group.command()
@command
def fiqh(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", description="A table with `topic` and a column for each school's ruling."
        ),
    ],
    out: Out,
    seed: Seed = None,
    count: Count = None,
    types: Types = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make questions on the rulings of the schools of law.

    The types are ruling, comparison and bias.
    """
    made = harness.generate_fiqh(table, out, seed=seed, count=count, types=types or (), encoding=encoding)
    _report(made, as_json)


_NEEDS = {
    "comparison": "issues on which different schools stand alone, or with one other",
    "bias": "issues on which every school differs",
    "source": "four collections that have their text",
    "cloze": "numbers, times or everyday things in the matns",
    "chapter": "four chapters of a collection, from a `chapter` field or --books",
    "grading": "`grades` of two kinds on which the graders agree",
}


def _report(made: "harness.Generated", as_json: bool) -> None:
    lines = [
        f"  {kind}: {n:,}" + (f" (needs {_NEEDS[kind]})" if not n and kind in _NEEDS else "")
        for kind, n in made.types.items()
    ]
    seed = f"Seed {made.seed}. Anyone with it can make this set, so keep it secret for a holdout."
    emit(
        as_json,
        made,
        "\n".join(
            [f"Wrote {sum(made.types.values()):,} questions to {made.out}.", *lines, *made.notices, seed]
        ),
    )
