"""`check`: would this verifier work on a holdout? It sees public questions alone, so nothing is withheld."""

from harness import files
from harness.errors import BadInput
from harness.evaluation.asking import OnProgress
from harness.evaluation.launch import Placement
from harness.kit.conformance.checking import Conformance, check_verifier
from harness.profile import Limits
from harness.public import run_options
from harness.public.model_options import ModelSettings, ModelSource
from harness.public.run_options import LimitChanges, VerifierSource
from harness.runner.outcome import Listener


def check(
    image: files.StrPath | None = None,
    *,
    command: str | None = None,
    task: str | None = None,
    like: files.StrPath | None = None,
    model: files.StrPath | None = None,
    model_url: str | None = None,
    model_settings: ModelSettings | None = None,
    limits: Limits | LimitChanges | None = None,
    runtime: str | None = None,
    gpus: str | None = None,
    listener: Listener | None = None,
    on_progress: OnProgress | None = None,
) -> Conformance:
    """Check that a verifier follows the protocol and works in the sandbox, using public questions.

    Args:
        image: A tag, a digest, `NAME@DIGEST` in a registry, or an archive.
        command: A local command to run in place of an image. It has no sandbox.
        task: A task's name, or "judge" for an image that grades. Default: that of `like`, or else `verdict`.
        like: A holdout's manifest, its folder or an attestation. That holdout's task, shots and limits apply.
        model: The image of a language model, which answers the verifier's `chat` requests.
        model_url: An OpenAI-compatible endpoint to answer them, in place of `model`.
        model_settings: The model's limits and cache, and an endpoint's name for it and key.
        limits: The sandbox's limits, or a mapping of those to change.
        runtime: The engine's runtime. Default: gVisor if the engine has it, or else runc.
        gpus: The GPUs that the container gets, as for `docker run --gpus`.
        listener: Receives the verifier's stderr, and any line on its stdout that is not a reply.
        on_progress: Called with the number of checks made, and their total.

    Returns:
        What each check found. A failed check is reported there, and raises nothing.

    Raises:
        BadInput: The options contradict one another, or the image is not found.
        NotReady: The machine or the model failed.
    """
    if (image is None) == (command is None):
        raise BadInput("There must be an image or a command to check.", "Give exactly one of the two.")
    manifest = None if like is None else run_options.read_manifest(like)
    source, placement = VerifierSource(image, command), Placement(runtime=runtime, gpus=gpus)
    asked = ModelSource.of(model, model_url, model_settings)
    return check_verifier(source, task, manifest, limits, placement, listener, on_progress, model=asked)
