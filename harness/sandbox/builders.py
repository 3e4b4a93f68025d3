"""Two ways to ask an engine for a build: through Docker's buildx, and through the engine's API."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from docker import auth
from docker.credentials.errors import StoreError
from docker.errors import DockerException
from docker.utils.build import exclude_paths

from harness import files
from harness.errors import BadInput
from harness.sandbox.engine import Engine

_COLOUR = re.compile(r"\x1b\[\d*m")
# In BuildKit's control.proto: StatusResponse.logs, and VertexLog.msg.
_LOGS, _MESSAGE = 3, 4


class Order(NamedTuple):
    folder: Path
    dockerfile: bytes
    tag: str
    arguments: dict[str, str]


class Failure(NamedTuple):
    cause: str
    output: str
    """What the build printed last, such as a compiler's errors."""


def has_buildx() -> bool:
    docker = shutil.which("docker")
    return bool(docker and not subprocess.run([docker, "buildx", "version"], capture_output=True).returncode)


def with_buildx(order: Order) -> Failure | None:
    """Build as `docker build` does, which fetches a missing base with the user's own credentials."""
    # Another builder than the engine's own would neither see its images nor put the new one there.
    dropped = ("HARNESS_PASSPHRASE", "BUILDX_BUILDER")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    options = ["--network=none", "--progress=plain", "--file=-", f"--tag={order.tag}"]
    options += (f"--build-arg={name}={value}" for name, value in order.arguments.items())
    done = subprocess.run(
        ["docker", "build", *options, order.folder.absolute()],
        env=environment | {"DOCKER_BUILDKIT": "1", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"},
        input=order.dockerfile,
        capture_output=True,
    )
    if not done.returncode:
        return None
    before, _, cause = f"\n{done.stderr.decode(errors='replace')}".rpartition("\nERROR: ")
    # BuildKit repeats the failing step's last lines between two rules.
    step = re.findall(r"^------\n( > .*?)^------$", before, re.M | re.S)
    return Failure(cause.strip().partition("\n")[0], "".join(step))


def with_api(engine: Engine, order: Order, *, buildkit: bool) -> Failure | None:
    """Build with no other program. docker-py's `build` can't choose BuildKit, and fails with a credential store."""
    query = {"t": order.tag, "buildargs": json.dumps(order.arguments), "networkmode": "none", "forcerm": "1"}
    with tempfile.TemporaryFile() as context:
        _pack(order, context)
        response = engine.post(
            f"{engine.base_url}/v{engine.api_version}/build",
            params=query | {"version": "2" if buildkit else "1"},
            headers={"Content-Type": "application/x-tar", "X-Registry-Config": _credentials()},
            data=context,
        )
    log = [json.loads(line) for line in response.content.splitlines() if line.startswith(b"{")]
    errors = [said for entry in log if (said := entry.get("error") or entry.get("message"))]
    if response.ok and not errors:
        return None
    return Failure(errors[0] if errors else response.text, _last_step(log))


def _pack(order: Order, context: IO[bytes]) -> None:
    ignore = order.folder / ".dockerignore"
    lines = files.read(ignore).decode("utf-8-sig", errors="replace").splitlines() if ignore.exists() else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    # BuildKit takes an archive that starts with a pax header, as docker-py's do, for a Dockerfile.
    with tarfile.open(fileobj=context, mode="w", format=tarfile.GNU_FORMAT) as tar:
        entry = tarfile.TarInfo("Dockerfile")
        entry.size = len(order.dockerfile)
        tar.addfile(entry, io.BytesIO(order.dockerfile))
        for name in sorted(exclude_paths(order.folder, patterns) - {entry.name}):
            try:
                tar.add(order.folder / name, name, recursive=False)
            except PermissionError:
                raise BadInput(
                    f"{order.folder / name} can't be read.", "Make it readable, or list it in .dockerignore."
                ) from None
    context.seek(0)


def _credentials() -> bytes:
    """For a base in a private registry. Most builds need none, so a store that can't be opened is no obstacle."""
    known = {}
    with suppress(DockerException, StoreError), warnings.catch_warnings(action="ignore"):
        known = auth.load_config().get_all_credentials()
    if auth.INDEX_NAME in known:
        known.setdefault(auth.INDEX_URL, known[auth.INDEX_NAME])
    return bytes(auth.encode_header(known))


def _last_step(log: list[dict[str, Any]]) -> str:
    traces = (base64.b64decode(entry["aux"]) for entry in log if entry.get("id") == "moby.buildkit.trace")
    printed = b"".join(
        text for trace in traces for line in _fields(trace, _LOGS) for text in _fields(line, _MESSAGE)
    )
    output = printed.decode(errors="replace") + "".join(entry.get("stream", "") for entry in log)
    step = re.split(r"^(?=Step \d+/\d+ ?:)", _COLOUR.sub("", output), flags=re.M | re.I)[-1]
    return re.sub(r"^( ---> |Removing intermediate container).*\n", "", step, flags=re.M)


def _fields(message: bytes, wanted: int) -> Iterator[bytes]:
    """The strings or messages with one field number, in a protobuf message that has no fixed-width field."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        value, at = _varint(message, at)
        if key & 7 == 2:  # Then the value was a length.
            if key >> 3 == wanted:
                yield message[at : at + value]
            at += value


def _varint(data: bytes, start: int) -> tuple[int, int]:
    end = next((at for at in range(start, len(data)) if data[at] < 0x80), len(data)) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[start:end])), end
