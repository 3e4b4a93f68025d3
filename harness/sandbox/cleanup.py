"""No container outlives its harness: a watchdog acts at once, and a sweep catches what it missed."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound

from harness.children import environment_for_child
from harness.errors import NotReady
from harness.sandbox.engine import Engine, connect, engine_errors

OWNER = "holdout-harness.owner"
RUN = "holdout-harness.run"
SECRET = "holdout-harness.secret"
"""Marks a container that is shown a holdout."""

Volume = dict[str, Any]


def labels() -> dict[str, str]:
    """Labels that name this process, and one sandbox within it."""
    return {OWNER: owner(os.getpid()), RUN: os.urandom(12).hex()}


def owner(pid: int) -> str:
    return f"{_machine()}/{pid}/{_started(pid)}"


def remove(engine: Engine, container: str) -> None:
    try:
        engine.remove_container(container, v=True, force=True)
    except APIError as error:
        if error.status_code not in (404, 409):  # Gone, or going.
            raise


def volumes(engine: Engine, label: str) -> list[Volume]:
    return list(engine.volumes(filters={"label": label})["Volumes"] or ())


def remove_volume(engine: Engine, name: str) -> None:
    with suppress(NotFound):
        engine.remove_volume(name)


def is_here(label: str) -> bool:
    """Whether an `OWNER` label names a process of this machine."""
    return label.partition("/")[0] == _machine()


def sweep(engine: Engine) -> int:
    """Remove the containers, and then the turns, whose harness has died. Other machines' runs are spared."""
    with engine_errors("remove abandoned containers"):
        turns = [volume["Name"] for volume in volumes(engine, OWNER) if _is_dead(volume["Labels"][OWNER])]
        found = engine.containers(all=True, filters={"label": OWNER})
        abandoned = [container for container in found if _is_dead(container["Labels"][OWNER])]
        _remove_abandoned(engine, abandoned)
        for name in turns:
            remove_volume(engine, name)
    return len(abandoned)


class Watchdog:
    """A process that waits on a pipe from this one, and clears up if the pipe closes without a word.

    It also clears the traces of `secret_image`, even if that had no container at the time.
    """

    def __init__(self, run: str, secret_image: str = "") -> None:
        # A shell does the waiting, so that a normal run never pays for a second Python.
        script = 'read -r _ || exec "$0" -P -m harness.sandbox.cleanup "$@"'
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", script, sys.executable, run, secret_image],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment_for_child(),
            start_new_session=True,  # Out of reach of a signal to the harness's process group.
        )

    @property
    def pid(self) -> int:
        return self._process.pid

    def stand_down(self) -> None:
        self._process.communicate(b"done\n")

    def take_over(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()


def _remove_abandoned(engine: Engine, containers: list[dict[str, Any]], secret_image: str = "") -> None:
    """Do what their harness would have done."""
    for container in containers:
        remove(engine, container["Id"])
    shown_secrets = {container["ImageID"] for container in containers if SECRET in container["Labels"]}
    for image in filter(None, shown_secrets | {secret_image}):
        from harness.sandbox import images, store, traces

        if store.find(engine, image):
            traces.clear(engine, images.resolve(engine, image))


def _machine() -> str:
    # Process ids mean nothing across hosts or pid namespaces that share an engine.
    namespace = 0
    with suppress(OSError):
        namespace = os.stat("/proc/self/ns/pid").st_ino
    return f"{socket.gethostname()}:{namespace}"


def _started(pid: int) -> str:
    """When a process began, which tells it from a later one with its id. Empty without /proc."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return ""
    return "ended" if fields[0] == b"Z" else fields[19].decode()


def _is_dead(label: str) -> bool:
    machine, _, process = label.partition("/")
    pid, _, started = process.partition("/")
    if machine != _machine() or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return _started(int(pid)) not in (started, "")


def _clear_up(run: str, secret_image: str) -> None:
    # Several passes: a container may have been half created, or the engine may be restarting.
    clean_passes = 0
    for _ in range(60):
        with suppress(NotReady), engine_errors("clear up"):
            engine = connect()
            left = engine.containers(all=True, filters={"label": f"{RUN}={run}"})
            _remove_abandoned(engine, left, secret_image)
            secret_image = ""
            clean_passes = 0 if left else clean_passes + 1
            # Last, so that the watchdogs of the turn's containers have had their time.
            for turn in volumes(engine, f"{RUN}={run}") if clean_passes >= 3 else ():
                remove_volume(engine, turn["Name"])
        if clean_passes >= 3:
            return
        time.sleep(1)


if __name__ == "__main__":
    _clear_up(*sys.argv[1:])
