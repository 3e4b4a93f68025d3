"""A real Dask cluster on 127.0.0.1, started with the very commands of docs/guides/cluster.md."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import psutil

import harness
from support import ROOT, need, program

NOBODY = 65534
NAMES = ("worker-1", "worker-2")


def documented(start):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guides/cluster.md").read_text(), re.S)
    [block] = [block for block in blocks if block.startswith(start)]
    return block


def until(condition, what, patience=90):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.05)
    return found


class LoopbackCluster:
    """`engines` holds each worker's environment for Docker. With `apart`, Dask's workers run as nobody.

    At the level "debug", Dask logs every message in full, which takes minutes for an image.
    """

    def __init__(self, engines=({}, {}), *, apart=True, worker_options="", logging="debug"):
        need(find_spec("distributed"), "Dask")
        need(os.geteuid() == 0, "root, to run Dask's workers as another user")
        program("openssl")
        self._engines = dict(zip(NAMES, engines, strict=False))
        self._apart, self._worker_options = apart, worker_options
        self._started, self._logging = [], logging
        self.dask, self.servers = {}, {}

    def __enter__(self):
        # Not pytest's folder: a socket's path must fit in 108 bytes, and another user must reach it.
        self.folder = Path(tempfile.mkdtemp(prefix="cluster-"))
        self.folder.chmod(0o755)
        self.cards, self.tls = self.folder / "cards", self.folder / "coordinator"
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def options(self):
        return "--cluster", self.address, "--tls", self.tls, "--worker", self.cards

    def placement(self, **changes):
        return harness.Placement(
            **{"cluster": self.address, "tls": self.tls, "workers": [self.cards]} | changes
        )

    def evaluate_as_documented(self, workspace, image):
        (workspace.path / "tls").symlink_to(self.tls)
        (workspace.path / "workers").symlink_to(self.cards)
        command = documented("harness evaluate").rstrip() + " --level exact --again --json"
        return self._spawn(command, workspace.path, "evaluate", IMAGE=image, SCHEDULER=self.address)

    def addresses_in_use(self):
        processes = [psutil.Process(process.pid) for process in self.dask.values()]
        links = [link for process in processes for link in process.net_connections()]
        return {end.ip for link in links for end in (link.laddr, link.raddr) if end}

    def _start(self):
        subprocess.run(["sh", "-ec", documented("openssl")], cwd=self.folder, check=True, capture_output=True)
        self.cards.mkdir()
        scheduler = self._home("scheduler")
        self.dask["scheduler"] = self._spawn(documented("dask scheduler"), scheduler, "dask", PORT="0")
        for name, engine in self._engines.items():
            self._start_server(name, engine)
        self.address = self._await(scheduler / "dask.log", r"Scheduler at:\s+(tls://127.0.0.1:\d+)")[1]
        for name in self._engines:
            self._start_dask_worker(name)
        for name in self._engines:
            self._await(self.folder / name / "dask.log", "Registered to")
            self._await(self.folder / f"{name}-keys" / "harness.log", "is listening")

    def _home(self, name):
        home = self.folder / name
        (home / "tls").mkdir()
        for path in home.glob("*.pem"):
            path.rename(home / "tls" / path.name)
        return home

    def _socket(self, name):
        return {"HARNESS_WORKER_SOCKET": str(self.folder / f"{name}-run" / "worker.sock")}

    def _start_server(self, name, engine):
        home, run = self.folder / f"{name}-keys", self.folder / f"{name}-run"
        subprocess.run(["install", "-d", "-g", str(NOBODY), "-m", "2750", run], check=True)
        home.mkdir(0o700)
        shutil.copy(harness.init(name, locked=False, workspace=home).card, self.cards / f"{name}.json")
        command = f"{documented('harness worker').rstrip()} {self._worker_options}"
        self.servers[name] = self._spawn(command, home, "harness", **self._socket(name), **engine)

    def _start_dask_worker(self, name):
        home, command = self._home(name), documented("dask worker")
        if self._apart:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", home], check=True)
            # Python may be installed in root's home, so this user is let read any file.
            reading = "--inh-caps +dac_read_search --ambient-caps +dac_read_search"
            command = (
                f"{program('setpriv')} --reuid {NOBODY} --regid {NOBODY} --clear-groups {reading} {command}"
            )
        settings = {"HOME": str(home), "SCHEDULER": self.address, **self._socket(name)}
        self.dask[name] = self._spawn(command, home, "dask", **settings)

    def _spawn(self, command, home, log, **settings):
        environment = {
            **os.environ,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOST": "127.0.0.1",  # Given a host, Dask doesn't look for a route to the outside.
            "DASK_TEMPORARY_DIRECTORY": str(home),
            "DASK_LOGGING__DISTRIBUTED": self._logging if log == "dask" else "info",
            **settings,
        }
        with open(home / f"{log}.log", "ab") as stream:
            process = subprocess.Popen(
                ["sh", "-c", f"exec {command}"],
                cwd=home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
            )
        self._started.append(process)
        return process

    def _await(self, log, pattern):
        def seen():
            text = log.read_text()
            assert all(process.poll() is None for process in self._started), text
            return re.search(pattern, text)

        return until(seen, f"{pattern} in {log}")


def memory_of(process):
    """The writable memory of a process that the test started, a region at a time."""
    regions = re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{process.pid}/maps").read_text(), re.M)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for start, end in regions:
            try:
                yield os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
            except OSError:
                continue  # Unmapped since the list was read.
