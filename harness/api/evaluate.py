"""The `evaluate` command, for an image."""

from collections.abc import Callable

from harness import files
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.evaluation.admission import Order
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.launch import Placement
from harness.evaluation.unranked import run_or_ask
from harness.text import clean_name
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
    product: str | None = None,
    if_better: bool = False,
    placement: Placement | None = None,
    judge: str | None = None,
    model: str | None = None,
    resume: bool = True,
    again: bool = False,
    allow_unranked: bool = False,
    confirm: Callable[[str], None] | None = None,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
    on_notice: OnNotice | None = None,
) -> Verified:
    """Run an image on a holdout, charge the run to the organisation's budget, and sign what may be released.

    Args:
        image: A tag, a digest, `NAME@DIGEST` in a registry, or an archive.
        holdout: The holdout's name.
        org: The organisation whose image it is, which must have an agreement.
        out: Where to write the attestation. Its ledger proof is written beside it.
        level: How much the result says: "standard", "detailed" or, if the policy allows it, "exact".
        product: The name that the result is published under. Default: the tag or, for an archive, a name
            made from the image's digest. If the agreement names products, it is one of those.
        if_better: Whether to release the counts only if they are clearly better than the best result of the
            organisation, or of the product, on this edition. If they are not, the status is "not_better",
            the run costs only a few bits, and the standing result stays. With no result to beat, it is an
            ordinary run.
        placement: Where and how widely the image runs. Default: one container on the local engine.
        judge: Where to find the judge's image, if the engine lacks the one that the manifest pins.
        model: The same for a pinned language model. No other image, and no endpoint, can take its place.
        resume: Whether to continue an interrupted run of this image, at no further charge.
        again: Whether to pay for another run of an image that has a result on this edition.
        allow_unranked: Whether to spend a run although a pilot has a copy of the holdout, so that the
            result can't be ranked.
        confirm: Is asked about such a run if it is not allowed, and raises to stop it. Default: refuse.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        on_progress: Is told how many of how many fixtures are answered. That is outside the disclosure
            bound, so show it to the operator alone.
        on_notice: Is told what a try costs, and when a run is resumed or an abandoned one is closed.

    Returns:
        The attestation, with what has become of it in the ledger.

    Raises:
        Refused: The policy, the agreement or a budget forbids the run. Nothing was charged.
        CheckFailed: The image failed its rehearsal. Nothing was charged.
        NotReady: The machine, the judge or the model failed. The message says whether the run can be resumed.
    """
    order = Order(
        image=str(image),
        holdout=holdout,
        organisation=org,
        level=level_named(level),
        placement=placement or Placement(),
        judge=judge,
        model=model,
        resume=resume,
        again=again,
        allow_unranked=allow_unranked,
        product=None if product is None else clean_name(product, "product"),
        if_better=if_better,
    )
    return run_or_ask(
        Workspace.of(workspace), order, out, confirm, on_notice or (lambda _: None), on_progress
    )
