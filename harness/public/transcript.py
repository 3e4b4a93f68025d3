"""A listener that keeps the end of what a verifier said beside its replies, on a public set."""

_KEPT = 4000


class Transcript:
    def __init__(self) -> None:
        self.said = b""

    def stderr(self, data: bytes) -> None:
        self.said = (self.said + data)[-_KEPT:]

    def stray_line(self, line: bytes) -> None:
        self.stderr(b"[stdout, not a reply] %b\n" % line[:200])
