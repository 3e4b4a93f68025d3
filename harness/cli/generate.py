"""Commands for those who build question sets and check their judges."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import harness
from harness.cli.common import EncodingOption, JsonOption, emit

if TYPE_CHECKING:
    from harness.api.generate import Generated

app = typer.Typer()
generate = typer.Typer(no_args_is_help=True, help="Generate multiple-choice questions from a source text.")
app.add_typer(generate, name="generate")

Out = Annotated[Path, typer.Option("--out", metavar="FILE", help="A new fixtures file.")]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="Default: random, and printed.")]
Count = Annotated[
    int | None,
    typer.Option("--count", metavar="N", help="Of each type. Default: as many as IslamicMMLU has."),
]
Types = Annotated[list[str] | None, typer.Option("--type", metavar="NAME", help="Repeatable. Default: all.")]


@generate.command()
def quran(
    tanzil: Annotated[Path, typer.Argument(metavar="FILE", help="Tanzil's text with aya numbers.")],
    out: Out,
    seed: Seed = None,
    count: Count = None,
    types: Types = None,
    as_json: JsonOption = False,
) -> None:
    """Types: verse_count, surah_identification, verse_retrieval."""
    from harness.api.generate import generate_quran

    _report(generate_quran(tanzil, out, seed=seed, count=count, types=types or ()), as_json)


@generate.command()
def hadith(
    sources: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Hadith as JSON Lines.")],
    out: Out,
    books: Annotated[
        list[Path] | None, typer.Option("--books", metavar="FILE", help="Titles of the books. Repeatable.")
    ] = None,
    seed: Seed = None,
    count: Count = None,
    types: Types = None,
    as_json: JsonOption = False,
) -> None:
    """Types: source, cloze, chapter, grading."""
    from harness.api.generate import generate_hadith

    _report(
        generate_hadith(sources, out, books=books or (), seed=seed, count=count, types=types or ()), as_json
    )


_NEEDS = {
    "source": "four collections that have their text",
    "cloze": "numbers, times or everyday things in the matns",
    "chapter": "four chapters of a collection, from a `chapter` field or --books",
    "grading": "`grades` of two kinds on which the graders agree",
}


def _report(made: "Generated", as_json: bool) -> None:
    lines = [
        f"  {kind}: {n:,}" + (f" (needs {_NEEDS[kind]})" if not n and kind in _NEEDS else "")
        for kind, n in made.types.items()
    ]
    seed = f"Seed {made.seed}. Anyone with it can make this set, so keep it secret for a holdout."
    emit(
        as_json,
        made,
        "\n".join([f"Wrote {sum(made.types.values()):,} questions to {made.out}.", *lines, seed]),
    )


@app.command()
def kappa(
    judge: Annotated[Path, typer.Argument(metavar="JUDGE", help="A judged run, or a file of grades.")],
    people: Annotated[Path, typer.Argument(metavar="PEOPLE", help="Grades of some of the same answers.")],
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cohen's kappa of a judge's grades against people's."""
    from harness.api.grader_agreement import views
    from harness.report.terminal import render

    result = harness.kappa(judge, people, encoding=encoding)
    emit(as_json, result, lambda: render(views(result)))
