"""A private Docker engine, for tests that stop an engine or need other settings. It takes root.

with SecondEngine(engine, {"runtimes": {"runsc": {"path": program("runsc")}}}) as second:
    second.copy_image(puppet)
    cli("run", puppet, env=second.env)
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import docker

from support import need, program

_PATIENCE_S = 90


class SecondEngine:
    """`settings` go into its daemon.json. `first` is the usual engine, which lends images and a storage driver."""

    def __init__(self, first, settings=None, *, dockerd=None):
        need(os.geteuid() == 0, "root, to start a second Docker engine")
        self._first, self._extra = first, settings or {}
        # With `bridge: none` dockerd deletes docker0, so it gets a network namespace of its own, and
        # a TCP port of its own is out of reach. Its mounts end with its mount namespace.
        self._command = [program("unshare"), "--net", "--mount", dockerd or program("dockerd")]
        self._process = None

    def __enter__(self):
        # Not pytest's folder: a socket's path must fit in 108 bytes.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="engine-"))
        self.socket, self.data_root = folder / "docker.sock", folder / "data"
        self.env = {"DOCKER_HOST": f"unix://{self.socket}"}
        self.api = docker.APIClient(self.env["DOCKER_HOST"], version="1.41")
        settings = {
            "hosts": [self.env["DOCKER_HOST"]],
            "data-root": str(self.data_root),
            "exec-root": str(folder / "run"),
            "pidfile": str(folder / "pid"),
            # Where the system has a containerd, both engines share it.
            "containerd-namespace": f"second-{os.urandom(6).hex()}",
            "bridge": "none",
            "iptables": False,
            "storage-driver": self._first.info()["Driver"],
        } | self._extra
        settings = {name: value for name, value in settings.items() if value is not None}
        (folder / "daemon.json").write_text(json.dumps(settings))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            for container in self.api.containers(all=True):
                self.api.remove_container(container["Id"], force=True)
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        """Start it, or start it again with the images and containers that it had."""
        # A killed engine's containerd dies with it, and would be waited for.
        (self.folder / "run/containerd/containerd.pid").unlink(missing_ok=True)
        with open(self.folder / "log", "ab") as log:
            command = [*self._command, "--config-file", self.folder / "daemon.json"]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + _PATIENCE_S
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                return self.api.ping()
            time.sleep(0.05)
        raise AssertionError(f"the second engine did not start:\n{(self.folder / 'log').read_text()[-3000:]}")

    def stop(self, how=signal.SIGTERM):
        """After SIGKILL its containers live on until the next `start`, so start it again before leaving."""
        if self._process:
            self._process.send_signal(how)
            self._process.wait(_PATIENCE_S)
        self.api.close()

    def copy_image(self, tag):
        for message in self.api.load_image(self._first.get_image(tag)):
            assert "error" not in message, message
        return tag
