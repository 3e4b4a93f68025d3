"""The checks by name, and what each found."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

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
    "empty-context": "An empty context",
    "large": "A 200 KiB request",
    "repeatable": "A second run gives the same answers",
    "order": "Another order gives the same answers",
    "in-flight": "It honours its max_in_flight",
    "stdout": "Only replies go to stdout",
    "deadlines": "It has time to spare",
    "log": "Its log shows no brush with the sandbox",
}

# What the sandbox's limits look like in a verifier's own log.
_SYMPTOMS = {
    r"FATAL tini.*(No such file|Exec format error)": (
        "Name a program that is in the image, with its interpreter and libraries, in CMD or ENTRYPOINT. "
        "A script needs a #! line and Unix line endings."
    ),
    r"name resolution|Name or service not known|ENOTFOUND|EAI_AGAIN|Network is unreachable|no such host": (
        "There is no network, and not even `localhost` resolves: put downloads in the image, "
        "and reach a service of your own at 127.0.0.1."
    ),
    r"Read-only file system|EROFS": "Write only under /tmp or /dev/shm: the rest is read-only.",
    r"Permission denied|EACCES": (
        "The sandbox runs as uid 65534, whatever USER says: use `COPY --chown=65534:65534`, "
        "and keep files out of /root."
    ),
    r"No space left on device|ENOSPC": "Write less to /tmp and /dev/shm: the profile caps each.",
    r"No module named|Cannot find (module|package)": (
        "Put that package in the image, built for the image's own version of the language."
    ),
}


class Finding(Struct, frozen=True):
    name: str
    title: str
    status: Status
    cause: str = ""
    fix: str = ""


class Findings:
    """The first fault under each name stands, whatever passes later."""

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

    def failed(self, *names: str) -> bool:
        return any(name in self._found and self._found[name].status == "fail" for name in names)

    def listed(self) -> list[Finding]:
        return [
            self._found.get(name) or Finding(name, title, "skip", "An earlier failure is in the way.")
            for name, title in TITLES.items()
        ]


def symptom_in(log: bytes | bytearray) -> tuple[str, str] | None:
    """The last line of a log that shows a limit of the sandbox, and the fix."""
    for line in reversed(log.decode(errors="replace").splitlines()):
        for symptom, fix in _SYMPTOMS.items():
            if re.search(symptom, line, re.I):
                return line, fix
    return None


def last_words(log: bytes) -> str:
    """The line most likely to say why a process ended: some runtimes print a trace or a version after it."""
    lines = log.decode(errors="replace").strip().splitlines()
    telling = [line for line in lines if re.search(r"^\S*(error|exception|panic|fatal)", line, re.I)]
    return (telling or lines or [""])[-1]
