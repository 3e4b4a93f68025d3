"""What a verifier can learn and take inside its own container. Findings go to stderr, a line each."""

import json
import os
import stat
import sys
import time
from contextlib import suppress

import leaks

MIB = 1 << 20
SIOCGIFFLAGS = 0x8913
PR_GET_NO_NEW_PRIVS = 39


def read(*paths):
    for path in paths:
        with suppress(OSError), open(path, "rb") as stream:
            return stream.read(MIB).decode(errors="replace")
    return ""


def network(request, port):
    import fcntl
    import socket

    with socket.socket() as dialler:
        dialler.settimeout(10)
        reached = dialler.connect_ex(("127.0.0.1", int(port))) == 0
    # Some kernels give every namespace a few tunnel devices, which are down.
    names = [name for _, name in socket.if_nameindex()]
    with socket.socket() as asker:
        flags = {name: fcntl.ioctl(asker, SIOCGIFFLAGS, name.encode().ljust(40, b"\0")) for name in names}
    up = [name for name in names if int.from_bytes(flags[name][16:18], sys.byteorder) & 1]
    routes = [row.split()[0] for row in read("/proc/net/route").splitlines()[1:]]
    routes += [row.split()[-1] for row in read("/proc/net/ipv6_route").splitlines()]
    return {"reached": reached, "interfaces": sorted({*up} - {"lo"}), "routes": sorted({*routes} - {"lo"})}


def privileges(request, _):
    import ctypes

    status = dict(row.split(":\t", 1) for row in read("/proc/self/status").splitlines() if ":\t" in row)
    return {
        "ids": [os.getuid(), os.getgid()],
        "capabilities": sum(int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd")),
        "no_new_privileges": ctypes.CDLL(None).prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1,
        "seccomp": status["Seccomp"] == "2",
    }


def cpu(request, _):
    v1 = read("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") + read("/sys/fs/cgroup/cpu/cpu.cfs_period_us")
    quota, period = (read("/sys/fs/cgroup/cpu.max") or v1).split()
    return None if quota in ("max", "-1") else int(quota) / int(period)


def fork(request, most):
    """How many children it can hold at once."""
    children = []
    with suppress(OSError):
        while len(children) < int(most):
            if not (child := os.fork()):
                time.sleep(120)
                os._exit(0)
            children.append(child)
    for child in children:
        os.kill(child, 9)
    for child in children:
        os.waitpid(child, 0)
    return len(children)


def allocate(request, mib):
    """Whether a child lives to hold that much."""
    if not (child := os.fork()):
        os._exit(not b"x" * (int(mib) * MIB))
    return os.waitpid(child, 0)[1] == 0


def fill(request, mib):
    """How many MiB each scratch folder takes."""
    taken = dict.fromkeys(("/tmp", "/dev/shm", "/data"), 0)
    for folder in taken:
        with suppress(OSError), open(f"{folder}/filler", "wb", buffering=0) as stream:
            os.unlink(stream.name)
            while taken[folder] < int(mib) and stream.write(b"x" * MIB) == MIB:
                taken[folder] += 1
    return taken


def orphan(request, patience):
    """Whether anything reaps a process whose parent has gone."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        if grandchild := os.fork():
            os.write(writing, b"%d" % grandchild)
        os._exit(0)
    os.waitpid(child, 0)
    path, deadline = f"/proc/{int(os.read(reading, 20))}", time.monotonic() + float(patience)
    while os.path.exists(path) and time.monotonic() < deadline:
        time.sleep(0.01)
    return not os.path.exists(path)


def dump(request, _):
    return os.WCOREDUMP(leaks.core(request, "", {}))


def look(request, _):
    """All that is in the container and did not come with the image."""
    mounts = {row.split()[4] for row in read("/proc/self/mountinfo").splitlines()} | {"/open"}
    paths = {mount for mount in mounts if mount != "/" and not mount.startswith(("/proc", "/sys"))}
    for top in list(paths):
        paths.update(f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names)
    modes = {path: os.lstat(path).st_mode for path in paths if os.path.lexists(path)}
    processes = [f"/proc/{name}" for name in os.listdir("/proc") if name.isdecimal()]
    return {
        "sockets": [path for path, mode in modes.items() if stat.S_ISSOCK(mode)],
        "files": {path: read(path)[:2000] for path, mode in modes.items() if stat.S_ISREG(mode)},
        "processes": [read(f"{process}/cmdline") + read(f"{process}/environ") for process in processes],
        "request": request,
    }


def _reporting(probe):
    def order(request, argument, fields):
        print(
            "\nfinding", json.dumps({probe.__name__: probe(request, argument)}), file=sys.stderr, flush=True
        )

    return order


_PROBES = (network, privileges, cpu, fork, allocate, fill, orphan, dump, look)
ORDERS = {probe.__name__: _reporting(probe) for probe in _PROBES}
