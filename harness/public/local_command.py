"""A local command in place of a container. It has no sandbox, so it is never given a holdout."""

import os
import re
import select
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from harness.children import environment_for_child
from harness.errors import BadInput
from harness.sandbox.channel import READ_SIZE, Channel, Ending, Sink


class LocalSandbox:
    has_network = True
    """The command may call a remote endpoint, so the runner lets it ask for more time."""

    def __init__(self, command: str, hidden: str | None = None) -> None:
        """`hidden` names a variable that the command must not see: that of an endpoint's key."""
        self._hidden = hidden
        try:
            self.argv = shlex.split(command)
        except ValueError as error:
            raise BadInput(f"The command cannot be parsed: {error}.", "Check its quotes.") from None
        if not self.argv:
            raise BadInput("The command is empty.", 'Give one, such as --command "python verifier.py".')

    def open(self, on_stderr: Sink) -> Channel:
        environment = {name: value for name, value in environment_for_child().items() if name != self._hidden}
        return _Process(self.argv, environment | {"PYTHONUNBUFFERED": "1"}, on_stderr)


class _Process(Channel):
    def __init__(self, argv: list[str], environment: dict[str, str], on_stderr: Sink) -> None:
        super().__init__(on_stderr)
        pipe = subprocess.PIPE
        try:
            self._process = process = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
            )
        except OSError as error:
            raise BadInput(f"Cannot start {argv[0]}: {error.strerror}.", "Check the command.") from None
        assert process.stdin and process.stdout and process.stderr
        self._pipes = (process.stdin, process.stdout, process.stderr)
        self._stdin, self._stdout, self._stderr = (pipe.fileno() for pipe in self._pipes)
        self._open = {self._stdout, self._stderr}
        os.set_blocking(self._stdin, False)

    def receive(self, timeout: float) -> bytes | None:
        gone = self._stdout not in self._open or self._process.poll() is not None
        poll = select.poll()
        for descriptor in self._open:
            poll.register(descriptor, select.POLLIN)
        if self._unsent:
            poll.register(self._stdin, select.POLLOUT)
        ready = self._open.intersection(fd for fd, _ in poll.poll(0 if gone else timeout * 1000))
        if gone and not ready:
            return None
        self._flush()
        output = b""
        for descriptor in ready:
            data = os.read(descriptor, READ_SIZE)
            if not data:
                self._open.remove(descriptor)
            elif descriptor == self._stdout:
                output = data
            else:
                self._on_stderr(data)
        return output

    def ending(self) -> Ending:
        deadline = time.monotonic() + 0.5
        while self._stdout not in self._open and self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
        return Ending(self._process.poll())

    def peak_memory(self) -> int | None:
        with suppress(OSError):
            status = Path(f"/proc/{self._process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+) kB", status):
                return int(found[1]) * 1024
        return None

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for pipe in self._pipes:
            pipe.close()

    def _write(self, data: bytearray) -> int:
        return os.write(self._stdin, data)
