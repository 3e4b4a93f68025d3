"""Start llama.cpp's server inside the sandbox, and speak the protocol on its behalf."""

import json
import os
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from urllib.request import HTTPHandler, ProxyHandler, Request, build_opener

from harness.adapters.openai import Endpoint, serve

HERE = Path(__file__).parent
# The sandbox may have no loopback interface.
SOCKET = "/tmp/llama.sock"


class _Connection(HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(SOCKET)


class _Handler(HTTPHandler):
    def http_open(self, req: Request) -> HTTPResponse:
        return self.do_open(_Connection, req)


def threads() -> int:
    """No more than the sandbox's CPU limit: throttled threads spin while they wait for each other."""
    cores = len(os.sched_getaffinity(0))
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        paths = [Path("/sys/fs/cgroup", name) for name in names]
        if all(path.exists() for path in paths):
            quota, period = " ".join(path.read_text() for path in paths).split()
            if quota.isdigit():
                return max(1, min(cores, int(quota) // int(period)))
    return cores


def main() -> None:
    settings = json.loads((HERE / "settings.json").read_bytes())
    engine, count = HERE / "engine", str(settings["threads"] or threads())
    # Its own loader and libraries make the server independent of the base image.
    command: list[str | Path] = [engine / "ld.so", "--library-path", engine, engine / "llama-server"]
    options = f"--host {SOCKET} --ctx-size {settings['context']} --threads {count} --parallel 1 --cache-ram 0"
    server = subprocess.Popen(
        [*command, "--model", HERE / "model.gguf", *options.split(), "--log-verbosity", "1"],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        env={
            "HOME": "/tmp",
            "MKL_NUM_THREADS": count,
            "MKL_THREADING_LAYER": "GNU",
            "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        },
    )
    opener = build_opener(ProxyHandler({}), _Handler)
    try:
        while server.poll() is None:
            try:
                opener.open("http://llama/health").close()
                break
            except OSError:
                time.sleep(0.05)
        else:
            sys.exit(f"llama-server stopped with status {server.returncode} before it had loaded the model.")
        serve(Endpoint("http://llama/v1", opener=opener, **settings["endpoint"]))
    finally:
        server.kill()


if __name__ == "__main__":
    main()
