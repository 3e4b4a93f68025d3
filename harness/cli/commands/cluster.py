"""The command that makes a machine one of a cluster's workers."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.output import notify


def worker(
    *,
    socket: Annotated[
        Path | None,
        typer.Option(
            "--socket",
            metavar="FILE",
            description="The socket on which to listen. "
            "Default: HARNESS_WORKER_SOCKET, or /run/holdout-harness/worker.sock.",
        ),
    ] = None,
    lease: Annotated[
        float,
        typer.Option(
            "--lease", metavar="S", description="End a run whose coordinator is silent for this many seconds."
        ),
    ] = 60.0,
    trust_dask: Annotated[
        bool,
        typer.Option(
            "--trust-dask", description="Accept a holdout even though Dask runs as root or as this user."
        ),
    ] = False,
    workspace: WorkspaceOptions,
) -> None:
    """Run a Dask cluster's containers on this machine."""
    harness.worker(
        socket=socket,
        lease=lease,
        trust_dask=trust_dask,
        workspace=workspace.open(),
        on_notice=notify,
    )
