"""An image in a locked-down container, as a byte stream."""

import re
import select
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import Any, Self

from docker.errors import APIError

from harness.errors import BadInput, NotReady
from harness.profile import Profile
from harness.sandbox import cgroups, cleanup, hardening, host, podman, traces
from harness.sandbox.channel import READ_SIZE, Channel, Ending, Sink
from harness.sandbox.engine import Engine, connect, engine_errors, explanation, is_local
from harness.sandbox.frames import Demultiplexer
from harness.sandbox.images import Image, require_made_from

_POLL_S = 0.005


class DockerSandbox:
    """Use it in a `with` block, during a turn: inside, a watchdog answers for its containers."""

    def __init__(self, engine: Engine, image: Image, profile: Profile, *, secret: bool = False) -> None:
        cgroups.require_limits(engine)
        self._secret = secret
        self.engine, self.image, self.profile = engine, image, profile
        self._labels = cleanup.labels() | ({cleanup.SECRET: "true"} if secret else {})
        self._settings = hardening.settings(image, profile, self._labels, engine)
        self._unremoved: set[object] = set()
        self._opened = Event()

    def __enter__(self) -> Self:
        self._watchdog = cleanup.Watchdog(self._labels[cleanup.RUN], self.image.id if self._secret else "")
        return self

    def __exit__(self, *_: object) -> None:
        if self._unremoved:
            self._watchdog.take_over()
        else:
            try:
                if self._secret:
                    traces.clear(self.engine, self.image)
            finally:
                self._watchdog.stand_down()

    def open(self, on_stderr: Sink) -> Channel:
        try:
            with engine_errors("start a container"), ExitStack() as held:
                container = self._create()
                held.callback(self.discard, container)
                witness = held.enter_context(self._await_removal(container)).raw.fileno()
                attached = self._start(container)
                return _Container(self.engine, container, attached, witness, held.pop_all(), on_stderr)
        finally:
            self._opened.set()

    def starting(self) -> Iterator[str]:
        """Its containers, again and again, until the first `open` in another thread has ended."""
        ended = False
        while not ended:
            ended = self._opened.wait(_POLL_S)
            yield from (each for each in self._unremoved.copy() if isinstance(each, str))

    def discard(self, container: str) -> None:
        # If the engine is away, the watchdog goes on trying.
        with suppress(NotReady), engine_errors("remove a container"):
            cleanup.remove(self.engine, container)
            self._unremoved.discard(container)

    def _create(self) -> str:
        # Until the engine answers, there may be a container whose id we never learn.
        pending = object()
        self._unremoved.add(pending)
        try:
            container = create(self.engine, self.image, self._settings)
        except APIError as error:
            self._unremoved.discard(pending)
            if "runtime" in explanation(error).lower() and not host.is_podman(self.engine):
                raise NotReady(
                    f"The engine has no runtime called {self.profile.runtime}.",
                    "Add it to daemon.json. For a public run, `--runtime runc` does without it.",
                ) from None
            raise
        except NotReady:  # The engine was not asked.
            self._unremoved.discard(pending)
            raise
        self._unremoved.add(container)
        self._unremoved.discard(pending)
        return container

    def _await_removal(self, container: str) -> Any:
        """A request that stays unanswered for as long as the container, the engine and the link all last."""
        engine = self.engine
        url = f"{engine.base_url}/v{engine.api_version}/containers/{container}/wait?condition=removed"
        response = engine.post(url, stream=True, timeout=engine.timeout)
        response.raise_for_status()
        return response

    def _start(self, container: str) -> Any:
        try:
            require_as_asked(self.engine, self.image, self._settings, container)
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            with ExitStack() as unless_started:
                attached = unless_started.enter_context(self.engine.attach_socket(container, streams))
                self.engine.start(container)
                unless_started.pop_all()
            return attached
        except APIError as error:
            if error.is_client_error():
                raise BadInput(
                    f"{self.image.name} cannot start: {explanation(error)}.", "Check its Dockerfile."
                ) from None
            if self.profile.runtime != (plain := host.plain_runtime(self.engine)):
                raise NotReady(
                    f"The runtime {self.profile.runtime} could not start a container: {explanation(error)}.",
                    "For gVisor, add --network=none to its runtimeArgs in daemon.json. "
                    f"For a public run or `seal`, `--runtime {plain}` does without it.",
                ) from None
            raise


def create(engine: Engine, image: Image, settings: hardening.Settings) -> str:
    if host.is_podman(engine):
        return podman.create(engine, image, settings)
    return str(engine.create_container_from_config(settings)["Id"])


def require_as_asked(engine: Engine, image: Image, settings: hardening.Settings, container: str) -> None:
    """Read a created container back, and refuse it unless it has this image and every one of these settings."""
    on_podman = host.is_podman(engine)
    details = (
        podman.inspect(engine, container, settings) if on_podman else engine.inspect_container(container)
    )
    require_made_from(image, details)
    if wrong := hardening.differences(settings, details):
        raise NotReady(
            f"The engine did not apply the sandbox profile: {', '.join(wrong)}.", "Run `harness doctor`."
        )


class _Container(Channel):
    def __init__(
        self, engine: Engine, container: str, attached: Any, witness: int, held: ExitStack, on_stderr: Sink
    ) -> None:
        super().__init__(on_stderr)
        self._engine, self._id, self._attached, self._held = engine, container, attached, held
        self._witness = select.poll()
        self._witness.register(witness, select.POLLIN)
        # docker-py hands over a TLS socket as it is, and a plain one inside a file object.
        self._socket: socket.socket = getattr(attached, "_sock", attached)
        self._socket.setblocking(False)
        self._poll = select.poll()
        self._frames = Demultiplexer(on_stderr)
        self._ended = False

    def receive(self, timeout: float) -> bytes | None:
        self._poll.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        self._poll.poll(timeout * 1000)
        self._flush()
        try:
            data = self._socket.recv(READ_SIZE)
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return b""
        except OSError:
            data = b""
        if not data:
            self._ended = True
            return None
        return self._frames.feed(data)

    def ending(self) -> Ending:
        with engine_errors("report on a container"):
            if self._ended and not self._witness.poll(0):
                with suppress(OSError):  # The stream can close a moment before the engine knows why.
                    self._engine.wait(self._id, timeout=5)
            state = self._engine.inspect_container(self._id)["State"]
        # An engine that is shutting down stops its containers, and answers old connections meanwhile.
        connect().close()
        # One that is back already, as under systemd, shows only a container that ended.
        if self._witness.poll(0):
            raise NotReady("The link to the Docker engine broke while a container ran.", "Try again.")
        return Ending(
            None if state["Running"] else state["ExitCode"], state["OOMKilled"] or self._oom_kills()
        )

    def peak_memory(self) -> int | None:
        peak = self._cgroup("memory.peak", "memory.max_usage_in_bytes")
        return int(peak) if peak else None

    def close(self) -> None:
        # First the socket: the engine can't remove a container whose output is stuck behind it.
        self._attached.close()
        self._socket.close()
        self._held.close()

    def _write(self, data: bytearray) -> int:
        try:
            return self._socket.send(data)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return 0
        except ssl.SSLError:
            raise ConnectionError from None

    def _oom_kills(self) -> bool:
        # Older engines set OOMKilled only once the container has ended, and a killed child doesn't end it.
        return bool(re.search(r"^oom_kill [1-9]", self._cgroup("memory.events", "memory.oom_control"), re.M))

    def _cgroup(self, v2_name: str, v1_name: str) -> str:
        """A file of the container's memory cgroup. Empty where that is out of sight."""
        if is_local(self._engine):
            with suppress(OSError):
                pid = self._engine.inspect_container(self._id)["State"]["Pid"]
                groups = Path(f"/proc/{pid}/cgroup").read_text()
                if v1 := re.search(rf"^\d+:memory:(.*{self._id}.*)$", groups, re.M):
                    return Path(f"/sys/fs/cgroup/memory{v1[1]}", v1_name).read_text()
                if v2 := re.search(rf"^0::(.*{self._id}.*)$", groups, re.M):
                    return Path(f"/sys/fs/cgroup{v2[1]}", v2_name).read_text()
        return ""
