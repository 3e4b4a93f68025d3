"""A public run's sandbox, from the options or from a holdout's policy. No option is silently ignored."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import files
from harness.errors import BadInput, CheckFailed
from harness.evaluation.launch import Placement
from harness.profile import Limits, Profile
from harness.public.model_options import ModelSource
from harness.tasks.base import AnyTask
from harness.trust import policy
from harness.trust.bundle import Bundle, predicate_type, stated_type, unverified
from harness.trust.statements import Manifest, Result

LimitChanges = Mapping[str, float | None]
"""Arguments of `Limits.changed`."""

_CONTAINER_LIMITS = {
    "memory_mb": "--memory",
    "cpus": "--cpus",
    "processes": "--processes",
    "tmp_mb": "--scratch",
    "shm_mb": "--scratch",
}


@dataclass(frozen=True)
class VerifierSource:
    """The verifier or its judge: an image, a local command or a function."""

    image: files.StrPath | None
    command: str | None
    function: Callable[..., object] | None = None


def read_manifest(path: files.StrPath) -> Manifest:
    """From a manifest, its folder or an attestation. No signature is checked: it only sets up a rehearsal."""
    file = Path(path) / "manifest.json" if Path(path).is_dir() else path
    try:
        bundle = Bundle.parse(files.read(file))
        if stated_type(bundle) == predicate_type(Result):
            bundle = unverified(bundle, Result).predicate.manifest
        return unverified(bundle, Manifest).predicate
    except CheckFailed:
        raise BadInput(
            f"{file} holds no holdout's manifest.",
            "Give a manifest.json, its folder, or an attestation of a run on that holdout.",
        ) from None


def check_sources(task: AnyTask, verifier: VerifierSource, judge: VerifierSource) -> None:
    if verifier.function and verifier.command is not None:
        raise BadInput(
            "A run has one verifier, and both a function and a command are given.", "Leave one out."
        )
    if not verifier.function and (verifier.image is None) == (verifier.command is None):
        raise BadInput("A run needs either an image or --command.", "Give exactly one of the two.")
    if not task.judge and judge != VerifierSource(None, None):
        raise BadInput(f"The {task.name} task has no judge.", "Leave --judge and --judge-command out.")
    if task.judge and (judge.image is None) == (judge.command is None):
        raise BadInput(f"The {task.name} task needs one judge.", "Give --judge IMAGE or --judge-command CMD.")


def profile_for(
    limits: Limits | LimitChanges | None,
    placement: Placement,
    like: Manifest | None,
    verifier: VerifierSource,
    judge: VerifierSource,
    model: ModelSource | None = None,
) -> Profile:
    changes, model = _changes(limits), model or ModelSource()
    if verifier.function:
        # A judge's process gives the limits and the placement a use.
        placed = judge == VerifierSource(None, None) and (changes or placement != Placement())
        if placed or like or model != ModelSource():
            raise BadInput(
                "A function runs in this process, so no limit, placement, model or `like` applies to it.",
                "Leave those out, or run an image or a command.",
            )
    elif verifier.image is None:
        wanted: dict[str, object] = {"--like": like}
        if judge.image is None and model.image is None:  # Another container gives these a use.
            wanted |= {"--runtime": placement.runtime, "--gpus": placement.gpus}
            wanted |= {option: changes[name] for name, option in _CONTAINER_LIMITS.items() if name in changes}
        if option := next((option for option, value in wanted.items() if value is not None), None):
            raise BadInput(
                f"{option} needs a container, and --command runs without one.",
                "Leave it out, or run an image.",
            )
    if like is None:
        return Profile(
            Limits().changed(**changes), placement.runtime or "runc", placement.isolate, placement.gpus
        )
    if changes:
        raise BadInput(
            f"--like takes the limits from the policy of {like.name}.",
            "Leave out either --like or the options that would change them.",
        )
    # A team that has no gVisor can still try everything else, by naming the runtime that it has.
    return policy.profile_for(
        like.policy,
        isolate=placement.isolate,
        runtime=placement.runtime_under(like.policy),
        gpus=placement.gpus,
    )


def _changes(limits: Limits | LimitChanges | None) -> dict[str, float]:
    if isinstance(limits, Limits):
        usual = asdict(Limits())
        return {name: value for name, value in asdict(limits).items() if value != usual[name]}
    return {name: value for name, value in (limits or {}).items() if value is not None}
