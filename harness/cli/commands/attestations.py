"""Commands that make an attestation, and the one that checks it."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.failures import fail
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
    HoldoutOption,
    ImageArgument,
    JsonOption,
    JudgeOption,
    KeyOption,
    TaskOption,
)
from harness.cli.output import emit, notify
from harness.cli.progress import WAITING_FOR_MOMENT, progress_bar
from harness.errors import CheckFailed

OutOption = Annotated[
    Path, typer.Option("--out", metavar="FILE", description="Where to write the attestation.")
]


OrgOption = Annotated[
    str, typer.Option("--org", metavar="ORG", description="The organisation whose image it is.")
]


def evaluate(
    *,
    image: ImageArgument,
    holdout: HoldoutOption,
    org: OrgOption,
    out: OutOption,
    level: Annotated[
        str,
        typer.Option(
            "--level",
            metavar="LEVEL",
            description="How much the result discloses: standard, detailed or exact.",
        ),
    ] = "standard",
    where: PlacementOptions,
    judge: JudgeOption = None,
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
    waivers: WaiverOptions,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Run an image on a holdout, and sign the result."""
    with progress_bar(when_done=WAITING_FOR_MOMENT) as on_progress:
        attestation = harness.evaluate(
            image,
            holdout=holdout,
            org=org,
            out=out,
            level=level,
            placement=where.placement(waivers),
            judge=judge,
            resume=resume,
            again=again,
            workspace=workspace.open(),
            on_progress=on_progress,
            on_notice=notify,
        )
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
            limits=harness.Limits().changed(**limits.changes()),
            placement=where.placement(),
            encoding=reading.encoding,
            columns=reading.columns(),
            workspace=workspace.open(),
            on_progress=on_progress,
        )
    _report(attestation, out, as_json)


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", description="The attestation to check.")],
    key: KeyOption,
    image: Annotated[
        str | None,
        typer.Option(
            "--image",
            metavar="IMAGE",
            description="Check that the attestation is about this image, a tag or an archive.",
        ),
    ] = None,
    ledger: Annotated[
        Path | None,
        typer.Option(
            "--ledger",
            metavar="DIR",
            description="Audit this published folder, and say whether the result is ranked there.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check an attestation, and say what it proves."""
    from harness.report.attestation import findings, summary, verdict
    from harness.trust.signing import fingerprint

    try:
        done = harness.verify(file, key=key, image=image, ledger=ledger)
    except CheckFailed as error:
        fail(error, as_json, verified=False)
    attestation = done.attestation
    result = {
        "verified": True,
        "statement": attestation.statement,
        "checkpoint": done.checkpoint,
        "image": done.image,
        "signer": {
            "key": fingerprint(attestation.signer),
            "role": attestation.role,
            "on_trust": attestation.on_trust,
        },
        "fate": attestation.fate,
    }
    emit(
        as_json,
        result,
        lambda: (
            f"{verdict(attestation)}\n\n{summary(attestation)}\n\n{findings(attestation, done.checkpoint, done.image)}"
        ),
    )


def _report(attestation: "harness.Verified", out: Path, as_json: bool) -> None:
    from harness.report.attestation import summary

    result = {"attestation": out, "statement": attestation.statement, "fate": attestation.fate}
    emit(as_json, result, lambda: f"{summary(attestation)}\n\nWrote {out}, with its ledger proof beside it.")
