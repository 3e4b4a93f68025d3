"""The sandbox profile as data: what a policy fixes and an attestation records."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Literal, TypeVar

from pydantic import Field, with_config

from harness.errors import BadInput
from harness.models import CLOSED, Compact, Invalid, OmitNone, from_builtins
from harness.text import counted

_Mebibytes = Annotated[int, Field(ge=1, le=1 << 24)]
_Seconds = Annotated[float, Field(gt=0, le=86_400)]
_Calls = Annotated[int, Field(ge=1, le=1000)]
_Tokens = Annotated[int, Field(ge=1, le=10**7)]

USER = "65534:65534"


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class Limits(Compact):
    """What one container may use. Scratch space is held in memory, and counts towards `memory_mb`."""

    memory_mb: Annotated[int, Field(ge=16, le=1 << 24)] = 4096
    cpus: Annotated[float, Field(ge=0.01, le=1024)] = 2.0
    processes: Annotated[int, Field(ge=8, le=1 << 20)] = 512
    tmp_mb: _Mebibytes = 1024
    shm_mb: _Mebibytes = 1024
    timeout_s: _Seconds = 30.0
    startup_s: _Seconds = 120.0

    def changed(self, **changes: float | None) -> "Limits":
        """These limits with some replaced, checked. None leaves a limit as it is."""
        return _changed(self, changes)


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class ModelLimits(Compact):
    """What a verifier may ask of its language model, and what that model may use."""

    calls: _Calls = 8
    """For each fixture."""
    tokens: _Tokens = 32_768
    """For each fixture: its prompts and the model's replies together."""
    timeout_s: _Seconds = 300.0
    """For one call."""
    memory_mb: Annotated[int, Field(ge=16, le=1 << 24)] = 4096
    """For the model's container, whose other limits are the verifier's."""

    def changed(self, **changes: float | None) -> "ModelLimits":
        """These limits with some replaced, checked. None leaves a limit as it is."""
        return _changed(self, changes)

    def describe(self) -> str:
        return f"at most {counted(self.calls, 'call')} and {self.tokens:,} tokens a fixture"


_L = TypeVar("_L", Limits, ModelLimits)


def _changed(limits: _L, changes: Mapping[str, float | None]) -> _L:
    given = {name: value for name, value in changes.items() if value is not None}
    try:
        return from_builtins(type(limits), asdict(limits) | given)
    except Invalid as error:
        raise BadInput(f"A limit is out of range: {error}.", "Choose another value.") from None


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class ModelImage(Compact):
    """A language model that runs beside the verifier, in a sandbox of its own."""

    kind: Literal["image"]
    name: str
    digest: Annotated[str, Field(pattern="^sha256:[0-9a-f]{64}$")]
    """The image's config digest."""
    limits: ModelLimits

    @property
    def label(self) -> str:
        return f"{self.name} ({self.digest})"


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class HostedModel(Compact):
    """A language model behind an endpoint. It saw the fixtures, and nothing proves which model it was."""

    kind: Literal["hosted"]
    name: str
    """What the endpoint was asked for."""
    host: str
    """The rest of the address is left out, since it may hold a key."""
    limits: ModelLimits

    @property
    def label(self) -> str:
        return f"{self.name} (hosted at {self.host})"


_USUAL_LIMITS = Limits()


@with_config(CLOSED)
@dataclass(frozen=True, slots=True)
class Profile:
    """The fields from `network` to `seccomp` are the same in every run, and are there for readers of a result."""

    limits: Limits = _USUAL_LIMITS
    runtime: str = "runc"
    isolate: bool = False
    gpus: str | None = None
    network: str = "none"
    log_driver: str = "none"
    root_filesystem: str = "read-only"
    user: str = USER
    capabilities: str = "none"
    no_new_privileges: bool = True
    seccomp: str = "default"
    process_list_waived: bool = False
    """The operator ran a holdout though other users of the host could read the verifier's process names."""
    model: OmitNone[ModelImage | HostedModel | None] = None
    """The language model that the harness relayed the verifier's `chat` requests to."""

    def describe(self) -> str:
        limits = self.limits
        parts = [
            f"network {self.network}",
            f"{self.root_filesystem} root",
            f"{limits.memory_mb} MiB",
            f"{limits.cpus:g} CPUs",
            f"{limits.timeout_s:g} s a reply",
            f"runtime {self.runtime}",
        ]
        if self.isolate:
            parts.append("a fresh container for each fixture")
        if self.gpus:
            parts.append(f"GPUs {self.gpus}")
        if self.model:
            parts.append(f"the model {self.model.label} for {self.model.limits.describe()}")
        if self.process_list_waived:
            parts.append("a process list that other users of the host could read")
        return ", ".join(parts)
