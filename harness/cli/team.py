"""A verifier team's commands on public sets."""

import shlex
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import harness
from harness.cli import options as o
from harness.cli.common import EncodingOption, FixturesOption, JsonOption, emit, tell

if TYPE_CHECKING:
    from harness.public.outputs import Scored
    from harness.public.record import Record

app = typer.Typer()

INTERRUPTED = 130

OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Save a record for report, compare and --rerun.")
]
JunitOption = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Write JUnit XML.")]
MaxFalsePassOption = Annotated[
    str | None, typer.Option("--max-false-pass", metavar="RATE", help="Exit 1 above this, as 0.1 or 10%.")
]
MaxFalseRejectOption = Annotated[
    str | None, typer.Option("--max-false-reject", metavar="RATE", help="Exit 1 above this, as 0.1 or 10%.")
]
ShowOption = Annotated[int, typer.Option("--show", min=0, metavar="N", help="How many fixtures to list.")]


@app.command()
def build(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder with a Dockerfile.")],
    tag: Annotated[str, typer.Option("--tag", "-t", metavar="TAG", help="The image's name.")],
    base: Annotated[
        str | None, typer.Option("--base", metavar="IMAGE", help="For the Dockerfile's ARG BASE.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Build an image with no network or registry."""
    harness.build(folder, tag, base=base)
    emit(as_json, {"image": tag}, f"Built {tag}.")


@app.command()
def run(
    image: Annotated[
        str | None, typer.Argument(metavar="IMAGE", help="A tag, a digest or an archive.")
    ] = None,
    command: Annotated[
        str | None, typer.Option("--command", metavar="CMD", help="Run this, not an image.")
    ] = None,
    fixtures: FixturesOption = None,
    task: o.TaskOption = None,
    category: Annotated[
        list[str] | None, typer.Option("--category", metavar="NAME,...", help="Only these categories.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID,...", help="Only these fixtures.")
    ] = None,
    out: OutOption = None,
    rerun: Annotated[
        Path | None,
        typer.Option(
            "--rerun", metavar="RECORD", help="Ask only what it got wrong or never asked, and merge."
        ),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option("--resume", metavar="RECORD", help="Ask only what it never asked, and merge."),
    ] = None,
    like: Annotated[
        Path | None, typer.Option("--like", metavar="MANIFEST", help="Rehearse under this holdout's policy.")
    ] = None,
    max_false_pass: MaxFalsePassOption = None,
    max_false_reject: MaxFalseRejectOption = None,
    junit: JunitOption = None,
    show: ShowOption = 10,
    shots: Annotated[
        int | None, typer.Option("--shots", metavar="N", help="Worked examples for each question.")
    ] = None,
    judge: o.JudgeOption = None,
    judge_command: Annotated[
        str | None, typer.Option("--judge-command", metavar="CMD", help="Run this as the judge.")
    ] = None,
    jobs: o.JobsOption = None,
    isolate: o.IsolateOption = False,
    runtime: o.RuntimeOption = None,
    gpus: o.GpusOption = None,
    memory: o.MemoryOption = None,
    cpus: o.CpusOption = None,
    processes: o.ProcessesOption = None,
    scratch: o.ScratchOption = None,
    timeout: o.TimeoutOption = None,
    startup: o.StartupOption = None,
    cluster: o.ClusterOption = None,
    workers: o.WorkersOption = None,
    tls: o.TlsOption = None,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a verifier on a public set."""
    from harness.report.console import Console

    placement = harness.Placement(
        jobs=jobs,
        isolate=isolate,
        runtime=runtime,
        gpus=gpus,
        cluster=cluster,
        workers=workers or (),
        tls=tls,
    )
    stopped: list[tuple[Record, Path]] = []

    def work() -> "Scored":
        with Console() as console, o.progress_line() as on_progress:
            return harness.run(
                image,
                command=command,
                fixtures=fixtures,
                task=task,
                shots=shots,
                judge=judge,
                judge_command=judge_command,
                categories=category or (),
                ids=ids or (),
                rerun=rerun,
                resume=resume,
                like=like,
                limits=o.limit_changes(memory, cpus, processes, scratch, timeout, startup),
                placement=placement,
                encoding=encoding,
                columns=o.columns(column),
                out=out,
                junit=junit,
                max_false_pass=max_false_pass,
                max_false_reject=max_false_reject,
                listener=console,
                on_progress=on_progress,
                on_stop=lambda record, path: stopped.append((record, path)),
            )

    _interrupt_on(
        signal.SIGTERM, signal.SIGHUP
    )  # A cancelled CI job or a closed terminal keeps its answers too.
    try:
        _present(work, show, as_json)
    except KeyboardInterrupt:
        from harness.report.public_run import summary

        for record, path in stopped:
            emit(as_json, record.summary | {"saved": path}, summary(record, show=show))
        raise typer.Exit(INTERRUPTED) from None
    finally:
        for record, path in stopped:
            tell(
                f"Stopped. {len(record.asked):,} of {len(record.entries):,} answers are saved in {path}. "
                f"To go on, repeat the command with --resume {shlex.quote(str(path))}"
            )


@app.command()
def score(
    predictions: Annotated[
        Path,
        typer.Argument(metavar="PREDICTIONS", help="A row for each fixture, such as id, verdict, flags."),
    ],
    fixtures: FixturesOption = None,
    task: o.TaskOption = None,
    out: OutOption = None,
    max_false_pass: MaxFalsePassOption = None,
    max_false_reject: MaxFalseRejectOption = None,
    junit: JunitOption = None,
    show: ShowOption = 10,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a file of answers, with no container."""

    def work() -> "Scored":
        return harness.score(
            predictions,
            fixtures=fixtures,
            task=task,
            encoding=encoding,
            columns=o.columns(column),
            out=out,
            junit=junit,
            max_false_pass=max_false_pass,
            max_false_reject=max_false_reject,
        )

    _present(work, show, as_json)


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="A run record, predictions or an attestation.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another, on the same fixtures.")],
    key: Annotated[
        Path | None, typer.Option("--key", metavar="KEY.pub", help="Verify the attestations with this key.")
    ] = None,
    fixtures: FixturesOption = None,
    task: o.TaskOption = None,
    show: ShowOption = 20,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test whether two results differ, and list what changed."""
    from harness.report.comparison_text import summary

    compared = harness.compare(
        a, b, key=key, fixtures=fixtures, task=task, encoding=encoding, columns=o.columns(column)
    )
    emit(as_json, compared, lambda: summary(compared, show))


def _present(work: Callable[[], "Scored"], show: int, as_json: bool) -> None:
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
        if signal.getsignal(number) != signal.SIG_IGN:  # Under nohup, the run goes on.
            signal.signal(number, interrupt)
