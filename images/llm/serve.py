"""Start llama.cpp's server inside the sandbox, and speak the protocol on its behalf."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from harness.adapters.model import Model
from harness.adapters.serving import serve

HERE = Path(__file__).parent
# The sandbox may have no loopback interface.
SOCKET = "/tmp/llama.sock"


class _Connection(HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(SOCKET)


def exchange(method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    with closing(_Connection("llama")) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()


def post(body: dict[str, object]) -> tuple[int, bytes]:
    try:
        return exchange("POST", "/v1/chat/completions", json.dumps(body).encode())
    except (OSError, HTTPException) as error:
        # The server is gone. Ending too makes the harness start both again.
        print(f"llama-server stopped answering: {error}", file=sys.stderr, flush=True)
        os._exit(1)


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
            "KMP_AFFINITY": "disabled",  # LLVM's OpenMP aborts on the processors' layout that gVisor shows.
            "LLAMA_ARG_FLASH_ATTN": "off",  # On a CPU it slows the reply to a long prompt.
        },
    )
    try:
        while server.poll() is None:
            with suppress(OSError, HTTPException):
                if exchange("GET", "/health")[0] == 200:
                    break
            time.sleep(0.05)
        else:
            sys.exit(f"llama-server stopped with status {server.returncode} before it had loaded the model.")
        serve(Model(post, **settings["model"]))
    finally:
        server.kill()


if __name__ == "__main__":
    main()
