"""The `evaluate` command, for signed submissions."""

from collections.abc import Callable
from pathlib import Path

from harness import files
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.inbox import InboxOptions, work_through
from harness.evaluation.launch import Placement
from harness.evaluation.replies import SubmissionReply


@guarded
def evaluate_folder(
    folder: files.StrPath,
    *,
    out: files.StrPath,
    placement: Placement | None = None,
    judge: str | None = None,
    model: str | None = None,
    again: bool = False,
    allow_unranked: bool = False,
    confirm: Callable[[str], None] | None = None,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
    on_notice: OnNotice | None = None,
) -> list[SubmissionReply]:
    """Run each signed submission in a folder that has not had its run, and write every team's reply.

    It is safe to repeat: nothing is charged or rehearsed twice, an interrupted run is resumed, and a reply
    that is missing is written again.

    Args:
        folder: A folder that `submit` wrote, or an inbox of them, for any of the workspace's holdouts.
        out: Where to write the replies, each in a folder of its own.
        placement: Where and how widely each image runs. Default: one container on the local engine.
        judge: Where to find a judge's image, if the engine lacks the one that a manifest pins.
        model: The same for a pinned language model. No other image, and no endpoint, can take its place.
        again: Whether to run a new submission of an image that has a result on this edition.
        allow_unranked: Whether to spend a run although a pilot has a copy of the holdout, so that the
            result can't be ranked.
        confirm: Is asked about each such run if it is not allowed, and raises `Refused` to pass it over.
            Default: refuse.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        on_progress: Is told how many of how many fixtures the present run has answered. That is outside the
            disclosure bound, so show it to the operator alone.
        on_notice: Is told as each submission is taken up, and when a run is resumed or closed.

    Returns:
        What became of everything in the folder. A bad submission is reported there, and raises nothing.

    Raises:
        BadInput: The folder can't be read, `out` lies inside it, or the passphrase is wrong.
        NotReady: One command is writing replies to `out`, and another already waits for it.
    """
    options = InboxOptions(
        placement=placement or Placement(),
        judge=judge,
        model=model,
        again=again,
        allow_unranked=allow_unranked,
        confirm=confirm,
        notify=on_notice or (lambda _: None),
        on_progress=on_progress,
    )
    return work_through(Workspace.of(workspace), Path(folder), Path(out), options)
