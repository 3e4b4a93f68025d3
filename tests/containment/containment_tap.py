"""A forwarding socket between the harness and the engine: a witness that owes nothing to the harness."""

import json
import re
import select
import socket
import threading
from contextlib import suppress

_KEPT = 1 << 20


class Tap:
    """Every byte from the harness passes `self.hooks` first, and waits for them."""

    def __init__(self, path, engine_socket):
        self.path, self._engine_socket = path, engine_socket
        self.hooks, self.failures = [], []
        self.sent = []
        """What was forwarded to the engine, in order."""
        self.heard = {}
        """The start of each container's output, in the engine's frames."""
        self.connected = True
        self._open = set()
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(path))
        self._server.listen(64)
        threading.Thread(target=self._accept, daemon=True).start()

    def on(self, pattern, action, *, nth=1):
        """Call `action` once, before the `nth` match of `pattern` goes through. `nth=None` is every time."""
        seen, lock = 0, threading.Lock()

        def hook(data):
            nonlocal seen
            with lock:
                before, seen = seen, seen + len(re.findall(pattern, data))
                due = before < (nth or seen) <= seen
            if due:
                action()

        self.hooks.append(hook)

    def cut(self, *, for_good=True):
        """Drop every connection. `for_good` refuses new ones too, until `connected` is set again."""
        self.connected = not for_good
        for end in list(self._open):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def findings(self):
        """What the verifier's probes wrote on stderr."""
        found = {}
        for stream in self.heard.values():
            frames, stderr = bytes(stream).partition(b"\r\n\r\n")[2], b""
            while frames:
                end = 8 + int.from_bytes(frames[4:8])
                stderr += frames[8:end] if frames[0] == 2 else b""
                frames = frames[end:]
            for finding in re.findall(rb"^finding (.*)\n", stderr, re.M):
                found |= json.loads(finding)
        return found

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self.cut()
        # A watchdog that is still at work can then finish.
        self.path.unlink()
        self.path.symlink_to(self._engine_socket)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._forward, args=(self._server.accept()[0],), daemon=True).start()

    def _forward(self, client):
        with client, socket.socket(socket.AF_UNIX) as engine, suppress(OSError):
            self._open |= {client, engine}
            if self.connected:
                engine.connect(self._engine_socket)
                self._relay(client, engine)
        self._open -= {client, engine}

    def _relay(self, client, engine):
        poll, heard = select.poll(), None
        poll.register(client, select.POLLIN)
        poll.register(engine, select.POLLIN)
        while True:
            source = client if client.fileno() in dict(poll.poll()) else engine
            if not (data := source.recv(1 << 18)):
                return
            if source is engine:
                if heard is not None and len(heard) < _KEPT:
                    heard += data
                client.sendall(data)
                continue
            if b"/attach?" in data[:200]:
                heard = self.heard[object()] = bytearray()
            for hook in list(self.hooks):
                try:
                    hook(data)
                except BaseException as failure:
                    self.failures.append(failure)
            engine.sendall(data)
            self.sent.append(data)
