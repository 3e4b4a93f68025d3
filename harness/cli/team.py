"""A verifier team's commands on public sets."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli import options as o
from harness.cli.common import EncodingOption, FixturesOption, JsonOption, emit

app = typer.Typer()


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
    task: o.TaskOption = "verdict",
    shots: o.ShotsOption = 0,
    judge: o.JudgeOption = None,
    judge_command: Annotated[str | None, typer.Option("--judge-command", metavar="CMD")] = None,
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
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a verifier on a public set."""
    from harness.report.terminal import render

    with o.progress_line() as on_progress:
        done = harness.run(
            image,
            command=command,
            fixtures=fixtures,
            task=task,
            shots=shots,
            judge=judge,
            judge_command=judge_command,
            limits=harness.Limits().changed(
                **o.limit_changes(memory, cpus, processes, scratch, timeout, startup)
            ),
            placement=harness.Placement(jobs=jobs, isolate=isolate, runtime=runtime, gpus=gpus),
            encoding=encoding,
            on_progress=on_progress,
        )
    emit(as_json, done.score, lambda: render(done.sitting.task.views(done.score)))
