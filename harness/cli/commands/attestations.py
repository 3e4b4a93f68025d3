"""Commands that make an attestation."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import harness
from harness.cli.commands.submissions import IfBetterOption, report_replies
from harness.cli.confirm import confirm, on_a_terminal
from harness.cli.model_options import ModelOptions
from harness.cli.option_lists import (
    LimitOptions,
    PlacementOptions,
    ReadingOptions,
    WaiverOptions,
    WorkspaceOptions,
)
from harness.cli.options import (
    SHOTS_HELP,
    FixturesOption,
    ImageArgument,
    JsonOption,
    JudgeOption,
    TaskOption,
)
from harness.cli.output import emit, notify
from harness.cli.progress import WAITING_FOR_MOMENT, progress_bar
from harness.errors import BadInput

OutOption = Annotated[
    Path, typer.Option("--out", metavar="FILE", description="Where to write the attestation.")
]


OrgOption = Annotated[
    str, typer.Option("--org", metavar="ORG", description="The organisation whose image it is.")
]


def evaluate(
    *,
    image: Annotated[
        str,
        typer.Argument(
            metavar="FOLDER|IMAGE",
            description="A signed submission, or an inbox of them. Or an image: a tag, a digest or an archive.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="PATH",
            description="The folder for the replies or, for an image, the attestation's file.",
        ),
    ],
    holdout: Annotated[
        str | None, typer.Option("--holdout", metavar="NAME", description="The holdout to run an image on.")
    ] = None,
    org: Annotated[
        str | None, typer.Option("--org", metavar="ORG", description="The organisation whose image it is.")
    ] = None,
    product: Annotated[
        str | None,
        typer.Option(
            "--product",
            metavar="NAME",
            description="The name to publish an image's result under, which must be one of the agreement's "
            "products if that names any. Default: its tag, or one from its digest.",
        ),
    ] = None,
    if_better: IfBetterOption = False,
    level: Annotated[
        str | None,
        typer.Option(
            "--level",
            metavar="LEVEL",
            description="How much the result discloses: standard (the default), detailed or exact.",
        ),
    ] = None,
    confirming: Annotated[
        Path | None,
        typer.Option(
            "--confirm",
            metavar="RESULT",
            description="As a second operator, run this result's image again and sign only whether it stands.",
        ),
    ] = None,
    where: PlacementOptions,
    judge: JudgeOption = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="IMAGE", description="Where to find the model that the holdout pins."
        ),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume/--no-resume", description="Continue an interrupted run of this image at no charge."
        ),
    ] = True,
    again: Annotated[
        bool,
        typer.Option(
            "--again", description="Pay for another run of an image that has a result on this edition."
        ),
    ] = False,
    allow_unranked: Annotated[
        bool,
        typer.Option(
            "--allow-unranked",
            description="Spend a run although a pilot has a copy of the holdout, so the result gets no rank.",
        ),
    ] = False,
    waivers: WaiverOptions,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Run teams' submissions, or one image, on a holdout, and sign the results."""
    if confirming:
        terms = {"--holdout": holdout, "--org": org, "--product": product, "--level": level}
        flags = {"--again": again, "--allow-unranked": allow_unranked, "--no-resume": not resume}
        flags["--if-better"] = if_better
        if extra := next((option for option, value in (terms | flags).items() if value), None):
            raise BadInput("A confirmation runs on the terms of its result.", f"Leave {extra} out.")
        with progress_bar(when_done=WAITING_FOR_MOMENT) as on_progress:
            confirmed = harness.confirm_result(
                image,
                result=confirming,
                out=out,
                placement=where.placement(waivers),
                judge=judge,
                model=model,
                workspace=workspace.open(),
                on_progress=on_progress,
                on_notice=notify,
            )
        return _report_confirmation(confirmed, out, as_json)
    # An image's tag is often the name of the folder that it was built from.
    is_folder = os.path.isdir(image) and (not (holdout and org) or Path(image, "submission.json").exists())
    if is_folder:
        given = {"--holdout": holdout, "--org": org, "--product": product, "--level": level}
        flags = {"--no-resume": not resume, "--if-better": if_better}
        for option, value in (given | {flag: "" for flag, is_set in flags.items() if is_set}).items():
            if value is not None:
                raise BadInput(
                    f"{image} is a folder, and each submission in it says how it is to run.",
                    f"Leave {option} out. For an image of that name, give both --holdout and --org.",
                )
    elif holdout is None or org is None:
        raise BadInput(
            f"{image} is not a folder of submissions, and an image needs --holdout and --org.",
            "Check the path, unpack it if it is a zip file, or give both options.",
        )
    with progress_bar(when_done=WAITING_FOR_MOMENT) as on_progress:

        def on_notice(text: str) -> None:
            if on_progress:
                on_progress(0, 0)  # The bar of an earlier run would overwrite a question.
            notify(text)

        shared: dict[str, Any] = {
            "out": out,
            "placement": where.placement(waivers),
            "judge": judge,
            "model": model,
            "again": again,
            "allow_unranked": allow_unranked,
            "confirm": partial(confirm, yes=False) if on_a_terminal() else None,
            "workspace": workspace.open(),
            "on_progress": on_progress,
            "on_notice": on_notice,
        }
        if is_folder:
            replies = harness.evaluate_folder(image, **shared)
        else:
            assert holdout is not None and org is not None
            level = "standard" if level is None else level
            attestation = harness.evaluate(
                image,
                holdout=holdout,
                org=org,
                level=level,
                product=product,
                if_better=if_better,
                resume=resume,
                **shared,
            )
    if is_folder:
        report_replies(replies, as_json)
    else:
        _report(attestation, out, as_json)


def attest(
    *,
    image: ImageArgument,
    org: OrgOption,
    out: OutOption,
    fixtures: FixturesOption = None,
    task: TaskOption = None,
    shots: Annotated[int, typer.Option("--shots", metavar="N", description=SHOTS_HELP)] = 0,
    judge: JudgeOption = None,
    model: ModelOptions,
    where: PlacementOptions,
    limits: LimitOptions,
    reading: ReadingOptions,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Run an image on a public set, and sign the exact result."""
    with progress_bar() as on_progress:
        attestation = harness.attest(
            image,
            org=org,
            out=out,
            fixtures=fixtures,
            task=task,
            shots=shots,
            judge=judge,
            **model.arguments(),
            limits=harness.Limits().changed(**limits.changes()),
            placement=where.placement(),
            encoding=reading.encoding,
            columns=reading.columns(),
            workspace=workspace.open(),
            on_progress=on_progress,
        )
    _report(attestation, out, as_json)


def _report(attestation: "harness.Verified", out: Path, as_json: bool) -> None:
    def text() -> str:
        from harness.report.attestation import summary

        wrote = f"Wrote {out}, with its ledger proof beside it."
        return f"{summary(attestation)}\n\n{_tries_left(attestation)}{wrote}"

    emit(as_json, {"attestation": out, "statement": attestation.statement, "fate": attestation.fate}, text)


def _tries_left(attestation: "harness.Verified") -> str:
    from harness.report.custody import tries_text
    from harness.trust.statements import Result

    result = attestation.result
    if not isinstance(result, Result) or result.status != "not_better":
        return ""
    left = tries_text(result.runs_allowed - result.run)
    return f"The standing result stays in place. The budget of {result.organisation} has {left} left.\n"


def _report_confirmation(confirmed: "harness.Verified", out: Path, as_json: bool) -> None:
    from harness.report.second_runs import sentences

    said = [
        *sentences(confirmed.second_runs),
        f"\nWrote {out}. The custodian takes it in with `harness ledger import`.",
    ]
    result = {"attestation": out, "result": confirmed.id, "confirmation": confirmed.confirmation}
    emit(as_json, result, "\n".join(said))
