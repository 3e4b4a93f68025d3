"""Single options and arguments that several commands take. `option_lists` has those that go together."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.invocation import inherit_json, inherit_workspace

JsonOption = Annotated[
    bool,
    typer.Option(
        "--json", callback=inherit_json, is_eager=True, description="Print one JSON object and nothing else."
    ),
]
WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="DIR",
        callback=inherit_workspace,
        description="The folder with the keys, holdouts and ledger. Default: HARNESS_WORKSPACE, or the current folder.",
    ),
]
UnusedWorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="DIR",
        callback=inherit_workspace,
        hidden=True,
        description="Accepted here as it is everywhere.",
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", description="The file's encoding if it is not Unicode, such as cp1256."
    ),
]
FixturesOption = Annotated[
    Path | None,
    typer.Option("--fixtures", metavar="FILE", description="A file of fixtures. Default: the public set."),
]
TaskOption = Annotated[
    str | None,
    typer.Option(
        "--task",
        metavar="NAME",
        description="Use this task's public set: verdict (the default), choice or judged.",
    ),
]
KeyOption = Annotated[
    Path, typer.Option("--key", metavar="KEY.pub", description="The custodian's public key.")
]
OptionalKeyOption = Annotated[
    Path | None,
    typer.Option("--key", metavar="KEY.pub", description="Verify each attestation with this public key."),
]
HoldoutOption = Annotated[str, typer.Option("--holdout", metavar="NAME", description="The holdout's name.")]
BudgetOption = Annotated[
    int | None,
    typer.Option("--budget-bits", metavar="N", description="How many bits all runs together may disclose."),
]
JudgeOption = Annotated[
    str | None,
    typer.Option("--judge", metavar="IMAGE", description="The image that grades a judged task's answers."),
]
RuntimeOption = Annotated[
    str | None, typer.Option("--runtime", metavar="NAME", description="The container runtime, such as runsc.")
]
GpusOption = Annotated[
    str | None,
    typer.Option("--gpus", metavar="WHICH", description="The GPUs to use: all, a count, or device=ID,ID."),
]
CommandOption = Annotated[
    str | None,
    typer.Option(
        "--command", metavar="CMD", description="Run this command, with no sandbox, in place of an image."
    ),
]
SHOTS_HELP = "How many worked examples to show with each question."
ShotsOption = Annotated[int | None, typer.Option("--shots", metavar="N", description=SHOTS_HELP)]

_IMAGE_HELP = "The verifier's image: a tag, a digest, NAME@DIGEST in a registry, or an archive."
ImageArgument = Annotated[str, typer.Argument(metavar="IMAGE", description=_IMAGE_HELP)]
OptionalImageArgument = Annotated[str | None, typer.Argument(metavar="IMAGE", description=_IMAGE_HELP)]
