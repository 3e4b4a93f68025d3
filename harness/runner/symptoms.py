"""Recognising, in a verifier's log, that it ran into a limit of the sandbox. No I/O."""

import re
from typing import NamedTuple

KEPT = 16_000
"""How many bytes at the end of a log are worth keeping: a trace can be long, and the cause may precede it."""


class Symptom(NamedTuple):
    line: str
    fix: str


_NO_FILE = r"(?:No such file|FileNotFound|\bENOENT\b|not found|does(?: not|n't) exist|unable to open)"
_SCRATCH = r"(?<![\w./-])/(?:tmp|dev/shm)/"

# The network is last: a library that can't find or read its files goes on to try a download.
_FIXES = {
    r"FATAL tini.*(No such file|Exec format error)": (
        "Name a program that is in the image, with its interpreter and libraries, in CMD or ENTRYPOINT. "
        "A script needs a #! line and Unix line endings."
    ),
    r"No module named|Cannot find (module|package)|ModuleNotFoundError|MODULE_NOT_FOUND|PackageNotFoundError"
    r"|ClassNotFoundException|NoClassDefFoundError|cannot load such file": (
        "A package is missing: install it in the image, for the image's own version of the language."
    ),
    r"cannot open shared object file(?!: Permission)|Error loading shared library": (
        "A shared library is missing: install it in the image."
    ),
    r"Read-only file system|\bEROFS\b": "Write only under /tmp or /dev/shm: the rest is read-only.",
    r"Permission denied|PermissionError|AccessDeniedException|\bEACCES\b": (
        "A file's permissions shut it out. The sandbox runs as uid 65534, whatever USER says: "
        "use `COPY --chown=65534:65534` or `chmod -R a+rX`, and keep files out of /root."
    ),
    r"No space left on device|\bENOSPC\b": "Write less to /tmp and /dev/shm: the profile caps each.",
    rf"^(?=.*{_NO_FILE}).*{_SCRATCH}": (
        "/tmp and /dev/shm start empty, which hides whatever the build put there: use a folder such as /opt."
    ),
    r"\bOPENAI_(API_KEY|BASE_URL)\b|This run has no language model": (
        "If it wants a language model, give --model IMAGE or --model-url URL. "
        "The `serve` files of today's `harness new` then set OPENAI_BASE_URL and OPENAI_API_KEY."
    ),
    r"name resolution|Name or service not known|\bENOTFOUND\b|\bEAI_AGAIN\b|Network is unreachable"
    r"|no such host|UnknownHostException|Could not resolve host|couldn't connect to 'http": (
        "There is no network, and not even `localhost` resolves: put downloads in the image, "
        "reach a service of your own at 127.0.0.1, and ask a language model through the harness (--model-url)."
    ),
}


def symptom_in(log: bytes | bytearray) -> Symptom | None:
    """The line of a log that best shows a limit of the sandbox, and the fix."""
    lines = [line[:1000] for line in log.decode(errors="replace").splitlines()]
    # A warning, such as that an optional package is missing, explains less than any error does.
    errors = [
        line for line in lines if not re.search(r"warn|^\W*(info|debug)\b|^\s+(except|raise) ", line, re.I)
    ]
    for candidates in (errors, lines):
        for pattern, fix in _FIXES.items():
            shows = re.compile(pattern, re.I).search
            if line := next(filter(shows, reversed(candidates)), None):
                return Symptom(line, fix)
    return None


def last_words(log: bytes) -> str:
    """The line most likely to say why a process ended: some runtimes print a trace or a version after it."""
    lines = log.decode(errors="replace").strip().splitlines()
    telling = [line for line in lines if re.search(r"^\S*(error|exception|panic|fatal)", line, re.I)]
    return (telling or lines or [""])[-1]
