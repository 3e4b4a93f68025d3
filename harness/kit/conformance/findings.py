"""The checks by name, and what each found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "warn", "fail", "skip"]

TITLES = {
    "masked-files": "No files lie under /tmp or a volume",
    "caches": "Baked caches are within reach",
    "start": "It starts and answers `initialize`",
    "flush": "Replies are flushed, each on a line",
    "ids": "Each request gets one reply, with its id",
    "stays-up": "It keeps running after a reply",
    "replies": "Public questions get valid results",
    "arabic": "Arabic with diacritics",
    "separators": "U+2028, line breaks and emoji",
    "empty-context": "An empty context, or an added passage",
    "large": "A 200 KiB request",
    "repeatable": "A second run gives the same answers",
    "order": "Another order gives the same answers",
    "in-flight": "It honours its max_in_flight",
    "stdout": "Only replies go to stdout",
    "deadlines": "It has time to spare",
    "log": "Its log shows no limit of the sandbox being hit",
}


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    title: str
    status: Status
    cause: str = ""
    fix: str = ""


class Findings:
    """The result of each check so far. A check that has failed keeps its first failure."""

    def __init__(self, on_progress: Callable[[int, int], None] | None = None) -> None:
        self._found: dict[str, Finding] = {}
        self._on_progress = on_progress

    def passed(self, *names: str) -> None:
        for name in names:
            self.note(name, "pass")

    def note(self, name: str, status: Status, cause: str = "", fix: str = "") -> None:
        if not self.failed(name):
            self._found[name] = Finding(name, TITLES[name], status, cause, fix)
        if self._on_progress:
            self._on_progress(len(self._found), len(TITLES))

    def fail(self, name: str, cause: str, fix: str) -> None:
        self.note(name, "fail", cause, fix)

    def trace_to(self, cause: str, fix: str) -> None:
        """Give a failure to start or to reply the cause that was found in the image's files."""
        for name in filter(self.failed, ("start", "replies")):
            self._found[name] = Finding(name, TITLES[name], "fail", f"{self._found[name].cause} {cause}", fix)

    def failed(self, *names: str) -> bool:
        return any(name in self._found and self._found[name].status == "fail" for name in names)

    def listed(self) -> list[Finding]:
        return [
            self._found.get(name) or Finding(name, title, "skip", "An earlier failure is in the way.")
            for name, title in TITLES.items()
        ]
