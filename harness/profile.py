"""The sandbox profile as data: what a policy fixes and an attestation records."""

from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import Field, with_config

from harness.errors import BadInput
from harness.models import CLOSED, Compact, Invalid, from_builtins

_Mebibytes = Annotated[int, Field(ge=1, le=1 << 24)]
_Seconds = Annotated[float, Field(gt=0, le=86_400)]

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
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return from_builtins(Limits, asdict(self) | given)
        except Invalid as error:
            raise BadInput(f"A limit is out of range: {error}.", "Choose another value.") from None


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
        if self.process_list_waived:
            parts.append("a process list that other users of the host could read")
        return ", ".join(parts)
