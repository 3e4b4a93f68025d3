"""The commands of whoever operates a workspace: a custodian, a co-custodian or a pilot."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import harness
from harness.cli import options as o
from harness.cli.common import (
    EncodingOption,
    FixturesOption,
    ImageArgument,
    JsonOption,
    KeyOption,
    PassphraseFileOption,
    WorkspaceOption,
    emit,
    tell,
)

if TYPE_CHECKING:
    from harness.trust.attestation import Verified

app = typer.Typer()

OutOption = Annotated[Path, typer.Option("--out", metavar="FILE", help="Where to write the attestation.")]


@app.command()
def accept(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that the custodian sent.")],
    key: KeyOption,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take in a self-run agreement, as a pilot."""
    from harness.report.custody import agreed_text

    agreed = harness.accept(folder, key=key, workspace=o.open_workspace(workspace, passphrase_file))
    emit(as_json, agreed, lambda: agreed_text(agreed))


@app.command()
def evaluate(
    image: ImageArgument,
    holdout: o.HoldoutOption,
    org: o.OrgOption,
    out: OutOption,
    level: Annotated[
        str, typer.Option("--level", metavar="LEVEL", help="standard, detailed or exact.")
    ] = "standard",
    jobs: o.JobsOption = None,
    isolate: o.IsolateOption = False,
    runtime: o.RuntimeOption = None,
    gpus: o.GpusOption = None,
    cluster: o.ClusterOption = None,
    workers: o.WorkersOption = None,
    tls: o.TlsOption = None,
    judge: o.JudgeOption = None,
    resume: Annotated[
        bool,
        typer.Option("--resume/--no-resume", help="Continue an interrupted run of this image at no charge."),
    ] = True,
    again: Annotated[
        bool,
        typer.Option("--again", help="Pay for another run of an image that has a result on this edition."),
    ] = False,
    allow_open_process_list: o.OpenProcessListOption = False,
    allow_remote_engine: Annotated[
        bool,
        typer.Option("--allow-remote-engine", help="Trust an engine on another machine with the holdout."),
    ] = False,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run an image on a holdout, and sign the result."""
    placement = harness.Placement(
        jobs=jobs,
        isolate=isolate,
        runtime=runtime,
        gpus=gpus,
        allow_remote_engine=allow_remote_engine,
        allow_open_process_list=allow_open_process_list,
        cluster=cluster,
        workers=workers or (),
        tls=tls,
    )
    with o.progress_line() as on_progress:
        attestation = harness.evaluate(
            image,
            holdout=holdout,
            org=org,
            out=out,
            level=level,
            placement=placement,
            judge=judge,
            resume=resume,
            again=again,
            workspace=o.open_workspace(workspace, passphrase_file),
            on_progress=on_progress,
            on_notice=tell,
        )
    _report(attestation, out, as_json)


@app.command()
def attest(
    image: ImageArgument,
    org: o.OrgOption,
    out: OutOption,
    fixtures: FixturesOption = None,
    task: o.TaskOption = None,
    shots: o.ShotsOption = 0,
    judge: o.JudgeOption = None,
    jobs: o.JobsOption = None,
    isolate: o.IsolateOption = False,
    runtime: o.RuntimeOption = None,
    gpus: o.GpusOption = None,
    cluster: o.ClusterOption = None,
    workers: o.WorkersOption = None,
    tls: o.TlsOption = None,
    memory: o.MemoryOption = None,
    cpus: o.CpusOption = None,
    processes: o.ProcessesOption = None,
    scratch: o.ScratchOption = None,
    timeout: o.TimeoutOption = None,
    startup: o.StartupOption = None,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run an image on a public set, and sign its exact figures for the leaderboard."""
    with o.progress_line() as on_progress:
        attestation = harness.attest(
            image,
            org=org,
            out=out,
            fixtures=fixtures,
            task=task,
            shots=shots,
            judge=judge,
            limits=harness.Limits().changed(
                **o.limit_changes(memory, cpus, processes, scratch, timeout, startup)
            ),
            placement=harness.Placement(
                jobs=jobs,
                isolate=isolate,
                runtime=runtime,
                gpus=gpus,
                cluster=cluster,
                workers=workers or (),
                tls=tls,
            ),
            encoding=encoding,
            columns=o.columns(column),
            workspace=o.open_workspace(workspace, passphrase_file),
            on_progress=on_progress,
        )
    _report(attestation, out, as_json)


@app.command()
def worker(
    socket: Annotated[
        Path | None,
        typer.Option(
            "--socket",
            metavar="FILE",
            help="Default: HARNESS_WORKER_SOCKET, or /run/holdout-harness/worker.sock.",
        ),
    ] = None,
    lease: Annotated[
        float, typer.Option("--lease", metavar="S", help="End a run whose coordinator is silent this long.")
    ] = 60.0,
    trust_dask: Annotated[
        bool, typer.Option("--trust-dask", help="Take a holdout though Dask runs as root or as this user.")
    ] = False,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
) -> None:
    """Lend this machine's engine to a Dask cluster."""
    harness.worker(
        socket=socket,
        lease=lease,
        trust_dask=trust_dask,
        workspace=o.open_workspace(workspace, passphrase_file),
        on_notice=tell,
    )


def _report(attestation: "Verified", out: Path, as_json: bool) -> None:
    from harness.report.attestation import summary

    result = {"attestation": out, "statement": attestation.statement, "fate": attestation.fate}
    emit(as_json, result, lambda: f"{summary(attestation)}\n\nWrote {out}, with its ledger proof beside it.")
