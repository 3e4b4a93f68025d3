"""A public run's listener: it prints a verifier's logs, with control characters escaped."""

import codecs
import sys
from threading import Lock
from typing import Self

from harness.runner import wire
from harness.text import excerpt, printable

PREFIX = "stderr| "
QUOTED_STRAYS = 5
_LONGEST_HELD = 8192


class Console:
    """Use it in a `with` block. Each line is prefixed, so none can pose as the harness's, or as a CI command."""

    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._unfinished = ""
        self._strays = 0
        self._fixes: set[str] = set()
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._unfinished:
            self.stderr(b"\n")
        if self._strays > QUOTED_STRAYS:
            self._show(f"Skipped {self._strays:,} lines on stdout in all.")

    def stderr(self, data: bytes) -> None:
        with self._lock:
            text = (self._unfinished + self._decode(data)).replace("\r\n", "\n")
            # A progress bar ends its lines with \r. The last may be the first half of \r\n.
            *lines, self._unfinished = (text[:-1].replace("\r", "\n") + text[-1:]).split("\n")
            if len(self._unfinished) > _LONGEST_HELD:
                lines.append(self._unfinished)
                self._unfinished = ""
            if lines:
                self._show(PREFIX + f"\n{PREFIX}".join(lines))

    def stray_line(self, line: bytes) -> None:
        with self._lock:
            self._strays += 1
            if self._strays <= QUOTED_STRAYS:
                quoted = excerpt(line[:800].decode(errors="replace"), 200)
                self._show(f"Skipped a line on stdout that is not an awaited reply: {quoted}")
                if (fix := _fix(line)) not in self._fixes:
                    self._fixes.add(fix)
                    self._show(f"  Fix: {fix}")

    def _show(self, text: str) -> None:
        over_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(over_progress + printable(text), file=sys.stderr, flush=True)


def _fix(line: bytes) -> str:
    if line == wire.Lines.OVERLONG:
        return "keep each reply under 4 MiB, and end it with a newline."
    if wire.parse(line):
        return "reply to each request once, with that request's id."
    if line.lstrip().startswith(b"{"):
        return 'write each reply on one line, as {"jsonrpc":"2.0","id":NUMBER,"result":{...}}, and log to stderr.'
    return "print banners and logs to stderr; stdout is for replies alone."
