"""Commands that start a verifier, build its image and check it."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.model_options import ModelCacheOption, ModelOptions
from harness.cli.option_lists import LimitOptions
from harness.cli.options import CommandOption, GpusOption, JsonOption, OptionalImageArgument, RuntimeOption
from harness.cli.output import emit
from harness.cli.progress import progress_bar
from harness.errors import CheckFailed
from harness.text import counted

_MARKS = {"pass": "ok", "warn": "WARN", "fail": "FAIL", "skip": "skip"}


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", description="A new or empty folder.")],
    lang: Annotated[
        str, typer.Option("--lang", metavar="NAME", description="The starter's language: python, node or go.")
    ] = "python",
    task: Annotated[
        str,
        typer.Option(
            "--task", metavar="NAME", description="The task that it answers: verdict, choice or judged."
        ),
    ] = "verdict",
    http: Annotated[
        bool,
        typer.Option("--http", description="Write an adapter for an HTTP service that runs in the image."),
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


def build(
    folder: Annotated[Path, typer.Argument(metavar="DIR", description="A folder with a Dockerfile.")],
    tag: Annotated[str, typer.Option("--tag", "-t", metavar="TAG", description="The image's name.")],
    base: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="IMAGE", description="The base image, passed to the Dockerfile as ARG BASE."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Build an image with no network or registry."""
    built = harness.build(folder, tag, base=base)
    emit(
        as_json,
        {"image": tag, "bases": built.bases, "builder": built.builder},
        f"Built {tag} from {' and '.join(built.bases)}.",
    )


def check(
    *,
    image: OptionalImageArgument = None,
    command: CommandOption = None,
    like: Annotated[
        Path | None,
        typer.Option("--like", metavar="MANIFEST", description="Use this holdout's task and limits."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            "--task",
            metavar="NAME",
            description="The task to check: verdict (the default), choice, judged or judge.",
        ),
    ] = None,
    model: ModelOptions,
    model_cache: ModelCacheOption = None,
    runtime: RuntimeOption = None,
    gpus: GpusOption = None,
    limits: LimitOptions,
    as_json: JsonOption = False,
) -> None:
    """Find out whether a verifier would work on a holdout. Its own log goes to stderr."""
    from harness.report.console import Console

    with Console() as log, progress_bar() as on_progress:
        done = harness.check(
            image,
            command=command,
            task=task,
            like=like,
            **model.arguments(model_cache),
            limits=limits.changes(),
            runtime=runtime,
            gpus=gpus,
            listener=log,
            on_progress=on_progress,
        )
    emit(as_json, done, lambda: _report(done))
    if not done.passed:
        raise typer.Exit(CheckFailed.exit_status)


def _report(done: "harness.Conformance") -> str:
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
        if done.model_usage and done.model_usage.calls:
            calls, tokens = counted(done.model_usage.most_calls, "call"), done.model_usage.most_tokens
            lines.append(f"One question took at most {calls} to the model, and {tokens:,} tokens.")
    return "\n".join(lines)
