"""`doctor`'s checks of the engine and its host, which need not be this machine."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from harness.errors import HarnessError, NotReady
from harness.files import MIB
from harness.kit.findings import Finding
from harness.profile import Limits, Profile
from harness.sandbox import cgroups, cleanup, host, platforms, probe, probe_image
from harness.sandbox.engine import Engine, connect, is_local, require_fit_for_holdout
from harness.sandbox.turns import Claim
from harness.text import excerpt


def check_engine() -> Iterator[Finding]:
    try:
        with connect() as engine:
            yield from _checks(engine)
    except HarnessError as error:
        yield Finding("engine", "fail", str(error))


def _checks(engine: Engine) -> Iterator[Finding]:
    info = host.info_of(engine)
    if info["OSType"] != "linux":
        yield Finding("engine", "fail", "Docker runs Windows containers. Switch it to Linux containers.")
        return
    require_fit_for_holdout(engine, info)
    swept = cleanup.sweep(engine)
    yield _engine(engine)
    yield _host(engine)
    yield (limits := _limits(engine))
    if limits.status != "fail":  # No container would pass its read-back.
        yield from _from_a_container(engine)
    yield _other_users(engine)
    yield Finding("containers", "ok", f"Removed {swept} abandoned." if swept else "None is abandoned.")


def _engine(engine: Engine) -> Finding:
    version = excerpt(host.info_of(engine)["ServerVersion"])
    name = f"{'Podman' if host.is_podman(engine) else 'Docker'} {version}"
    if host.is_rootless(engine):
        name += ", rootless,"
    if is_local(engine):
        return Finding("engine", "ok", f"{name} on a local socket, with seccomp.")
    return Finding(
        "engine",
        "warn",
        f"{name} at {engine.base_url}, with seccomp. It is not on a local socket and would see the holdout, "
        "so `evaluate` needs --allow-remote-engine.",
    )


def _host(engine: Engine) -> Finding:
    info = host.info_of(engine)
    described = (
        f"{info['Name']}: {info['OperatingSystem']}, Linux {info['KernelVersion']}, {platforms.of_engine(engine)}, "
        f"{info['NCPU']} CPUs, {info['MemTotal'] // MIB} MiB, cgroup v{info.get('CgroupVersion', '1')}."
    )
    return Finding("host", "ok", excerpt(described, 300))


def _limits(engine: Engine) -> Finding:
    try:
        cgroups.require_limits(engine)
    except NotReady as lacking:
        return Finding("limits", "fail", str(lacking))
    if (fitted := host.fit_defaults(engine, Limits())) != Limits():
        return Finding(
            "limits",
            "warn",
            "The host is smaller than a container's default limits. It can run a holdout that was sealed "
            f"with at most --cpus {fitted.cpus:g} --memory {fitted.memory_mb}m.",
        )
    return Finding("limits", "ok", "Memory, swap, CPU and process limits are enforced.")


def _from_a_container(engine: Engine) -> Iterator[Finding]:
    untried = "No container was started, so the sandbox and the host's core dumps and swap were not checked"
    if (platform := platforms.of_engine(engine)) not in probe_image.PLATFORMS:
        yield Finding("sandbox", "warn", f"{untried}: the harness has no test image for {platform}.")
        return
    profile = Profile(host.fit_defaults(engine, Limits()), host.plain_runtime(engine))
    with closing(Claim(engine, "", look_first=True)) as claim:
        if claim.try_for_turn():
            yield Finding("sandbox", "warn", f"{untried}: a holdout run has the engine. Try again later.")
            return
        try:
            seen = probe.look(engine, profile, platform)
        except HarnessError as error:
            yield Finding("sandbox", "fail", _without_circular_advice(error))
            return
        if host.is_gvisor(engine, profile.runtime):
            yield Finding(
                "sandbox", "ok", f"A container ran under {profile.runtime}, and its profile was read back."
            )
            yield Finding("gVisor", "ok", "It is the engine's only runtime.")
            yield Finding("kernel", "warn", "The host's core dumps and swap can't be seen from under gVisor.")
            return
        yield _sandbox(profile, seen)
        yield _gvisor(engine, profile, platform)
    yield from kernel_findings(seen)


def _sandbox(profile: Profile, seen: probe.Seen) -> Finding:
    if seen.lacking:
        return Finding(
            "sandbox",
            "fail",
            f"The engine reported the profile, but its container lacked {', '.join(seen.lacking)}. "
            "Restore the engine's default settings.",
        )
    ran = f"A container ran under {profile.runtime}, and its profile was read back from outside and inside."
    return Finding("sandbox", "ok", ran)


def _gvisor(engine: Engine, profile: Profile, platform: str) -> Finding:
    if not (runtime := host.gvisor_runtime(engine)):
        return Finding(
            "gVisor",
            "warn",
            f"It is not set up. Under {profile.runtime} a verifier can get a few words into the kernel's log, "
            "so keep this host's logs private.",
        )
    try:
        probe.look(engine, replace(profile, runtime=runtime), platform)
    except HarnessError as error:
        return Finding("gVisor", "fail", _without_circular_advice(error))
    return Finding("gVisor", "ok", f"It is installed as the runtime {runtime}, and a container ran under it.")


def _without_circular_advice(error: HarnessError) -> str:
    return error.cause if "doctor" in error.next_step else str(error)


def _other_users(engine: Engine) -> Finding:
    if onlookers := host.onlookers(engine, host.gvisor_runtime(engine) or host.plain_runtime(engine)):
        return Finding(
            "other users",
            "warn",
            f"A verifier could show fixtures in `ps` to {', '.join(onlookers)}. "
            "Set up gVisor, mount /proc with hidepid=2, or use a host with no other users.",
        )
    return Finding("other users", "ok", "None can see a verifier's processes now.")


def kernel_findings(seen: probe.Seen) -> Iterator[Finding]:
    # Since Linux 6.16, a pattern that starts with @ names a socket.
    if seen.core_pattern.startswith(("|", "@")):
        yield Finding(
            "core dumps",
            "warn",
            "The host's core_pattern hands dumps to a program, whatever a container's core limit, so a crashing "
            "verifier could leave fixtures on disk. Run `sysctl kernel.core_pattern=core` there.",
        )
    else:
        yield Finding("core dumps", "ok", "core_pattern is not a pipe, so the core limit of 0 holds.")
    if seen.has_swap:
        yield Finding(
            "swap",
            "warn",
            "The host has swap, so memory and tmpfs can reach the disk. Encrypt it, or run `swapoff -a` there.",
        )
    else:
        yield Finding("swap", "ok", "Swap is off.")
