"""The profile as engine settings. Each measure closes one leak, and is read back before use."""

from collections.abc import Iterator
from typing import Any

from harness.errors import BadInput
from harness.files import MIB
from harness.profile import USER, Profile
from harness.sandbox import counters, environment, traces
from harness.sandbox.contents import absolute
from harness.sandbox.engine import Engine
from harness.sandbox.images import Image

Settings = dict[str, Any]
_CPU_PERIOD = 100_000


def measures(image: Image, profile: Profile) -> dict[str, Settings]:
    """The container's settings for each measure. The comment above a measure names the leak that it closes."""
    limits = profile.limits
    scratch = f"rw,exec,nosuid,nodev,mode=1777,size={limits.tmp_mb}m"
    volumes = map(absolute, image.volumes)
    return {
        # Fixtures sent to another machine. Disabling the network as well skips its set-up.
        "network": {"NetworkDisabled": True, "HostConfig": {"NetworkMode": "none"}},
        # stdout and stderr kept in the engine's log files.
        "logs": {"HostConfig": {"LogConfig": {"Type": "none"}}},
        # A HEALTHCHECK's output kept in the container's state on disk.
        "health_check": {"Healthcheck": {"Test": ["NONE"]}},
        # An image's VOLUMEs are writable folders on disk, even under a read-only root.
        "volumes": {"HostConfig": {"Tmpfs": dict.fromkeys(volumes, scratch)}},
        # Files written to the container's layer on disk.
        "read_only": {"HostConfig": {"ReadonlyRootfs": True}},
        # Scratch space is in memory, capped, and shared with no other container.
        "scratch": {
            "HostConfig": {"Tmpfs": {"/tmp": scratch}, "ShmSize": limits.shm_mb * MIB, "IpcMode": "private"}
        },
        # Root, capabilities and setuid programs are the first steps of an escape.
        "user": {"User": USER},
        "capabilities": {"HostConfig": {"CapDrop": ["ALL"], "Privileged": False}},
        "no_new_privileges": {"HostConfig": {"SecurityOpt": ["no-new-privileges"]}},
        # Orphans would otherwise use up the process limit.
        "init": {"HostConfig": {"Init": True}},
        # Exhausting the host would be a signal; a swap limit equal to memory keeps fixtures out of swap.
        "memory": {"HostConfig": {"Memory": limits.memory_mb * MIB, "MemorySwap": limits.memory_mb * MIB}},
        "cpu": {"HostConfig": {"CpuPeriod": _CPU_PERIOD, "CpuQuota": round(limits.cpus * _CPU_PERIOD)}},
        "processes": {"HostConfig": {"PidsLimit": limits.processes}},
        # A core dump holds the verifier's memory.
        "core_dumps": {"HostConfig": {"Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}]}},
    }


def settings(
    image: Image, profile: Profile, labels: dict[str, str], engine: Engine | None = None
) -> Settings:
    """The body of the request that creates a container. Hiding the host's counters takes its `engine`."""
    body: Settings = {
        "Image": image.id,
        "Labels": labels,
        "Env": environment.variables(image, profile),
        "Tty": False,
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
        "HostConfig": {"Runtime": profile.runtime},
    }
    if profile.gpus:
        body["HostConfig"]["DeviceRequests"] = [_gpu_request(profile.gpus)]
    for measure in measures(image, profile).values():
        _merge(body, measure)
    if engine:
        _merge(body, counters.hidden(engine, image, profile))
        _merge(body, traces.grouped(engine))
    return body


def differences(asked: Settings, container: Settings) -> list[str]:
    """Where an inspected container departs from what was asked. Engines drop limits they can't enforce."""
    actual = {**container["Config"], "HostConfig": container["HostConfig"]}
    found = list(_differing({name: value for name, value in asked.items() if name != "Env"}, actual))
    found += environment.differences(asked["Env"], actual.get("Env") or ())
    for name in ("CapAdd", "Devices", "DeviceRequests"):
        if len(container["HostConfig"].get(name) or ()) > len(asked["HostConfig"].get(name, ())):
            found.append(name)
    if "seccomp=unconfined" in (container["HostConfig"].get("SecurityOpt") or ()):
        found.append("seccomp")
    stand_ins = {mount["Target"] for mount in asked["HostConfig"].get("Mounts", ()) if mount.get("ReadOnly")}
    return found + [f"a mount at {path}" for path in mounts_on_disk(container) if path not in stand_ins]


def mounts_on_disk(container: Settings) -> list[str]:
    return [mount["Destination"] for mount in container.get("Mounts") or () if mount["Type"] != "tmpfs"]


def _gpu_request(gpus: str) -> Settings:
    """`--gpus` as `docker run` reads it: all, a count, or device=ID,ID."""
    request: Settings = {"Capabilities": [["gpu"]]}
    if gpus == "all" or (gpus.isdecimal() and int(gpus) > 0):
        return request | {"Count": -1 if gpus == "all" else int(gpus)}
    if gpus.startswith("device=") and gpus != "device=":
        return request | {"DeviceIDs": gpus.removeprefix("device=").split(",")}
    raise BadInput(f"--gpus {gpus} is not understood.", "Give all, a count, or device=ID,ID.")


def _merge(into: Settings, part: Settings) -> None:
    for name, value in part.items():
        if isinstance(value, dict):
            _merge(into.setdefault(name, {}), value)
        else:
            into[name] = value


def _differing(asked: Any, actual: Any, name: str = "") -> Iterator[str]:
    if isinstance(asked, dict):
        for key, value in asked.items():
            yield from _differing(value, actual.get(key) if isinstance(actual, dict) else None, key)
    elif isinstance(asked, list) and isinstance(actual, list) and len(actual) >= len(asked):
        # An engine may add its own defaults, such as further ulimits.
        if not all(any(not any(_differing(item, other, name)) for other in actual) for item in asked):
            yield name
    elif asked != actual:
        yield name
