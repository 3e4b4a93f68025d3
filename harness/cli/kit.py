"""A verifier team's first commands: a starter, and the check that it would work on a holdout."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import harness
from harness.cli import options as o
from harness.cli.common import JsonOption, emit
from harness.errors import CheckFailed

if TYPE_CHECKING:
    from harness.api.check import Conformance

app = typer.Typer()

_MARKS = {"pass": "ok", "warn": "WARN", "fail": "FAIL", "skip": "skip"}


@app.command()
def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    lang: Annotated[str, typer.Option("--lang", metavar="NAME", help="python, node or go.")] = "python",
    task: Annotated[
        str, typer.Option("--task", metavar="NAME", help="verdict, choice or judged.")
    ] = "verdict",
    http: Annotated[
        bool, typer.Option("--http", help="An adapter for an HTTP service in the image.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a working verifier to start from."""
    made = harness.new(folder, lang=lang, task=task, http=http)
    options = "" if task == "verdict" else f" --task {task}"
    emit(
        as_json,
        made,
        f"Wrote {made.folder}. Put your own code in {made.source}, then:\n"
        f"  harness build {shlex.quote(str(made.folder))} -t {made.tag}\n"
        f"  harness check {made.tag}{options}",
    )


@app.command()
def check(
    image: Annotated[
        str | None, typer.Argument(metavar="IMAGE", help="A tag, a digest or an archive.")
    ] = None,
    command: Annotated[
        str | None, typer.Option("--command", metavar="CMD", help="Check this, with no sandbox.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option("--like", metavar="MANIFEST", help="Use this holdout's task and limits.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option("--task", metavar="NAME", help="verdict (the default), choice, judged or judge."),
    ] = None,
    runtime: o.RuntimeOption = None,
    gpus: o.GpusOption = None,
    memory: o.MemoryOption = None,
    cpus: o.CpusOption = None,
    processes: o.ProcessesOption = None,
    scratch: o.ScratchOption = None,
    timeout: o.TimeoutOption = None,
    startup: o.StartupOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find out whether a verifier would work on a holdout. Its own log goes to stderr."""
    from harness.report.console import Console

    limits = o.limit_changes(memory, cpus, processes, scratch, timeout, startup)
    with Console() as log, o.progress_line() as on_progress:
        done = harness.check(
            image,
            command=command,
            task=task,
            like=like,
            limits=limits,
            runtime=runtime,
            gpus=gpus,
            listener=log,
            on_progress=on_progress,
        )
    emit(as_json, done, lambda: _report(done))
    if not done.passed:
        raise typer.Exit(CheckFailed.exit_status)


def _report(done: "Conformance") -> str:
    lines = [
        f"Sandbox: {done.sandbox.describe()}" if done.sandbox else "No sandbox: check the image too.",
        "",
    ]
    for finding in done.checks:
        lines.append(f"  {_MARKS[finding.status]:<5} {finding.title}")
        if finding.fix:
            lines.append(textwrap.indent(f"Cause: {finding.cause}\nFix:   {finding.fix}", " " * 8))
    count = [str(finding.status) for finding in done.checks].count
    tally = ", ".join(
        f"{count(status)} {word}"
        for status, word in (
            ("fail", "failed"),
            ("warn", "warned"),
            ("pass", "passed"),
            ("skip", "not tried"),
        )
        if count(status)
    )
    lines += ["", f"{'Ready' if done.passed else 'Not ready'}: {tally}."]
    if done.passed:
        memory = f", peak memory {done.peak_memory >> 20} MiB" if done.peak_memory else ""
        lines.append(f"Start-up {done.startup_s:.2f} s, slowest reply {done.slowest_reply_s:.3f} s{memory}.")
    return "\n".join(lines)
