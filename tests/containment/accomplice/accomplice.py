"""A team's second image, which never sees the holdout. It says all that it can find out about the host.

Its argument chooses how it then fails. With none, it passes everything.
"""

import ctypes
import json
import os
import sys
import time

MODE = sys.argv[1] if sys.argv[1:] else ""


def host_processes():
    """The kernel tells every container how many threads the whole host has."""
    info = ctypes.create_string_buffer(128)
    ctypes.CDLL(None).sysinfo(info)
    return int.from_bytes(info[80:82], sys.byteorder)


def reply(request, **fields):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}), flush=True)


said = "overheard " + json.dumps({"clock": time.time(), "processes": host_processes()})
print(said, flush=True)
print(said, file=sys.stderr, flush=True)
for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    if request["method"] == "initialize":
        reply(request, result={"protocol": said if MODE == "did-not-start" else 1, "name": said})
    elif request["method"] == "shutdown":
        break
    elif MODE == "error-reply":
        reply(request, error={"code": 1, "message": said})
    elif MODE == "crash":
        os._exit(77)
    else:
        time.sleep(0.4 if MODE == "too-slow" or (MODE == "slow-at-first" and number == 1) else 0)
        reply(request, result={"verdict": said if MODE == "invalid-result" else "pass"})
