"""Options for the sandbox and the workspace, and progress on a terminal."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.errors import BadInput

if TYPE_CHECKING:
    from harness.custody.workspace import Workspace


def _mebibytes(text: str) -> int:
    size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(?:([mg])(?:i?b)?)?", text.strip().lower(), re.ASCII)
    if not size:
        raise typer.BadParameter("give MiB, or a size such as 512m or 8g")
    return round(float(size[1]) * (1024 if size[2] == "g" else 1))


HoldoutOption = Annotated[str, typer.Option("--holdout", metavar="NAME", help="The holdout's name.")]
OrgOption = Annotated[str, typer.Option("--org", metavar="ORG", help="The organisation whose image it is.")]
MemoryOption = Annotated[
    int | None, typer.Option("--memory", parser=_mebibytes, metavar="SIZE", help="Memory. Default: 4g.")
]
ScratchOption = Annotated[
    int | None,
    typer.Option(
        "--scratch", parser=_mebibytes, metavar="SIZE", help="Each of /tmp and /dev/shm. Default: 1g."
    ),
]
CpusOption = Annotated[float | None, typer.Option("--cpus", metavar="N", help="Processors. Default: 2.")]
ProcessesOption = Annotated[
    int | None, typer.Option("--processes", metavar="N", help="Processes and threads. Default: 512.")
]
TimeoutOption = Annotated[
    float | None, typer.Option("--timeout", metavar="S", help="Seconds to wait for a reply. Default: 30.")
]
StartupOption = Annotated[
    float | None, typer.Option("--startup", metavar="S", help="Seconds to wait for start-up. Default: 120.")
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", metavar="N", help="Containers at once. Default: 1, or 4 with --isolate."),
]
IsolateOption = Annotated[bool, typer.Option("--isolate", help="A fresh container for each fixture.")]
RuntimeOption = Annotated[
    str | None, typer.Option("--runtime", metavar="NAME", help="The container runtime, such as runsc.")
]
GpusOption = Annotated[
    str | None, typer.Option("--gpus", metavar="WHICH", help="all, a count, or device=ID,ID.")
]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Run on a Dask cluster, such as tls://host:8786."),
]
WorkersOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--worker", metavar="CARD", help="A trusted worker's card, or a folder of them. Repeatable."
    ),
]
TlsOption = Annotated[
    Path | None,
    typer.Option("--tls", metavar="DIR", help="Holds ca.pem, cert.pem and key.pem, for the cluster."),
]
OpenProcessListOption = Annotated[
    bool,
    typer.Option("--allow-open-process-list", help="Go on though other users could read fixtures in `ps`."),
]
JudgeOption = Annotated[str | None, typer.Option("--judge", metavar="IMAGE", help="The judge's image.")]
TaskOption = Annotated[
    str | None,
    typer.Option("--task", metavar="NAME", help="Whose public set: verdict (the default), choice or judged."),
]
ShotsOption = Annotated[int, typer.Option("--shots", metavar="N", help="Worked examples for each question.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=HEADER", help="Read a field from this column. Repeatable."),
]


def columns(pairs: list[str] | None) -> dict[str, list[str]]:
    """The `--column` options as the argument `columns`."""
    headers: dict[str, list[str]] = {}
    for pair in pairs or ():
        field, _, header = (part.strip() for part in pair.partition("="))
        if not field or not header:
            raise BadInput(f"--column {pair} is not FIELD=HEADER.", "Give both, as in --column choice=pred.")
        headers.setdefault(field, []).append(header)
    return headers


def limit_changes(
    memory: int | None,
    cpus: float | None,
    processes: int | None,
    scratch: int | None,
    timeout: float | None,
    startup: float | None,
) -> dict[str, float | None]:
    """The options as arguments of `Limits.changed`."""
    return {
        "memory_mb": memory,
        "cpus": cpus,
        "processes": processes,
        "tmp_mb": scratch,
        "shm_mb": scratch,
        "timeout_s": timeout,
        "startup_s": startup,
    }


def open_workspace(
    path: Path | None, passphrase_file: Path | None = None, *, new: bool = False
) -> "Workspace":
    from harness import files
    from harness.custody.workspace import Workspace

    def passphrase() -> str:
        if passphrase_file:
            try:
                first_line = files.read(passphrase_file, files.MIB).decode("utf-8-sig").partition("\n")[0]
            except UnicodeDecodeError:
                first_line = ""
            if not first_line.strip("\r"):
                raise BadInput(
                    f"{passphrase_file} does not start with a line of UTF-8.", "Put the passphrase there."
                )
            return first_line.removesuffix("\r")
        if os.environ.get("HARNESS_PASSPHRASE") or not sys.stdin.isatty():
            return ""
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True))

    return Workspace(path, passphrase=passphrase)


@contextmanager
def progress_line() -> Iterator[Callable[[int, int], None] | None]:
    """A counter on a terminal alone: in a log, its pace would be a channel out of the sandbox."""
    if not sys.stderr.isatty():
        yield None
        return
    shown = -1

    def show(done: int, total: int) -> None:
        nonlocal shown
        if (step := 1000 * done // total) != shown:
            shown, filled = step, step * 30 // 1000
            print(f"\r[{'#' * filled:.<30}] {done} of {total}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown >= 0:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
