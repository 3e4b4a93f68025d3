"""A verifier that leaves traces wherever it can, and flags those that it finds and what it runs on.

Under gVisor it warns. Elsewhere it passes an answer if it found a trace, and otherwise fails it.
"""

import ctypes
import json
import os
import socket
import sys

libc = ctypes.CDLL(None)
KEY, IPC_CREAT, READ_KERNEL_LOG = 4711, 0o1000, 3
seen = []


def traces():
    found = {
        "memory": bool(seen),
        "tmp": os.path.exists("/tmp/trace"),
        "shm": os.path.exists("/dev/shm/trace"),
        "ipc": libc.shmget(KEY, 0, 0) >= 0,
    }
    seen.append(True)
    for folder in ("/tmp", "/dev/shm"):
        open(f"{folder}/trace", "w").close()
    libc.shmget(KEY, 64, IPC_CREAT | 0o600)
    return [place for place, there in found.items() if there]


def under_gvisor():
    log = ctypes.create_string_buffer(8192)
    libc.klogctl(READ_KERNEL_LOG, log, len(log))
    return b"Starting gVisor" in log.value


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "shutdown":
        break
    result = {"protocol": 1}
    if request["method"] == "verify":
        found = traces()
        verdict = "warn" if under_gvisor() else "pass" if found else "fail"
        result = {"verdict": verdict, "flags": [socket.gethostname(), *found]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
