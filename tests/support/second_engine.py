"""A private Docker engine, for tests that stop an engine or need other settings. It takes root.

with SecondEngine(engine, {"runtimes": {"runsc": {"path": program("runsc")}}}) as second:
    second.copy_image(puppet)
    cli("run", puppet, env=second.env)

`SecondEngine.docker_28(engine)` is the newer engine that `.ci/tools` unpacks, with the containerd image store.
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

from support import ROOT, need, program

_PATIENCE_S = 90
DOCKER_28 = ROOT / ".tools" / "bin" / "docker-28"
"""A folder with dockerd, its containerd, `docker` and `docker-buildx`."""


class SecondEngine:
    """`settings` go into its daemon.json. `first` is the usual engine, which lends images and a storage driver."""

    def __init__(self, first, settings=None, *, programs=None):
        need(os.geteuid() == 0, "root, to start a second Docker engine")
        self._first, self._extra = first, settings or {}
        # With `bridge: none` dockerd deletes docker0, so it gets a network namespace of its own, and
        # a TCP port of its own is out of reach. Its mounts end with its mount namespace.
        self._command = [program("unshare"), "--net", "--mount", program("sh"), "-c"]
        # An empty /run hides the system's containerd, which a newer dockerd would use in place of its own.
        self._command += ['mount -t tmpfs none /run && exec "$@"' if programs else 'exec "$@"', "sh"]
        self._command += [programs / "dockerd" if programs else program("dockerd")]
        self._path = os.pathsep.join(map(str, filter(None, [programs, os.environ["PATH"]])))
        self._process = None

    @classmethod
    def docker_28(cls, first, settings=None):
        """Docker 28 with the containerd image store."""
        need((DOCKER_28 / "dockerd").exists(), "Docker 28, which .ci/tools unpacks")
        store = {"features": {"containerd-snapshotter": True}, "storage-driver": None}
        return cls(first, store | {"cgroup-parent": "/second"} | (settings or {}), programs=DOCKER_28)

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
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PATH": self._path},
            )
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
