"""`evaluate --confirm`."""

from harness import files
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.evaluation import confirming
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.launch import Placement
from harness.trust.attestation import Verified


@guarded
def confirm_result(
    image: files.StrPath,
    *,
    result: files.StrPath,
    out: files.StrPath,
    placement: Placement | None = None,
    judge: str | None = None,
    model: str | None = None,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
    on_notice: OnNotice | None = None,
) -> Verified:
    """As a co-custodian in your own workspace, run an attested image again and sign whether its result stands.

    It uses one run of the allowance that `accept` took in. Repeating it writes the same confirmation again.

    Args:
        image: The image that was evaluated: a tag, a digest or an archive.
        result: Its attestation.
        out: Where to write the confirmation.
        placement: Where and how widely the image runs. Default: one container on the local engine.
        judge: Where to find the judge's image, if the engine lacks the one that the manifest pins.
        model: The same for a pinned language model.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        on_progress: Is told how many of how many fixtures are answered. That is outside the disclosure
            bound, so show it to the operator alone.
        on_notice: Is told when an earlier confirmation is written again.

    Returns:
        The result. Its `confirmation` says whether it stands.

    Raises:
        BadInput: The workspace has no allowance for the result's edition, or the image is another.
        Refused: The allowance is used up, or the result has no counts or is your own. Nothing was charged.
        CheckFailed: The result does not verify, or the image failed its rehearsal. Nothing was charged.
        NotReady: The machine or the judge failed. The message says whether a run was used.
    """
    order = confirming.Repeat(
        image=str(image), result=result, placement=placement or Placement(), judge=judge, model=model
    )
    return confirming.confirm(Workspace.of(workspace), order, out, on_notice or (lambda _: None), on_progress)
