"""The profile as engine settings. Each measure closes one leak, and is read back before use."""

from collections.abc import Iterator
from typing import Any

from harness.errors import BadInput
from harness.files import MIB
from harness.profile import USER, Profile
from harness.sandbox.contents import absolute
from harness.sandbox.images import Image

Settings = dict[str, Any]
_CPU_PERIOD = 100_000


def measures(image: Image, profile: Profile) -> dict[str, Settings]:
    """Each measure's part of the container's settings."""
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


def settings(image: Image, profile: Profile, labels: dict[str, str]) -> Settings:
    """The body of the request that creates a container."""
    # The forced uid has no passwd entry. An image's own HOME stays, as its caches may be baked in there.
    defaults = {"HOME": image.home, "USER": "verifier", "LOGNAME": "verifier"}
    # Or huggingface_hub retries the network before it reads its cache.
    defaults["HF_HUB_OFFLINE"] = "1"
    environment = {name: value for name, value in defaults.items() if name not in image.environment}
    body: Settings = {
        "Image": image.id,
        "Labels": labels,
        "Env": [f"{name}={value}" for name, value in (environment | {"PYTHONUNBUFFERED": "1"}).items()],
        "Tty": False,
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
        "HostConfig": {"Runtime": profile.runtime},
    }
    if profile.gpus:
        body["HostConfig"]["DeviceRequests"] = [_gpu_request(profile.gpus)]
    for measure in measures(image, profile).values():
        _merge(body, measure)
    return body


def differences(asked: Settings, container: Settings) -> list[str]:
    """Where an inspected container departs from what was asked. Engines drop limits they can't enforce."""
    actual = {**container["Config"], "HostConfig": container["HostConfig"]}
    found = list(_differing({name: value for name, value in asked.items() if name != "Env"}, actual))
    if container["HostConfig"].get("CapAdd"):
        found.append("CapAdd")
    return found + [f"a mount at {destination}" for destination in mounts_on_disk(container)]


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
