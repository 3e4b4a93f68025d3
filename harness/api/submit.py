"""The `submit` command."""

from pathlib import Path

from harness import files
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.evaluation.asking import OnProgress
from harness.kit.submitting import Submitted, submit_image
from harness.public.model_options import ModelSettings, ModelSource
from harness.runner.outcome import Listener
from harness.text import clean_name
from harness.trust.policy import level_named


@guarded
def submit(
    image: files.StrPath,
    *,
    agreement: files.StrPath,
    product: str,
    out: files.StrPath,
    level: str = "standard",
    if_better: bool = False,
    gpus: str | None = None,
    model: files.StrPath | None = None,
    model_url: str | None = None,
    model_settings: ModelSettings | None = None,
    workspace: Where = None,
    listener: Listener | None = None,
    on_progress: OnProgress | None = None,
) -> Submitted:
    """Check an image under a holdout's manifest, and sign a request for one run of it.

    The signature covers the agreement, and so accepts its terms.

    Args:
        image: A tag, a digest, `NAME@DIGEST` in a registry, or an archive.
        agreement: The folder that the custodian wrote with `agree`, for this workspace's card.
        product: The name that the result will be published under. If the agreement names products, it is
            one of those.
        out: A new or empty folder, for the signed statement and the image's archive.
        level: How much the result says: "standard", "detailed" or, if the policy allows it, "exact".
        if_better: Whether to ask for the counts only if they are clearly better than the team's best. If they
            are not, the run costs only a few bits, and the standing result stays.
        gpus: The GPUs that the container gets during the check, as for `docker run --gpus`.
        model: An image to stand in for the holdout's language model during the check. Default: that model.
        model_url: An OpenAI-compatible endpoint to stand in for it.
        model_settings: That endpoint's name for the model, and its key.
        workspace: The team's own `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        listener: Receives the verifier's stderr during the check.
        on_progress: Called with the number of checks made, and their total.

    Returns:
        The folder to send, what was signed, and what the check found.

    Raises:
        CheckFailed: The agreement's folder was changed, or the image failed its check. Nothing was signed.
        Refused: The agreement binds other keys, has expired, or does not allow the level or the product.
    """
    name, chosen = clean_name(product, "product"), level_named(level)
    ws = Workspace.of(workspace)
    return submit_image(
        ws,
        str(image),
        Path(agreement),
        name,
        chosen,
        Path(out),
        gpus,
        listener,
        on_progress,
        if_better=if_better,
        model=ModelSource.of(model, model_url, model_settings),
    )
