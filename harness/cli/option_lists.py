"""Options that go together. A command takes each list as one parameter, as `declare` explains."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.options import EncodingOption, GpusOption, RuntimeOption, WorkspaceOption
from harness.errors import BadInput


def _mebibytes(text: str) -> int:
    size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(?:([mg])(?:i?b)?)?", text.strip().lower(), re.ASCII)
    if not size:
        raise typer.BadParameter("give MiB, or a size such as 512m or 8g")
    return round(float(size[1]) * (1024 if size[2] == "g" else 1))


@dataclass
class LimitOptions:
    """What one container may use."""

    memory: Annotated[
        int | None,
        typer.Option(
            "--memory", parser=_mebibytes, metavar="SIZE", description="A container's memory. Default: 4g."
        ),
    ] = None
    cpus: Annotated[
        float | None,
        typer.Option(
            "--cpus", metavar="N", description="How many processors a container may use. Default: 2."
        ),
    ] = None
    processes: Annotated[
        int | None,
        typer.Option(
            "--processes",
            metavar="N",
            description="How many processes and threads a container may have. Default: 512.",
        ),
    ] = None
    scratch: Annotated[
        int | None,
        typer.Option(
            "--scratch",
            parser=_mebibytes,
            metavar="SIZE",
            description="The size of /tmp, and of /dev/shm. Default: 1g.",
        ),
    ] = None
    timeout: Annotated[
        float | None,
        typer.Option("--timeout", metavar="S", description="Seconds to wait for a reply. Default: 30."),
    ] = None
    startup: Annotated[
        float | None,
        typer.Option("--startup", metavar="S", description="Seconds to wait for start-up. Default: 120."),
    ] = None

    def changes(self) -> dict[str, float | None]:
        """The arguments of `Limits.changed`."""
        return {
            "memory_mb": self.memory,
            "cpus": self.cpus,
            "processes": self.processes,
            "tmp_mb": self.scratch,
            "shm_mb": self.scratch,
            "timeout_s": self.timeout,
            "startup_s": self.startup,
        }


@dataclass
class WaiverOptions:
    """Safeguards of a holdout that its operator may do without."""

    allow_open_process_list: Annotated[
        bool,
        typer.Option(
            "--allow-open-process-list",
            description="Go on even though this machine's other users could read fixtures in `ps`.",
        ),
    ] = False
    allow_remote_engine: Annotated[
        bool,
        typer.Option(
            "--allow-remote-engine", description="Trust a Docker engine on another machine with the holdout."
        ),
    ] = False


@dataclass
class PlacementOptions:
    """Where the containers run, and how many at once."""

    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            metavar="N",
            description="How many containers run at once. Default: 1, or 4 with --isolate.",
        ),
    ] = None
    isolate: Annotated[
        bool, typer.Option("--isolate", description="Start a fresh container for each fixture.")
    ] = False
    runtime: RuntimeOption = None
    gpus: GpusOption = None
    cluster: Annotated[
        str | None,
        typer.Option(
            "--cluster", metavar="ADDRESS", description="Run on a Dask cluster, such as tls://host:8786."
        ),
    ] = None
    workers: Annotated[
        list[Path] | None,
        typer.Option(
            "--worker",
            metavar="CARD",
            description="A trusted worker's card, or a folder of them. Repeatable.",
        ),
    ] = None
    tls: Annotated[
        Path | None,
        typer.Option(
            "--tls", metavar="DIR", description="A folder with the cluster's ca.pem, cert.pem and key.pem."
        ),
    ] = None

    def placement(self, waivers: WaiverOptions | None = None) -> "harness.Placement":
        waivers = waivers or WaiverOptions()
        return harness.Placement(
            jobs=self.jobs,
            isolate=self.isolate,
            runtime=self.runtime,
            gpus=self.gpus,
            cluster=self.cluster,
            workers=self.workers or (),
            tls=self.tls,
            allow_open_process_list=waivers.allow_open_process_list,
            allow_remote_engine=waivers.allow_remote_engine,
        )


@dataclass
class ReadingOptions:
    """How to read a file of fixtures or answers."""

    encoding: EncodingOption = None
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column", metavar="FIELD=HEADER", description="Read a field from this column. Repeatable."
        ),
    ] = None

    def columns(self) -> dict[str, list[str]]:
        """The headers that were given for each field."""
        headers: dict[str, list[str]] = {}
        for pair in self.column or ():
            field, _, header = (part.strip() for part in pair.partition("="))
            if not field or not header:
                raise BadInput(
                    f"--column {pair} is not FIELD=HEADER.", "Give both, as in --column choice=pred."
                )
            headers.setdefault(field, []).append(header)
        return headers


@dataclass
class WorkspaceOptions:
    """A workspace, for a command that needs its keys."""

    workspace: WorkspaceOption = None
    passphrase_file: Annotated[
        Path | None,
        typer.Option(
            "--passphrase-file",
            metavar="FILE",
            description="A file whose first line is the passphrase. Default: HARNESS_PASSPHRASE, or a prompt.",
        ),
    ] = None
    keys: Annotated[
        Path | None,
        typer.Option(
            "--keys",
            metavar="DIR",
            description="A co-custodian's or successor's own keys folder. Default: HARNESS_KEYS, or the workspace's.",
        ),
    ] = None

    def open(self, *, confirm_passphrase: bool = False, prompt: bool = True) -> "harness.Workspace":
        return harness.Workspace(
            self.workspace, passphrase=lambda: self._passphrase(confirm_passphrase, prompt), keys=self.keys
        )

    def _passphrase(self, confirm: bool, prompt: bool) -> str:
        if self.passphrase_file:
            return first_line(self.passphrase_file)
        if os.environ.get("HARNESS_PASSPHRASE") or not prompt or not sys.stdin.isatty():
            return ""  # The workspace then reads the variable, or says that there is no passphrase.
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=confirm, err=True))


def first_line(path: Path) -> str:
    from harness import files

    try:
        line = files.read(path, files.MIB).decode("utf-8-sig").partition("\n")[0]
    except UnicodeDecodeError:
        line = ""
    if not line.strip("\r"):
        raise BadInput(f"{path} does not start with a line of UTF-8.", "Put the passphrase there.")
    return line.removesuffix("\r")
