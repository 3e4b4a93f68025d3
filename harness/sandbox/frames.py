"""The engine's frames, in which a container's stdout and stderr share one connection."""

from harness.sandbox.channel import Sink

_HEADER = 8
_STDOUT = 1


class Demultiplexer:
    """A frame is a stream number, three zeros, a length, then that many bytes."""

    def __init__(self, on_stderr: Sink) -> None:
        self._on_stderr = on_stderr
        self._pending = bytearray()

    def feed(self, data: bytes) -> bytes:
        """The stdout of the frames that `data` completes. What is on any other stream goes to `on_stderr`."""
        frames, start, stdout = self._pending, 0, bytearray()
        frames += data
        while start + _HEADER <= len(frames):
            end = start + _HEADER + int.from_bytes(frames[start + 4 : start + _HEADER])
            if end > len(frames):
                break
            if frames[start] == _STDOUT:
                stdout += frames[start + _HEADER : end]
            else:
                self._on_stderr(bytes(frames[start + _HEADER : end]))
            start = end
        del frames[:start]
        return bytes(stdout)
