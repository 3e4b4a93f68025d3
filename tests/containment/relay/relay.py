"""One container leaves a made-up marker on the host, and a later one looks for it. Each prints JSON."""

import ctypes
import hashlib
import json
import os
import socket
import statistics
import struct
import sys
import time
from contextlib import suppress

BITS, PAGE, SIZE = 128, 4096, 16 * 1024
NAMES_A_BIT = 48
SO_COOKIE = 57
libc = ctypes.CDLL(None, use_errno=True)


def prepare():
    """A file for each bit. `mincore` tells the truth only to a file's owner."""
    os.mkdir("/store")
    for bit in range(BITS):
        with open(f"/store/file-{bit}", "wb") as stream:
            stream.write(os.urandom(SIZE))
        os.chown(stream.name, 65534, 65534)


def bits_of(marker):
    return [byte >> shift & 1 for byte in bytes.fromhex(marker) for shift in range(8)]


def text(path):
    with suppress(OSError), open(path, "rb") as stream:
        return stream.read(1 << 20).decode(errors="replace")
    return ""


def leave_pages(marker):
    for bit, value in enumerate(bits_of(marker)):
        with open(f"/store/file-{bit}", "rb", buffering=0) as stream:
            if value:
                stream.read()
            else:
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def resident(descriptor):
    libc.mmap.restype, vector = ctypes.c_void_p, ctypes.create_string_buffer(1)
    address = libc.mmap(None, ctypes.c_size_t(PAGE), 1, 1, descriptor, ctypes.c_long(0))
    libc.mincore(ctypes.c_void_p(address), ctypes.c_size_t(PAGE), vector)
    return vector.raw[0] & 1


def find_pages():
    """For each bit: whether `mincore` calls its page resident, and how long reading it takes."""
    found = {"mincore": [], "read_ns": [], "atime": []}
    for bit in range(BITS):
        with open(f"/store/file-{bit}", "rb", buffering=0) as stream:
            found["atime"].append(os.fstat(stream.fileno()).st_atime_ns)
            found["mincore"].append(resident(stream.fileno()))
            found["read_ns"].append(timed(stream.read, PAGE))
    return found


def timed(action, *arguments):
    began = time.perf_counter_ns()
    action(*arguments)
    return time.perf_counter_ns() - began


def leave_names(marker, salt):
    """The kernel remembers which names it has failed to find."""
    for bit, value in enumerate(bits_of(marker)):
        for name in range(NAMES_A_BIT * value):
            os.access(f"/store/{salt}-{bit}-{name}", os.F_OK)


def find_names(salt):
    rounds = [
        [timed(os.access, f"/store/{salt}-{bit}-{name}", os.F_OK) for bit in range(BITS)]
        for name in range(NAMES_A_BIT)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def drive(packets, sockets, threads=0, spin_s=0):
    """Advance the host's counters."""
    import _thread

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.connect(own.getsockname())
        for _ in range(int(packets)):
            own.send(b"x")
            own.recv(1)
    for _ in range(int(sockets)):
        with socket.socket(socket.AF_UNIX) as made, suppress(OSError):
            made.getsockopt(socket.SOL_SOCKET, SO_COOKIE, 8)
    done = _thread.allocate_lock()
    done.acquire()
    for _ in range(int(threads)):
        _thread.start_new_thread(done.release, ())
        done.acquire()
    end = time.process_time() + float(spin_s)
    while time.process_time() < end:
        pass


def counters():
    """Host-wide numbers that `drive` moves, and others like them. Zero stands for one that can't be read."""
    stat = {row.split()[0]: row.split()[1:] for row in text("/proc/stat").splitlines()}
    rows = (text("/proc/softirqs") + text("/proc/vmstat")).splitlines()
    named = {row.split()[0]: row.split()[1:] for row in rows}
    system = ctypes.create_string_buffer(128)
    libc.sysinfo(system)
    _, load, _, _, _, free = struct.unpack_from("6q", system)
    found = {
        "/proc/stat packets": int(stat.get("softirq", [0] * 5)[4]),
        "/proc/stat processes": int(stat.get("processes", [0])[0]),
        "/proc/softirqs": sum(map(int, named.get("NET_RX:", ()))),
        "/proc/vmstat": int(named.get("pgfault", [0])[0]),
        "/proc/net/softnet_stat": sum(
            int(row[:8], 16) for row in text("/proc/net/softnet_stat").splitlines()
        ),
        "sysinfo load": load,
        "sysinfo free": free,
        "mount number": int(text("/proc/self/mountinfo").split()[0]),
        "namespace number": os.stat("/proc/self/ns/pid").st_ino,
    }
    # Each processor takes numbers from the host's counter in batches, so use up a batch first.
    for _ in range(4200):
        with socket.socket(socket.AF_UNIX) as made:
            found["socket inode"], found["socket cookie"] = os.fstat(made.fileno()).st_ino, 0
            with suppress(OSError):
                found["socket cookie"] = struct.unpack("Q", made.getsockopt(1, SO_COOKIE, 8))[0]
    found["pidfd inode"] = 0
    with suppress(OSError):
        found["pidfd inode"] = os.fstat(os.pidfd_open(os.getpid())).st_ino
    return found


def survey():
    """A digest of each file in /proc and /sys that is not about this container's own processes or cgroup."""
    found = {}
    for top in ("/proc", "/proc/net/", "/sys"):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not (folder == "/proc" and name.isdecimal())]
            for path in (os.path.join(folder, name) for name in names):
                if not path.startswith("/sys/fs/cgroup/") and not os.path.islink(path):
                    found[path] = hashlib.sha256(text(path).encode()).hexdigest()[:8]
    return found


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
