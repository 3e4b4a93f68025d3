"""The `evaluate` command."""

from harness import files
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.evaluation.admission import Order
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.launch import Placement
from harness.evaluation.sequence import run_on_holdout
from harness.trust.attestation import Verified
from harness.trust.policy import level_named


@guarded
def evaluate(
    image: files.StrPath,
    *,
    holdout: str,
    org: str,
    out: files.StrPath,
    level: str = "standard",
    placement: Placement | None = None,
    judge: str | None = None,
    resume: bool = True,
    again: bool = False,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
    on_notice: OnNotice | None = None,
) -> Verified:
    """Run an image on a holdout, charge the run to the organisation's budget, and sign what may be released.

    Args:
        image: A tag, a digest or a `docker save` archive.
        holdout: The holdout's name.
        org: The organisation whose image it is, which must have an agreement.
        out: Where to write the attestation. Its ledger proof is written beside it.
        level: How much the result says: "standard", "detailed" or, if the policy allows it, "exact".
        placement: Where and how widely the image runs. Default: one container on the local engine.
        judge: Where to find the judge's image, if the engine lacks the one that the manifest pins.
        resume: Whether to continue an interrupted run of this image, at no further charge.
        again: Whether to pay for another run of an image that has a result on this edition.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        on_progress: Is told how many of how many fixtures are answered. That is outside the disclosure
            bound, so show it to the operator alone.
        on_notice: Is told when a run is resumed, or an abandoned one is closed.

    Returns:
        The attestation, with what has become of it in the ledger.

    Raises:
        Refused: The policy, the agreement or a budget forbids the run. Nothing was charged.
        CheckFailed: The image failed its rehearsal. Nothing was charged.
        NotReady: The machine or the judge failed. The message says whether the run can be resumed.
    """
    order = Order(
        image=str(image),
        holdout=holdout,
        organisation=org,
        level=level_named(level),
        placement=placement or Placement(),
        judge=judge,
        resume=resume,
        again=again,
    )
    return run_on_holdout(Workspace.of(workspace), order, out, on_notice or (lambda _: None), on_progress)
