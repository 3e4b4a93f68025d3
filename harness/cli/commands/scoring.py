"""Commands that score answers on a public set."""

import shlex
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.model_options import ModelCacheOption, ModelOptions
from harness.cli.option_lists import LimitOptions, PlacementOptions, ReadingOptions
from harness.cli.options import (
    CommandOption,
    EncodingOption,
    FixturesOption,
    JsonOption,
    JudgeOption,
    OptionalImageArgument,
    ShotsOption,
    TaskOption,
)
from harness.cli.output import emit, tell
from harness.cli.progress import progress_bar
from harness.text import excerpt

INTERRUPTED = 130

ShowOption = Annotated[
    int, typer.Option("--show", ge=0, metavar="N", description="How many fixtures to list.")
]


@dataclass
class ResultOptions:
    """What `run` and `score` do with a result."""

    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", description="Save a record for report, compare and --rerun."),
    ] = None
    max_false_pass: Annotated[
        str | None,
        typer.Option(
            "--max-false-pass",
            metavar="RATE",
            description="Exit with status 1 if the false-pass rate is above this, such as 0.1 or 10%.",
        ),
    ] = None
    max_false_reject: Annotated[
        str | None,
        typer.Option(
            "--max-false-reject",
            metavar="RATE",
            description="Exit with status 1 if the false-reject rate is above this, such as 0.1 or 10%.",
        ),
    ] = None
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", description="Write the result as JUnit XML.")
    ] = None
    show: ShowOption = 10


def run(
    *,
    image: OptionalImageArgument = None,
    command: CommandOption = None,
    fixtures: FixturesOption = None,
    task: TaskOption = None,
    category: Annotated[
        list[str] | None,
        typer.Option(
            "--category", metavar="NAME,...", description="Ask only the fixtures in these categories."
        ),
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID,...", description="Ask only the fixtures with these ids."),
    ] = None,
    rerun: Annotated[
        Path | None,
        typer.Option(
            "--rerun",
            metavar="RECORD",
            description="Ask only what this saved run got wrong or never asked, and merge the two.",
        ),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(
            "--resume",
            metavar="RECORD",
            description="Ask only what this saved run never asked, and merge the two.",
        ),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option("--like", metavar="MANIFEST", description="Rehearse under this holdout's policy."),
    ] = None,
    result: ResultOptions,
    shots: ShotsOption = None,
    judge: JudgeOption = None,
    judge_command: Annotated[
        str | None,
        typer.Option(
            "--judge-command",
            metavar="CMD",
            description="Run this command as the judge, in place of an image.",
        ),
    ] = None,
    model: ModelOptions,
    model_cache: ModelCacheOption = None,
    where: PlacementOptions,
    limits: LimitOptions,
    reading: ReadingOptions,
    as_json: JsonOption = False,
) -> None:
    """Score a verifier on a public set."""
    from harness.report.console import Console

    stopped: list[tuple[harness.Record, Path]] = []

    def work() -> "harness.Scored":
        with Console() as console, progress_bar() as on_progress:
            return harness.run(
                image,
                command=command,
                fixtures=fixtures,
                task=task,
                shots=shots,
                judge=judge,
                judge_command=judge_command,
                **model.arguments(model_cache),
                categories=category or (),
                ids=ids or (),
                rerun=rerun,
                resume=resume,
                like=like,
                limits=limits.changes(),
                placement=where.placement(),
                encoding=reading.encoding,
                columns=reading.columns(),
                out=result.out,
                junit=result.junit,
                max_false_pass=result.max_false_pass,
                max_false_reject=result.max_false_reject,
                listener=console,
                on_progress=on_progress,
                on_stop=lambda record, path: stopped.append((record, path)),
            )

    # The answers are also saved when a CI job is cancelled or the terminal is closed.
    _interrupt_on(signal.SIGTERM, signal.SIGHUP)
    try:
        _present(work, result.show, as_json)
    except KeyboardInterrupt:
        from harness.report.public_run import summary

        if not stopped:
            raise
        for record, path in stopped:
            emit(as_json, record.summary | {"saved": path}, summary(record, show=result.show))
        raise typer.Exit(INTERRUPTED) from None
    finally:
        for record, path in stopped:
            tell(
                f"Stopped. {len(record.asked):,} of {len(record.entries):,} answers are saved in {path}. "
                f"To go on, repeat the command with --resume {shlex.quote(str(path))}"
            )


def score(
    *,
    predictions: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS",
            description="A file with a row for each fixture, with columns such as id, verdict and flags.",
        ),
    ],
    fixtures: FixturesOption = None,
    task: TaskOption = None,
    result: ResultOptions,
    reading: ReadingOptions,
    as_json: JsonOption = False,
) -> None:
    """Score a file of answers, with no container."""

    def work() -> "harness.Scored":
        return harness.score(
            predictions,
            fixtures=fixtures,
            task=task,
            encoding=reading.encoding,
            columns=reading.columns(),
            out=result.out,
            junit=result.junit,
            max_false_pass=result.max_false_pass,
            max_false_reject=result.max_false_reject,
        )

    _present(work, result.show, as_json)


def sample(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN", description="Saved runs of the judged task.")],
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", description="The new sheet to write, such as sheet.xlsx.")
    ],
    size: Annotated[int, typer.Option("--size", metavar="N", description="How many answers.")] = 140,
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type", metavar="NAME", description="Draw only from this type of question. Repeatable."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            "--seed", metavar="N", description="The same seed gives the same sheet. Default: random."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Draw a stratified sample of graded answers, for people to grade blind."""
    made = harness.sample_answers(runs, out, size=size, types=types or (), seed=seed)
    types_drawn = ", ".join(f"{excerpt(name, 40)} × {number:,}" for name, number in made.types.items())
    emit(
        as_json,
        made,
        f"Wrote {made.answers:,} of {made.of:,} graded answers to {out}, with seed {made.seed}: {types_drawn}.\n"
        "Have `score` filled in: 2 correct, 1 partial, 0 incorrect or -1 abstained. "
        "A 1 also needs `hallucination`, yes or no.\n"
        f"Then: {shlex.join(['harness', 'kappa', *map(str, runs), str(out)])}",
    )


def kappa(
    judge: Annotated[
        list[Path],
        typer.Argument(
            metavar="JUDGE", description="The judged runs that were sampled, or a file of grades."
        ),
    ],
    people: Annotated[
        Path, typer.Argument(metavar="PEOPLE", description="People's grades of some of the same answers.")
    ],
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a judge's agreement with people, as Cohen's kappa."""
    from harness.report.terminal import render
    from harness.tasks.judged.agreement import views

    result = harness.kappa(judge, people, encoding=encoding)
    emit(as_json, result, lambda: render(views(result)))


def _present(work: Callable[[], "harness.Scored"], show: int, as_json: bool) -> None:
    """Print a result in full, whether or not it passed its gates."""
    from harness.public.outputs import GateFailed
    from harness.report.public_run import summary

    failure = None
    try:
        done = work()
    except GateFailed as error:
        done, failure = error.scored, error
    emit(as_json, done.summary, lambda: summary(done.record, done.gates, show))
    if failure:
        tell(f"Gate failed: {failure}")
        raise typer.Exit(failure.exit_status)


def _interrupt_on(*signals: signal.Signals) -> None:
    def interrupt(*_: object) -> None:
        # A terminal and its shell each send a hang-up, and the second must not cut the saving short.
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores the signal so that the run goes on.
            signal.signal(number, interrupt)
