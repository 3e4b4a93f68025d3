"""The machine behind an engine: its runtimes, its size, and who else is on it."""

import grp
import os
import posixpath
import pwd
import re
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness.errors import NotReady, Refused
from harness.files import MIB
from harness.profile import USER, Limits, Profile
from harness.sandbox.engine import Engine, connect, engine_errors, is_local, ping, require_fit_for_holdout
from harness.text import excerpt

UNSEEN_USERS = "anyone on the engine's host, whose users can't be seen from here"

_PROC = Path("/proc")
_LOGIN_DEFS = Path("/etc/login.defs")
_GVISOR = re.compile(r"runsc([-_.].*)?|io\.containerd\.runsc\.v\d+")
_PRIVATE_VMS = ("Docker Desktop", "OrbStack")
_SYSTEMD_DYNAMIC_USERS = range(61184, 65520)
_SANDBOX_UID = int(USER.partition(":")[0])
_OPTIONS = {
    "cpus": ("--cpus", "CPUs"),
    "memory_mb": ("--memory", "MiB of memory"),
    "tmp_mb": ("--scratch", "MiB of scratch space"),
    "shm_mb": ("--scratch", "MiB of shared memory"),
    "processes": ("--processes", "processes"),
}


def is_podman(engine: Engine) -> bool:
    return "BuildahVersion" in info_of(engine)


def has_containerd_store(engine: Engine) -> bool:
    return "io.containerd.snapshotter" in str(info_of(engine).get("DriverStatus"))


def is_rootless(engine: Engine) -> bool:
    return "name=rootless" in (info_of(engine).get("SecurityOptions") or ())


def usable_runtimes(engine: Engine) -> dict[str, Any]:
    """The runtimes that a container can ask for, by name."""
    info = info_of(engine)
    listed = info.get("Runtimes") or {}
    if is_podman(engine):  # It lists every runtime that it has heard of, and its service only ever uses one.
        return {info["DefaultRuntime"]: listed.get(info["DefaultRuntime"], {})}
    return listed


def plain_runtime(engine: Engine) -> str:
    """The runtime to use where gVisor is not wanted: runc, or the only one that Podman has, usually crun."""
    return str(info_of(engine)["DefaultRuntime"]) if is_podman(engine) else Profile().runtime


def default_runtime() -> str | None:
    """The local engine's runtime if it offers no choice, for a profile that is fixed before the run connects."""
    with suppress(NotReady, Refused), connect(allow_remote=False) as engine, engine_errors("connect"):
        # A ping is much quicker than `info_of`.
        if "Libpod-Api-Version" in ping(engine):
            return plain_runtime(engine)
    return None


def gvisor_runtime(engine: Engine) -> str | None:
    """The name of the engine's gVisor runtime. Of several, `runsc`, or else the one with the fewest options."""
    runtimes = usable_runtimes(engine)
    return min(
        (name for name, entry in runtimes.items() if _runs_gvisor(name, entry)),
        key=lambda name: (name != "runsc", len(runtimes[name].get("runtimeArgs") or ()), name),
        default=None,
    )


def is_gvisor(engine: Engine, runtime: str) -> bool:
    """Whether the program that the engine starts for `runtime` is gVisor's."""
    runtimes = info_of(engine).get("Runtimes") or {}
    if runtime in runtimes:
        return _runs_gvisor(runtime, runtimes[runtime])
    # Since Docker 23 a containerd shim can be named directly, with no entry in daemon.json.
    return runtime.startswith("io.containerd.") and bool(_GVISOR.fullmatch(runtime))


def onlookers(engine: Engine, runtime: str) -> list[str]:
    """Who could read a verifier's process names in `ps` now: user names, or `UNSEEN_USERS`."""
    if is_gvisor(engine, runtime):
        return []
    info = info_of(engine)
    if is_local(engine) and info.get("OperatingSystem", "").startswith(_PRIVATE_VMS):
        return []
    if not runs_here(engine):
        return [UNSEEN_USERS]
    try:
        options = _proc_options()
    except PermissionError:
        return [UNSEEN_USERS]
    # The kernel lists `hidepid` only where it is on, and `gid` names a group that is exempt from it.
    users = _members(int(options.get("gid", 0))) if "hidepid" in options else set(_active_users())
    trusted, first = _trusted_users(), _first_ordinary_uid()
    return sorted(
        _name(uid) or f"uid {uid}"
        for uid in users - trusted
        if uid >= first and uid not in _SYSTEMD_DYNAMIC_USERS
    )


def runs_here(engine: Engine) -> bool:
    """Whether the engine's processes are in this process's /proc. A socket file can lead out of a container or VM."""
    if sys.platform != "linux" or not is_local(engine):
        return False
    info, here = info_of(engine), os.uname()
    if (info.get("Name"), info.get("KernelVersion")) != (here.nodename, here.release):
        return False
    return bool(engines_pid(engine))


def engines_pid(engine: Engine) -> int:
    """The process behind a local engine's socket. The kernel gives 0 for one outside our pid namespace."""
    with engine_errors("connect"), socket.socket(socket.AF_UNIX) as link:
        link.connect(engine.get_adapter(engine.base_url).socket_path)  # type: ignore[attr-defined]
        pid, _, _ = struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return int(pid)


def require_fit(engine: Engine, profile: Profile, *, secret: bool) -> None:
    """Refuse a host that can't supply the profile or, for `secret` fixtures, that would show them to others."""
    require_capacity(engine, profile.limits)
    if not secret:
        return
    require_fit_for_holdout(engine, info_of(engine))
    if not profile.process_list_waived and (users := onlookers(engine, profile.runtime)):
        raise Refused(
            f"Under {profile.runtime}, a verifier can show fixtures in the process list, "
            f"which these users can read: {excerpt(', '.join(users), 200)}.",
            "Use gVisor (--runtime runsc), mount /proc with hidepid=2, or wait until they have logged out. "
            "--allow-open-process-list runs it anyway, and the signed result then says so.",
        )


def require_capacity(engine: Engine, limits: Limits) -> None:
    """Refuse limits that the host can't supply. The engine accepts them, and a result would record them."""
    short = {name: most for name, most in capacity(engine).items() if getattr(limits, name) > most}
    if short:
        asked = " and ".join(f"{getattr(limits, name):.10g} {_OPTIONS[name][1]}" for name in short)
        present = " and ".join(f"{most} {_OPTIONS[name][1]}" for name, most in short.items())
        options = " and ".join(dict.fromkeys(_OPTIONS[name][0] for name in short))
        raise NotReady(
            f"The limits promise a container {asked}, but the engine's host can supply only {present}.",
            f"Lower {options}, or use a larger machine. A holdout's limits are set when it is sealed.",
        )


def fit_profile(engine: Engine, profile: Profile, *, choose_runtime: bool) -> Profile:
    """Lower the default limits to fit, and use gVisor if the engine has it and no runtime was asked for.

    Under runc, a container can read counters that an earlier holdout run drove. Few gVisor set-ups have GPUs.
    """
    if choose_runtime:
        gvisor = None if profile.gpus else gvisor_runtime(engine)
        profile = replace(profile, runtime=gvisor or plain_runtime(engine))
    return replace(profile, limits=fit_defaults(engine, profile.limits))


def fit_defaults(engine: Engine, limits: Limits) -> Limits:
    """Lower the limits that are at their default to what the host has. The others are the user's choice."""
    default = Limits()
    return limits.changed(
        **{
            name: most
            for name, most in capacity(engine).items()
            if getattr(limits, name) == getattr(default, name) > most
        }
    )


@lru_cache(maxsize=1)  # The engine starts three programs to answer.
def info_of(engine: Engine) -> dict[str, Any]:
    with engine_errors("describe itself"):
        return dict(engine.info())


def capacity(engine: Engine) -> dict[str, int]:
    info = info_of(engine)
    # Scratch space is held in memory.
    most = {"cpus": info["NCPU"]} | dict.fromkeys(("memory_mb", "tmp_mb", "shm_mb"), info["MemTotal"] // MIB)
    if runs_here(engine):
        with suppress(OSError):
            ceilings = (_PROC / "sys/kernel" / name for name in ("pid_max", "threads-max"))
            most["processes"] = min(int(path.read_text()) for path in ceilings)
    return most


def _runs_gvisor(name: str, entry: dict[str, Any]) -> bool:
    # Docker 25 and later pass on what `RUNTIME features` prints, in which runc and crun name themselves.
    if re.search(r"org\.opencontainers\.runc\.version|run\.oci\.crun\.version", str(entry.get("status"))):
        return False
    # Docker describes a runtime that is set up as a shim with an empty entry, which leaves only its name.
    program = entry.get("path") or entry.get("runtimeType") or name
    return bool(_GVISOR.fullmatch(posixpath.basename(program)))


def _proc_options() -> dict[str, str]:
    """How /proc is mounted for the host's users. A service can have a /proc of its own, so ask process 1."""
    try:
        mounts = (_PROC / "1/mountinfo").read_text(errors="replace")
    except OSError:
        mounts = (_PROC / "self/mountinfo").read_text(errors="replace")
        if re.search(r"^(\S+ ){4}/ .* master:\d+ ", mounts, re.M):
            raise PermissionError("Only this service's own mounts can be read.") from None
    found = re.findall(r"^(?:\S+ ){4}/proc .* - proc \S+ (\S+)$", mounts, re.M)
    return dict(option.partition("=")[::2] for option in "".join(found[-1:]).split(","))


def _active_users() -> Iterator[int]:
    """The real uid of each live process that is not in a container."""
    own_map = _uid_map(_PROC / "self")
    for process in _PROC.glob("[0-9]*"):
        with suppress(OSError):  # The process has ended.
            lines = (process / "status").read_bytes().decode(errors="replace").split("\n")
            status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
            uid = int(status["Uid"][0])
            # Any user can make a pid namespace and keep the host's /proc, but only inside a user namespace.
            contained = len(status.get("NSpid", ())) > 1 and (_uid_map(process) == own_map or not _name(uid))
            if not contained and (status["State"][0], status["Threads"]) != ("Z", ["1"]):
                yield uid


def _uid_map(process: Path) -> str:
    with suppress(FileNotFoundError):  # The kernel has no user namespaces.
        return (process / "uid_map").read_text()
    return ""


def _members(gid: int) -> set[int]:
    names: list[str] = []
    with suppress(KeyError):
        names = grp.getgrgid(gid).gr_mem
    return {user.pw_uid for user in pwd.getpwall() if user.pw_gid == gid or user.pw_name in names}


def _trusted_users() -> set[int]:
    """This user, the one who became this user through sudo or su, and the sandbox's."""
    behind = [os.environ.get("SUDO_UID", "")]
    with suppress(OSError):
        behind.append((_PROC / "self/loginuid").read_text())
    return {os.getuid(), _SANDBOX_UID, *(int(uid) for uid in behind if uid.isdecimal())}


def _first_ordinary_uid() -> int:
    with suppress(OSError):
        if found := re.search(r"^\s*UID_MIN\s+(\d+)", _LOGIN_DEFS.read_text(errors="replace"), re.M):
            return int(found[1])
    return 1000


def _name(uid: int) -> str | None:
    with suppress(KeyError):
        return pwd.getpwuid(uid).pw_name
    return None
