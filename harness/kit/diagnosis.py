"""Checking that this machine is fit to run a holdout: its engine, its kernel and the workspace."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.custody.workspace import Workspace
from harness.errors import HarnessError
from harness.kit.findings import Finding
from harness.kit.workspace_checks import check_workspace
from harness.profile import Limits, Profile
from harness.sandbox import cleanup, host
from harness.sandbox.engine import connect, engine_errors, require_fit_for_holdout

_LIMITS = {"MemoryLimit": "memory", "SwapLimit": "swap", "CpuCfsQuota": "CPU", "PidsLimit": "process"}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What `doctor` found."""

    ready: bool
    """No check failed. A warning is not a failure."""
    checks: list[Finding]
    """The findings on the engine, the kernel and the workspace, in that order."""


def diagnose(ws: Workspace) -> Diagnosis:
    checks = [*_engine(), *_kernel(Path("/proc")), *check_workspace(ws)]
    return Diagnosis(all(check.status != "fail" for check in checks), checks)


def _engine() -> Iterator[Finding]:
    try:
        engine = connect(allow_remote=False)
        require_fit_for_holdout(engine, engine.info())
        with engine_errors("describe itself"):
            info = engine.info()
        swept = cleanup.sweep(engine)
        gvisor = host.gvisor_runtime(engine)
        onlookers = host.onlookers(engine, gvisor or Profile().runtime)
        fitted = host.fit_defaults(engine, Limits())
    except HarnessError as error:
        yield Finding("engine", "fail", str(error))
        return
    if info["OSType"] != "linux":
        yield Finding("engine", "fail", "Docker runs Windows containers. Switch it to Linux containers.")
        return
    yield Finding("engine", "ok", f"Docker {info['ServerVersion']} on a local socket, with seccomp.")
    if missing := [name for key, name in _LIMITS.items() if not info.get(key)]:
        yield Finding("limits", "fail", f"The engine can't limit {', '.join(missing)}. Enable those cgroups.")
    elif fitted != Limits():
        yield Finding(
            "limits",
            "warn",
            "The host is smaller than a container's default limits. It can run a holdout that was sealed "
            f"with at most --cpus {fitted.cpus:g} --memory {fitted.memory_mb}m.",
        )
    else:
        yield Finding("limits", "ok", "Memory, swap, CPU and process limits are enforced.")
    if gvisor:
        yield Finding("gVisor", "ok", f"It is installed as the runtime {gvisor}.")
    else:
        yield Finding(
            "gVisor",
            "warn",
            "It is not set up. Under runc a verifier can get a few words into the kernel's log, "
            "so keep this host's logs private.",
        )
    if onlookers:
        yield Finding(
            "other users",
            "warn",
            f"A verifier could show fixtures in `ps` to {', '.join(onlookers)}. "
            "Set up gVisor, mount /proc with hidepid=2, or use a host with no other users.",
        )
    else:
        yield Finding("other users", "ok", "None can see a verifier's processes now.")
    yield Finding("containers", "ok", f"Removed {swept} abandoned." if swept else "None is abandoned.")


def _kernel(proc: Path) -> Iterator[Finding]:
    if sys.platform != "linux":
        yield Finding("kernel", "warn", "The engine's core dumps and swap can't be seen from this system.")
        return
    if (proc / "sys/kernel/core_pattern").read_text().startswith("|"):
        yield Finding(
            "core dumps",
            "warn",
            "core_pattern pipes dumps to a program, whatever a container's core limit, so a crashing "
            "verifier could leave fixtures on disk. Run `sysctl kernel.core_pattern=core`.",
        )
    else:
        yield Finding("core dumps", "ok", "core_pattern is not a pipe, so the core limit of 0 holds.")
    if (proc / "swaps").read_text().splitlines()[1:]:
        yield Finding(
            "swap",
            "warn",
            "Swap is on, so memory and tmpfs can reach the disk. Encrypt it, or run `swapoff -a`.",
        )
    else:
        yield Finding("swap", "ok", "Swap is off.")
