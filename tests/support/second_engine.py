"""A private engine, for tests that stop an engine or need other settings. It takes root.

with SecondEngine(engine, {"runtimes": {"runsc": {"path": program("runsc")}}}) as second:
    second.copy_image(puppet)
    cli("run", puppet, env=second.env)

`SecondEngine.docker_28(engine)` is the newer engine that `.ci/tools` unpacks, with the containerd image store.
`ENGINES[name](engine)` is any kind of engine by its name, and `second.inside(command)` runs a server on its loopback.
"""

import json
import os
import resource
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
PODMAN = ROOT / ".tools" / "podman" / "bin"
"""A folder with podman, conmon and runc."""


class SecondEngine:
    """`settings` go into its daemon.json. `first` is the usual engine, which lends images and a storage driver."""

    def __init__(self, first, settings=None, *, programs=None):
        need(os.geteuid() == 0, "root, to start a second engine")
        self._first, self._extra, self._programs = first, settings or {}, programs
        self._path = os.pathsep.join(map(str, filter(None, [programs, os.environ["PATH"]])))
        self._process = None

    @classmethod
    def docker_28(cls, first, settings=None):
        """Docker 28 with the containerd image store."""
        need((DOCKER_28 / "dockerd").exists(), "Docker 28, which .ci/tools unpacks")
        store = {"features": {"containerd-snapshotter": True}, "storage-driver": None}
        return cls(first, store | {"cgroup-parent": "/second"} | (settings or {}), programs=DOCKER_28)

    @classmethod
    def gvisor(cls, first, settings=None):
        """The machine's Docker with gVisor, which `seal` and public runs then choose."""
        runtimes = {"runsc": {"path": program("runsc"), "runtimeArgs": ["--network=none"]}}
        return cls(first, {"runtimes": runtimes} | (settings or {}))

    def __enter__(self):
        # Not pytest's folder: a socket's path must fit in 108 bytes.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="engine-"))
        self.socket = folder / "docker.sock"
        self.data_root = Path(self._extra.get("data-root", folder / "data"))
        self.env = {"DOCKER_HOST": f"unix://{self.socket}"}
        self.api = docker.APIClient(self.env["DOCKER_HOST"], version="1.41")
        try:
            self._command = self._configure()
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
            self._process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PATH": self._path},
            )
        self._launched()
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

    def inside(self, command):
        """The command, changed to run in the engine's network namespace."""
        return [program("nsenter"), f"--net=/proc/{self._process.pid}/ns/net", *command]

    def _launched(self):
        """Called once the process exists, before it answers."""

    def _configure(self):
        """Write the engine's settings, and return the command that starts it."""
        driver = self._first.info()["Driver"]
        settings = {
            "hosts": [self.env["DOCKER_HOST"]],
            "data-root": str(self.data_root),
            "exec-root": str(self.folder / "run"),
            "pidfile": str(self.folder / "pid"),
            # Where the system has a containerd, both engines share it.
            "containerd-namespace": f"second-{os.urandom(6).hex()}",
            "bridge": "none",
            "iptables": False,
            # Podman and the containerd store each have their own name for this driver.
            "storage-driver": "overlay2" if driver in ("overlay", "overlayfs") else driver,
        } | self._extra
        settings = {name: value for name, value in settings.items() if value is not None}
        (self.folder / "daemon.json").write_text(json.dumps(settings))
        dockerd = self._programs / "dockerd" if self._programs else program("dockerd")
        # An empty /run hides the system's containerd, which a newer dockerd would use in place of its own.
        hidden = ["/run"] if self._programs else []
        return [*_in_namespaces(hidden), dockerd, "--config-file", self.folder / "daemon.json"]


class Podman(SecondEngine):
    """Podman's service for Docker's API. `settings` are added to [containers] in its containers.conf."""

    def __init__(self, first, settings=None, *, runtimes=None):
        # Without `runtimes` it has only runc, whatever else the machine has. The first is its default.
        self._runtimes = runtimes or {"runc": [str(PODMAN / "runc")], "runsc": []}
        need((PODMAN / "podman").exists(), "Podman, which .ci/tools fetches")
        super().__init__(first, settings, programs=PODMAN)

    def _configure(self):
        # Podman's defaults are higher than a machine without CAP_SYS_RESOURCE can grant.
        limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        ulimits = ["{0}={1}:{1}".format(name, resource.getrlimit(kind)[1]) for name, kind in limits.items()]
        containers = {"default_ulimits": ulimits, "init_path": program("catatonit")} | self._extra
        containers.pop("data-root", None)
        sections = {
            "containers": containers,
            "engine": {
                "cgroup_manager": "cgroupfs",
                "events_logger": "file",
                "lock_type": "file",
                "runtime": next(iter(self._runtimes)),
                "conmon_path": [str(PODMAN / "conmon")],
            },
            "engine.runtimes": self._runtimes,
        }
        home = self.folder / ".config" / "containers"
        home.mkdir(parents=True)
        shutil.copy(PODMAN.parent / "etc/containers/policy.json", home)
        (home / "containers.conf").write_text(
            "".join(
                f"[{section}]\n"
                + "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items())
                for section, values in sections.items()
            )
        )
        # crun refuses a host that has both versions of cgroups mounted.
        one_version = [f"umount {path}" for path in ["/sys/fs/cgroup/unified"] if os.path.ismount(path)]
        return [
            *_in_namespaces(["/run", "/var/lib", "/var/cache"], *one_version),
            *("env", f"HOME={self.folder}", f"CONTAINERS_CONF={home / 'containers.conf'}", PODMAN / "podman"),
            *("--root", self.data_root, "system", "service", "--time", "0", self.env["DOCKER_HOST"]),
        ]


ENGINES = {
    "docker": SecondEngine,
    "docker-28": SecondEngine.docker_28,
    "gvisor": SecondEngine.gvisor,
    "podman": Podman,
}
"""The kinds of engine that the tests can run on. "docker" is the machine's own version."""


def _in_namespaces(hidden, *first):
    """The start of a command that gets its own network and mounts, with each `hidden` folder empty.

    With `bridge: none` dockerd deletes docker0, and a TCP port of an engine should be out of reach.
    """
    steps = [f"mount -t tmpfs none {folder}" for folder in hidden] + [f"{program('ip')} link set lo up"]
    script = " && ".join([*first, *steps, 'exec "$@"'])
    return [program("unshare"), "--net", "--mount", program("sh"), "-c", script, "sh"]
