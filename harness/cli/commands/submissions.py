"""The command that signs a submission, and what `evaluate` prints for a folder of them."""

from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.model_options import ModelSourceOptions
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import GpusOption, ImageArgument, JsonOption
from harness.cli.output import emit
from harness.cli.progress import progress_bar
from harness.errors import NotReady

IfBetterOption = Annotated[
    bool,
    typer.Option(
        "--if-better",
        description="Release the counts only if they are clearly better than your best. "
        "If not, the try costs a few bits and your standing result stays.",
    ),
]


def submit(
    *,
    image: ImageArgument,
    agreement: Annotated[
        Path,
        typer.Option("--agreement", metavar="DIR", description="The folder that the custodian sent you."),
    ],
    product: Annotated[
        str, typer.Option("--product", metavar="NAME", description="The name to publish the result under.")
    ],
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", description="A new folder, to send to the custodian.")
    ],
    level: Annotated[
        str,
        typer.Option(
            "--level",
            metavar="LEVEL",
            description="How much the result discloses: standard, detailed or exact.",
        ),
    ] = "standard",
    if_better: IfBetterOption = False,
    gpus: GpusOption = None,
    model: ModelSourceOptions,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Check an image, and sign a request for one run on a holdout."""
    from harness.report.console import Console

    with Console() as log, progress_bar() as on_progress:
        done = harness.submit(
            image,
            agreement=agreement,
            product=product,
            out=out,
            level=level,
            if_better=if_better,
            gpus=gpus,
            **model.arguments(),
            workspace=workspace.open(),
            listener=log,
            on_progress=on_progress,
        )
    emit(as_json, done, lambda: _submitted(done))


def _submitted(done: "harness.Submitted") -> str:
    asked, here, there = done.submission, done.check.sandbox, done.holdout_sandbox
    lines = ["The image passed `check`."]
    lines += [f"Warning: {each.cause} {each.fix}" for each in done.check.checks if each.status == "warn"]
    if here and (here.limits, here.runtime) != (there.limits, there.runtime):
        lines += [
            "This machine can't supply the holdout's sandbox, so the check used the nearest that it has.",
            f"  Here:     {here.describe()}",
            f"  Holdout:  {there.describe()}",
        ]
    lines += [
        "",
        f"Signed for {asked.organisation}: one {asked.level} run on {asked.holdout}.",
        f"  Product    {done.product}",
        f"  Image      {done.image}",
        *(
            ["  Counts     released only if they are clearly better than your best"]
            if asked.if_better
            else []
        ),
        *([f"  Terms      accepted, with the SHA-256 {asked.terms}"] if asked.terms else []),
        f"  Custodian  {done.custodian_key}",
        "",
        f"Send the whole folder {done.folder} to the custodian.",
    ]
    return "\n".join(lines)


def report_replies(replies: "list[harness.SubmissionReply]", as_json: bool) -> None:
    """Print what became of an inbox, and exit with the status that most needs the operator."""
    emit(as_json, {"submissions": list(map(_as_json, replies))}, lambda: _as_text(replies))
    statuses = {reply.exit_status for reply in replies}
    if status := NotReady.exit_status if NotReady.exit_status in statuses else max(statuses, default=0):
        raise typer.Exit(status)


def _as_json(reply: "harness.SubmissionReply") -> dict[str, object]:
    from harness.evaluation.replies import ATTESTATION

    result = reply.attestation
    return {field.name: getattr(reply, field.name) for field in fields(reply)} | {
        "attestation": reply.folder / ATTESTATION if result and reply.folder else None,
        "statement": result and result.statement,
        "fate": result and result.fate,
    }


def _as_text(replies: "list[harness.SubmissionReply]") -> str:
    lines = []
    for reply in replies:
        earlier = " earlier" if reply.status in ("scored", "not_better", "failed") and not reply.new else ""
        lines.append(f"{reply.submission}: {reply.status.replace('_', ' ')}{earlier}")
        if reply.organisation:
            lines.append(f"  {reply.product}, from {reply.organisation}, on {reply.holdout}")
        if reply.error:
            # A stranger's file name may hold a line break, and so pose as another submission's line.
            lines.append("  " + " ".join(f"{reply.error} {reply.next_step or ''}".split()))
        elif reply.attestation and (fate := reply.attestation.fate) and fate.unranked:
            lines.append(f"  Not ranked. {fate.unranked}")
        if reply.folder:
            lines.append(f"  Reply: {reply.folder}")
    counts = Counter(reply.status for reply in replies if reply.status != "skipped")
    tally = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
    return "\n".join([*lines, "", f"In all: {tally}." if tally else "There are no submissions."]).lstrip("\n")
