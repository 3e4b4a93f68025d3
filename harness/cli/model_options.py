"""The options for a verifier's language model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import harness
from harness.cli.option_lists import _mebibytes


@dataclass
class ModelLimitOptions:
    """What a verifier may ask of its model, and what the model may use."""

    model_calls: Annotated[
        int | None,
        typer.Option(
            "--model-calls", metavar="N", description="The most calls for each fixture. Default: 8."
        ),
    ] = None
    model_tokens: Annotated[
        int | None,
        typer.Option(
            "--model-tokens", metavar="N", description="The most tokens for each fixture. Default: 32768."
        ),
    ] = None
    model_timeout: Annotated[
        float | None,
        typer.Option(
            "--model-timeout", metavar="S", description="Seconds to wait for the model. Default: 300."
        ),
    ] = None
    model_memory: Annotated[
        int | None,
        typer.Option(
            "--model-memory",
            parser=_mebibytes,
            metavar="SIZE",
            description="The memory of the model's container. Default: 4g.",
        ),
    ] = None

    def changes(self) -> dict[str, Any]:
        """The arguments of `ModelLimits.changed`."""
        return {
            "calls": self.model_calls,
            "tokens": self.model_tokens,
            "timeout_s": self.model_timeout,
            "memory_mb": self.model_memory,
        }


@dataclass
class ModelSourceOptions:
    """The model that answers a verifier's `chat` requests on public questions."""

    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="IMAGE", description="A language model's image, for the verifier to ask."
        ),
    ] = None
    model_url: Annotated[
        str | None,
        typer.Option(
            "--model-url",
            metavar="URL",
            description="An OpenAI-compatible endpoint, for the verifier to ask.",
        ),
    ] = None
    model_name: Annotated[
        str | None,
        typer.Option(
            "--model-name",
            metavar="NAME",
            description="The model to ask the endpoint for. Default: the one that the verifier names.",
        ),
    ] = None
    model_key_env: Annotated[
        str | None,
        typer.Option(
            "--model-key-env",
            metavar="NAME",
            description="The variable that holds the endpoint's key. Default: OPENAI_API_KEY.",
        ),
    ] = None

    def arguments(self, **settings: Any) -> dict[str, Any]:
        """For a function of the library. `settings` are further fields of `ModelSettings`."""
        chosen = harness.ModelSettings(name=self.model_name, key_env=self.model_key_env, **settings)
        return {"model": self.model, "model_url": self.model_url, "model_settings": chosen}


@dataclass
class ModelOptions:
    """A model with its limits."""

    model_source: ModelSourceOptions
    model_limits: ModelLimitOptions

    def arguments(self, cache: Path | None = None) -> dict[str, Any]:
        return self.model_source.arguments(cache=cache, **self.model_limits.changes())


ModelCacheOption = Annotated[
    Path | None,
    typer.Option(
        "--model-cache", metavar="DIR", description="Keep the model's replies here, and reuse them."
    ),
]
