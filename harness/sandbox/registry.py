"""Pulling an image by its digest, with the user's Docker credentials. A tag, which can move, is never pulled."""

import json
import logging
import re
import time

from docker import auth
from docker.errors import DockerException

from harness.errors import BadInput, NotReady
from harness.sandbox.compression import GIB, MAX_BYTES
from harness.sandbox.engine import Engine
from harness.sandbox.loading import PATIENCE_S, failure
from harness.sandbox.meter import Meter
from harness.text import excerpt

MAX_REFERENCE = 400

# The grammar of github.com/distribution/reference, with the digest required.
_HOST = r"(?:[A-Za-z0-9]+(?:[.-]+[A-Za-z0-9]+)*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"((?:{_HOST}/)?{_PART}(?:/{_PART})*)(?::\w[\w.-]{{,127}})?@(sha256:[0-9a-f]{{64}})", re.ASCII
)
_DENIED = re.compile("unauthorized|denied|credentials|authenticat|authoriz", re.I)
_ABSENT = re.compile(
    "manifest unknown|not found|no matching manifest|no match for platform|no image found", re.I
)
_log = logging.getLogger(__name__)


class NotPulled(BadInput):
    """Its message quotes the registry or the network, so it is for the operator alone."""


def is_reference(text: str) -> bool:
    return len(text) <= MAX_REFERENCE and bool(_REFERENCE.fullmatch(text))


def pull(engine: Engine, reference: str, platform: str | None = None) -> None:
    """The engine checks every byte against the digest, and gives the image no tag."""
    parts = _REFERENCE.fullmatch(reference)
    assert parts
    repository, digest = parts.groups()
    registry = auth.resolve_repository_name(repository)[0]
    _log.warning("Pulling %s.", reference)
    try:
        credentials = auth.get_config_header(engine, registry)
    except DockerException as error:
        raise NotReady(
            f"Your Docker credentials for {registry} can't be read: {excerpt(str(error), 200)}.",
            "Check `credsStore` and `credHelpers` in Docker's config.json.",
        ) from None
    # docker-py's pull has no time-out, and can't be closed early.
    with engine.post(
        f"{engine.base_url}/v{engine.api_version}/images/create",
        params={"fromImage": repository, "tag": digest, "platform": platform},
        headers={"X-Registry-Auth": credentials} if credentials else {},
        stream=True,
        timeout=PATIENCE_S,
    ) as response:
        if not response.ok:
            said = json.loads(response.content).get("message") if response.content[:1] == b"{" else None
            raise _failure(reference, registry, said or response.text)
        layers: dict[str, tuple[int, int]] = {}
        meter, deadline = Meter(f"Pulling {repository}"), time.monotonic() + PATIENCE_S
        for message in map(json.loads, filter(None, response.iter_lines())):
            # A submission chooses its registry, which must not hold up an inbox for ever.
            if time.monotonic() > deadline:
                raise NotPulled(
                    f"Pulling {reference} took more than an hour.",
                    "Pull it with `docker pull`, and try again.",
                )
            if said := message.get("error"):
                raise _failure(reference, registry, said)
            if message.get("status") == "Downloading" and (detail := message.get("progressDetail")):
                done = detail.get("current", 0)
                layers[message.get("id")] = done, max(done, detail.get("total", 0))
                done, total = map(sum, zip(*layers.values(), strict=True))
                if total > MAX_BYTES:
                    raise NotPulled(f"{reference} is larger than {MAX_BYTES // GIB} GiB.", "Make it smaller.")
                meter.show(done, total)


def _failure(reference: str, registry: str, said: str) -> Exception:
    error = failure(f"pull {reference}", said, "")
    if isinstance(error, NotReady):
        return error
    if _DENIED.search(said):
        return NotPulled(error.cause, f"Check the name, and log in with `docker login {registry}`.")
    if _ABSENT.search(said):
        return NotPulled(
            error.cause, "Give the digest that `docker push` printed, of an image for this engine's platform."
        )
    return NotReady(error.cause, f"Check that the engine can reach {registry}, and trusts its certificate.")
