"""Hiding the host's counters. A verifier can encode data in them, which a later container could read."""

import hashlib
import io
import os
import tarfile
from typing import Any

from docker.errors import NotFound

from harness.profile import Profile
from harness.sandbox import host
from harness.sandbox.contents import unstarted
from harness.sandbox.engine import Engine, engine_errors
from harness.sandbox.images import Image

# A list of masked paths replaces the engine's own, so this one starts with those of Docker 20.10 to 28.
_DOCKER_MASKS = (
    *("/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats"),
    *("/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats"),
    *("/sys/devices/virtual/powercap", "/sys/firmware"),
)
_COUNTERS = (
    *("/proc/buddyinfo", "/proc/diskstats", "/proc/fs", "/proc/irq", "/proc/key-users", "/proc/locks"),
    *("/proc/pressure", "/proc/schedstat", "/proc/softirqs", "/proc/spl", "/proc/swaps"),
    *("/proc/vmstat", "/proc/zoneinfo"),
    *("/proc/sys/fs/aio-nr", "/proc/sys/fs/dentry-state", "/proc/sys/fs/file-nr", "/proc/sys/fs/inode-nr"),
    *("/proc/sys/fs/inode-state", "/proc/sys/fs/quota", "/proc/sys/kernel/pty/nr"),
    *("/proc/sys/kernel/random/entropy_avail", "/sys/kernel"),
    *("/sys/fs/btrfs", "/sys/fs/ext4", "/sys/fs/f2fs", "/sys/fs/xfs"),
)
_VOLUME = "holdout-harness-proc-"
_CPUS = "/sys/devices/system/cpu"
_CPU_COUNTERS = ("acpi_cppc", "cpuidle", "thermal_throttle")
_FROZEN_FILES = ("/proc/stat", "/proc/meminfo", "/proc/loadavg", "/proc/uptime")


def hidden(engine: Engine, image: Image, profile: Profile) -> dict[str, Any]:
    """Settings that mask the counters, or put fixed stand-ins where libraries would fail on a masked file.

    The stand-ins lie in a volume, which is the one way to put files on any engine's host.
    """
    if host.is_gvisor(engine, profile.runtime):  # gVisor has its own /proc and /sys.
        return {}
    with engine_errors("store the sandbox's stand-ins for /proc"):
        info = host.info_of(engine)
        folder = _store(engine, image, _stand_ins(info["NCPU"], info["MemTotal"] // 1024))
    sources = {path: folder + path for path in _FROZEN_FILES}
    masks = [f"{_CPUS}/cpu{cpu}/{name}" for cpu in range(info["NCPU"]) for name in _CPU_COUNTERS]
    masks.append(f"{_CPUS}/cpufreq")
    if not profile.gpus:  # A GPU's driver looks for its module and its device there.
        masks.append("/sys/module")
        # Each disk and memory node has counters, under names that vary. The processors' layout stays in sight.
        sources |= {"/sys/devices": f"{folder}/sys/devices", _CPUS: _CPUS}
    mounts = [
        {"Type": "bind", "Source": source, "Target": target, "ReadOnly": True}
        for target, source in sources.items()
    ]
    return {"HostConfig": {"Mounts": mounts, "MaskedPaths": [*_DOCKER_MASKS, *_COUNTERS, *masks]}}


def stand_in_files(engine: Engine) -> list[str]:
    """Where the stand-ins lie on the engine's host."""
    volumes = engine.volumes(filters={"name": _VOLUME})["Volumes"] or ()
    return [volume["Mountpoint"] + path for volume in volumes for path in _FROZEN_FILES]


def _stand_ins(cpus: int, memory_kb: int) -> bytes:
    """A tar of the files of an idle host of this size, in the formats of proc(5)."""
    processors = "".join(f"{name}{' 0' * 10}\n" for name in ["cpu ", *(f"cpu{n}" for n in range(cpus))])
    memory = dict.fromkeys(("MemTotal", "MemFree", "MemAvailable"), memory_kb) | dict.fromkeys(
        ("Buffers", "Cached", "Active", "Inactive", "SwapTotal", "SwapFree", "Shmem", "Slab", "SReclaimable"),
        0,
    )
    files = {
        "proc/stat": f"{processors}intr 0\nctxt 0\nbtime 0\nprocesses 0\nprocs_running 1\nprocs_blocked 0\n"
        f"softirq{' 0' * 11}\n",
        "proc/meminfo": "".join(f"{name + ':':<16}{size:>8} kB\n" for name, size in memory.items()),
        "proc/loadavg": "0.00 0.00 0.00 1/1 1\n",
        "proc/uptime": "1.00 1.00\n",  # The second number is the host's idle time.
        f"{_CPUS[1:]}/.mount-point": "",
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


def _store(engine: Engine, image: Image, archive: bytes) -> str:
    """The folder on the engine's host that holds `archive` unpacked. It is filled once, for every run."""
    name = f"{_VOLUME}{hashlib.sha256(archive).hexdigest()[:16]}"
    # A killed harness may leave the volume half filled, so a second, empty volume marks it as complete.
    complete = f"{name}-complete"
    try:
        engine.inspect_volume(complete)
        return str(engine.inspect_volume(name)["Mountpoint"])
    except NotFound:
        pass
    volume = engine.create_volume(name)
    target = f"/{os.urandom(8).hex()}"  # The image can't have a file, link or volume in the way.
    mount = {"Type": "volume", "Source": name, "Target": target}
    with unstarted(engine, image.id, image.volumes, mount) as container:
        engine.put_archive(container, target, archive)
    engine.create_volume(complete)
    return str(volume["Mountpoint"])
