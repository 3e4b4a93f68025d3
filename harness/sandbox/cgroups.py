"""Which limits an engine can enforce, and what its host needs for the others."""

from harness.errors import NotReady
from harness.sandbox import host, podman
from harness.sandbox.engine import Engine, engine_errors

# Each limit, with Docker's word that it can enforce it, and the kernel's controller for it.
_LIMITS = {
    "memory": ("MemoryLimit", "memory"),
    "swap": ("SwapLimit", "memory"),
    "CPU": ("CpuCfsQuota", "cpu"),
    "processes": ("PidsLimit", "pids"),
}


def require_limits(engine: Engine) -> None:
    """Refuse an engine that would not enforce a container's limits. Rootless Docker reports them all the same."""
    info, rootless = host.info_of(engine), host.is_rootless(engine)
    if rootless and info.get("CgroupVersion") == "1":
        raise NotReady(
            "The engine is rootless and its host has cgroup v1, so it can't limit a container's memory, CPU "
            "or processes.",
            "Boot the host with systemd.unified_cgroup_hierarchy=1 and delegate the cpu, memory and pids "
            "controllers to your user, or use an engine that runs as root.",
        )
    if host.is_podman(engine):
        with engine_errors("describe itself"):
            present = podman.controllers(engine)
        missing = [name for name, (_, controller) in _LIMITS.items() if controller not in present]
    else:
        missing = [name for name, (word, _) in _LIMITS.items() if not info.get(word)]
    if missing:
        raise NotReady(
            f"The engine{' is rootless and' if rootless else ''} can't limit a container's {', '.join(missing)}.",
            "Put `Delegate=cpu cpuset io memory pids` under [Service] in "
            "/etc/systemd/system/user@.service.d/delegate.conf, and restart the host."
            if rootless
            else "Enable those cgroups on its host.",
        )
