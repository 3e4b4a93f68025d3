"""Which language model a public run offers its verifier, from the options. No option is silently ignored."""

import os
from dataclasses import dataclass, field

from harness import files
from harness.errors import BadInput
from harness.evaluation.launch import Placement
from harness.profile import ModelImage, ModelLimits
from harness.trust.statements import Manifest

DEFAULT_KEY_ENV = "OPENAI_API_KEY"


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """How a public run uses its language model. What is left out takes its default."""

    name: str | None = None
    """The model to ask an endpoint for. Default: whichever the verifier names."""
    key_env: str | None = None
    """The environment variable that holds the endpoint's key. Default: OPENAI_API_KEY."""
    cache: files.StrPath | None = None
    """A folder in which to keep the model's replies, so that a later run does not ask again."""
    calls: int | None = None
    """The most calls for each fixture. Default: 8."""
    tokens: int | None = None
    """The most tokens for each fixture, prompts and replies together. Default: 32,768."""
    timeout_s: float | None = None
    """The seconds to wait for one reply of the model. Default: 300."""
    memory_mb: int | None = None
    """The memory of a model's container. Default: 4,096."""


@dataclass(frozen=True)
class ModelSource:
    """The model that the user asked for: an image, an endpoint or neither."""

    image: files.StrPath | None = None
    url: str | None = None
    settings: ModelSettings = field(default_factory=ModelSettings)

    @classmethod
    def of(
        cls, image: files.StrPath | None, url: str | None, settings: ModelSettings | None
    ) -> "ModelSource":
        return cls(image, url, settings or ModelSettings())


@dataclass(frozen=True)
class ModelPlan:
    """With neither an image nor an endpoint in `source`, the model is the `pinned` one."""

    source: ModelSource
    limits: ModelLimits
    pinned: ModelImage | None
    """The model of the holdout whose conditions the run copies."""

    @property
    def key_env(self) -> str:
        return self.source.settings.key_env or DEFAULT_KEY_ENV

    @property
    def needs_engine(self) -> bool:
        return self.source.url is None


def plan_model(source: ModelSource, like: Manifest | None, placement: Placement) -> ModelPlan | None:
    """None if the run has no model."""
    settings, pinned = source.settings, like.policy.model if like else None
    changes = {name: getattr(settings, name) for name in ("calls", "tokens", "timeout_s", "memory_mb")}
    if source.image is not None and source.url is not None:
        raise BadInput(
            "A run has one model, and both --model and --model-url are given.",
            "Leave one out. --model is for an image, and --model-name names an endpoint's model.",
        )
    if "://" in str(source.image):
        raise BadInput("--model is for an image.", "Give an endpoint's address with --model-url.")
    if settings.key_env and not os.environ.get(settings.key_env):
        # It is not quoted, in case the key itself was given in place of its variable's name.
        raise BadInput("--model-key-env names a variable that is not set.", "Put the endpoint's key in it.")
    if source.image is None and source.url is None and not pinned:
        if settings != ModelSettings():
            raise BadInput(
                "The run has no model to apply its --model-… options to.", "Add --model or --model-url."
            )
        return None
    if like and not pinned:
        raise BadInput(
            f"The holdout {like.name} has no model, so a verifier can ask none there.",
            "Leave out either --like or the model. The custodian can add one with `harness reseal --model`.",
        )
    if like and any(value is not None for value in changes.values()):
        raise BadInput(
            f"--like takes the model's limits from the policy of {like.name}.",
            "Leave out either --like or the options that would change them.",
        )
    if source.url is None and (settings.name is not None or settings.key_env is not None):
        raise BadInput(
            "--model-name and --model-key-env are for an endpoint.", "Add --model-url, or leave them out."
        )
    if source.url is not None and settings.memory_mb is not None:
        raise BadInput("--model-memory is for a model's image.", "Leave it out.")
    if placement.cluster is not None and (source.url is not None or settings.cache is not None):
        raise BadInput(
            "A cluster's workers see holdouts too, so they reach no endpoint and keep no cache.",
            "Give --model IMAGE with no --model-cache, or leave --cluster out and raise --jobs.",
        )
    return ModelPlan(source, pinned.limits if pinned else ModelLimits().changed(**changes), pinned)
