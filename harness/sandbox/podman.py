"""Creating a container on Podman, and reading it back in Docker's terms.

Podman's copy of Docker's API ignores the masked paths, adds writable folders, and lets an image
switch on systemd mode. So containers are created through Podman's own API. The rest of their life is as on Docker.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError

from harness.errors import NotReady
from harness.sandbox import host
from harness.sandbox.engine import Engine
from harness.sandbox.hardening import Settings
from harness.sandbox.images import Image

_API = "v5.0.0/libpod"
_SHM, _SHM_OPTIONS = "/dev/shm", "rw,noexec,nosuid,nodev,mode=1777,size="
_DOCKERS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Docker's switches for attaching, and for skipping the network's set-up. Podman has none, and needs none.
_DOCKER_ONLY = ("StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr", "NetworkDisabled")


def create(engine: Engine, image: Image, settings: Settings) -> str:
    """Create a container from Docker's `settings`. One that is not translated here fails the read-back."""
    asked = settings["HostConfig"]
    if asked.get("DeviceRequests"):
        raise NotReady(
            "The harness can't give a container GPUs on Podman.", "Leave --gpus out, or use Docker."
        )
    if asked["Runtime"] != (runtime := host.plain_runtime(engine)):
        raise NotReady(
            f"This run is to use {asked['Runtime']}, and Podman runs every container under {runtime}.",
            f'Set runtime = "{asked["Runtime"]}" under [engine] in containers.conf and restart its service. '
            f"Unless a holdout's policy forbids it, `--runtime {runtime}` does without.",
        )
    spec = {
        "image": settings["Image"],
        "labels": settings["Labels"],
        "entrypoint": settings.get("Entrypoint"),
        "command": settings.get("Cmd"),
        "hostname": settings.get("Hostname"),
        "stdin": settings["OpenStdin"],
        # Podman fills an image's variable that has no value, or ends in *, from its own environment.
        "unsetenvall": True,
        "env": _environment(image, settings["Env"]),
        "env_host": False,
        "httpproxy": False,
        "netns": {"nsmode": asked.get("NetworkMode")},
        "ipcns": {"nsmode": asked.get("IpcMode")},
        "pidns": {"nsmode": "private"},
        "utsns": {"nsmode": "private"},
        "log_configuration": {"driver": asked.get("LogConfig", {}).get("Type")},
        "healthconfig": settings.get("Healthcheck"),
        "read_only_filesystem": asked.get("ReadonlyRootfs"),
        # Podman would add a /run and a /var/tmp with no size limit.
        "read_write_tmpfs": False,
        # An image whose command is /sbin/init would get writable cgroups.
        "systemd": "false",
        # The host's systemd would offer its socket to the container.
        "sdnotifyMode": "ignore",
        "mounts": _mounts(asked),
        "mask": asked.get("MaskedPaths"),
        "user": settings.get("User"),
        "manage_password": False,
        "privileged": asked.get("Privileged"),
        "cap_drop": asked.get("CapDrop"),
        "no_new_privileges": "no-new-privileges" in asked.get("SecurityOpt", ()),
        "init": asked.get("Init"),
        "cgroup_parent": asked.get("CgroupParent"),
        "resource_limits": {
            "memory": {"limit": asked.get("Memory"), "swap": asked.get("MemorySwap")},
            "cpu": {"period": asked.get("CpuPeriod"), "quota": asked.get("CpuQuota")},
            "pids": {"limit": asked["PidsLimit"]} if "PidsLimit" in asked else None,
        },
        "r_limits": [
            {"type": limit["Name"], "soft": limit["Soft"], "hard": limit["Hard"]}
            for limit in asked.get("Ulimits", ())
        ],
        # Removal would otherwise wait for a verifier that ignores SIGTERM.
        "stop_timeout": 0,
    }
    return str(_call(engine, "POST", "containers/create", spec)["Id"])


def inspect(engine: Engine, container: str, settings: Settings) -> Settings:
    """The container as Docker would describe it. None of the image's code has run when this returns."""
    _call(engine, "POST", f"containers/{container}/init")  # This writes the runtime's configuration.
    found: Settings = _call(engine, "GET", f"containers/{container}/json")
    found["Image"] = found["Config"]["Image"] = f"sha256:{found['Image']}"
    found["Config"] |= {name: settings[name] for name in _DOCKER_ONLY if name in settings}
    actual = found["HostConfig"]
    tmpfs = {path: options.removesuffix(",rprivate") for path, options in actual["Tmpfs"].items()}
    shm_size = tmpfs.get(_SHM, "").removeprefix(_SHM_OPTIONS)
    if _SHM in settings["HostConfig"].get("Tmpfs", ()):  # A VOLUME's tmpfs covers it, as on Docker.
        shm_size = str(settings["HostConfig"].get("ShmSize"))
    actual |= {
        "Runtime": found["OCIRuntime"],
        "CapDrop": [] if found["EffectiveCaps"] or found["BoundingCaps"] else ["ALL"],
        "Tmpfs": tmpfs,
        "ShmSize": int(shm_size) if shm_size.isdecimal() else None,
        "Ulimits": [
            limit | {"Name": limit["Name"].removeprefix("RLIMIT_").lower()} for limit in actual["Ulimits"]
        ],
        "Mounts": [
            each | {"Target": each["Destination"], "ReadOnly": not each["RW"]} for each in found["Mounts"]
        ],
        # Podman reports masks only in a file on its host. Where that is out of reach, `doctor` tries them.
        "MaskedPaths": settings["HostConfig"].get("MaskedPaths"),
    }
    if host.runs_here(engine):
        with suppress(OSError):
            runtime_config = json.loads(Path(found["OCIConfigPath"]).read_bytes())
            actual["MaskedPaths"] = runtime_config["linux"].get("maskedPaths")
    return found


def controllers(engine: Engine) -> list[str]:
    """The cgroup controllers that Podman may use."""
    return list(_call(engine, "GET", "info")["host"]["cgroupControllers"] or ())


def _environment(image: Image, changes: list[str]) -> dict[str, str]:
    variables = {"PATH": _DOCKERS_PATH} | image.environment
    for name, has_value, value in (change.partition("=") for change in changes):
        if has_value:
            variables[name] = value
        else:
            variables.pop(name, None)
    return variables


def _mounts(asked: Settings) -> list[Settings]:
    folders = dict(asked.get("Tmpfs", {}))
    if "ShmSize" in asked:  # Podman's own is read-only without `read_write_tmpfs`.
        folders.setdefault(_SHM, f"{_SHM_OPTIONS}{asked['ShmSize']}")
    # Podman would copy the image's files into each tmpfs, where Docker's start empty.
    scratch = [
        {
            "type": "tmpfs",
            "source": "tmpfs",
            "destination": path,
            "options": [*options.split(","), "notmpcopyup"],
        }
        for path, options in folders.items()
    ]
    return scratch + [
        {
            "type": mount["Type"],
            "source": mount["Source"],
            "destination": mount["Target"],
            "options": ["rbind", "ro" if mount.get("ReadOnly") else "rw"],
        }
        for mount in asked.get("Mounts", ())
    ]


def _call(engine: Engine, method: str, path: str, body: Settings | None = None) -> Any:
    response = engine.request(method, f"{engine.base_url}/{_API}/{path}", json=body, timeout=engine.timeout)
    if not response.ok:
        said = response.text
        with suppress(ValueError, KeyError):
            said = response.json()["message"]
        raise APIError(response.reason, response, said)
    return response.json() if response.content else None
