"""Reaching the Docker engine, and telling its faults from a verifier's."""

import errno
import os
import ssl
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import IncompleteRead
from typing import Any
from urllib.parse import urlsplit

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException, TLSParameterError
from docker.utils import version_lt
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ReadTimeoutError

from harness.errors import NotReady, Refused
from harness.text import excerpt

Engine = docker.APIClient

MAX_CONNECTIONS = 256
_OLDEST_API = "1.41"  # Docker 20.10
_UNIX_SOCKET = "http+docker://localhost"


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    """Turn a failure to reach or use the engine into NotReady, with its cause."""
    try:
        yield
    except APIError as error:
        full = "no space left" in str(error.explanation).lower()
        raise NotReady(
            f"The Docker engine could not {doing}: {explanation(error)}.",
            "Free some space on the engine's disk; `docker system df` shows what it holds."
            if full
            else "Run `harness doctor`.",
        ) from None
    except (DockerException, HTTPError, OSError) as error:
        raise _named(error, doing) from None


def _named(error: BaseException, doing: str) -> NotReady:
    causes = list(_causes(error))
    numbers = {cause.errno for cause in causes if isinstance(cause, OSError)}

    def among(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if numbers & {errno.ENOSPC, errno.EDQUOT, errno.EFBIG} or "No usable temporary directory" in str(error):
        folder = tempfile.tempdir or os.environ.get("TMPDIR", "/tmp")
        return NotReady(
            f"The temporary folder {folder} has too little room to {doing}.",
            "Free some space there, or set TMPDIR to a larger folder.",
        )
    if among(ReadTimeoutError, TimeoutError) and not among(ConnectTimeoutError):
        return NotReady(
            f"The Docker engine is running, but took too long to {doing}.",
            "See whether its host is busy, or its disk slow or full, and try again.",
        )
    if among(PermissionError):
        return NotReady(
            f"The Docker engine denied access when asked to {doing}.",
            "Use an account that may open its socket, such as one in the group `docker`.",
        )
    if among(ssl.SSLError, TLSParameterError):
        return NotReady(
            f"TLS failed when the Docker engine was asked to {doing}.",
            "Check DOCKER_TLS_VERIFY, and the certificates in DOCKER_CERT_PATH.",
        )
    if among(ConnectionResetError, BrokenPipeError, IncompleteRead):
        return NotReady(
            f"The Docker engine broke the connection when asked to {doing}.",
            "Its log may say why. Run `harness doctor`, and try again.",
        )
    if isinstance(error, DockerException):
        return NotReady(
            f"Docker's settings could not be used to {doing}: {excerpt(str(error), 200).rstrip('.')}.",
            "Check DOCKER_HOST, `docker context ls` and ~/.docker/config.json.",
        )
    return NotReady(
        f"The Docker engine did not answer when asked to {doing}.",
        "Start Docker, or set DOCKER_HOST to the socket of Docker or Podman, then run `harness doctor`.",
    )


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error and those inside it. requests and urllib3 each wrap the system's error in one of their own."""
    yield error
    for inner in (*error.args, getattr(error, "reason", None), error.__cause__):
        if isinstance(inner, BaseException):
            yield from _causes(inner)


def explanation(error: APIError) -> str:
    return excerpt(str(error.explanation), 300).rstrip(".")


def connect(*, allow_remote: bool = True) -> Engine:
    """The engine that `docker` itself would use: DOCKER_HOST, or the current context."""
    with engine_errors("connect"):
        engine = _client(_OLDEST_API)
        if not allow_remote and not is_local(engine):
            raise Refused(
                f"The Docker engine at {engine.base_url} is not a local socket, and would see the holdout.",
                "Switch to a local engine, or pass --allow-remote-engine if you trust that machine.",
            )
        version = ping(engine).get("Api-Version", _OLDEST_API)
        engine.close()
        if version_lt(version, _OLDEST_API):
            raise NotReady("The Docker engine is older than 20.10.", "Upgrade it.")
        return _client(version)


def ping(engine: Engine) -> Mapping[str, str]:
    """The headers of its answer. Asking /version instead, as docker-py would, makes it start three programs."""
    response = engine.get(f"{engine.base_url}/_ping", timeout=10)
    response.raise_for_status()
    return response.headers


def is_local(engine: Engine) -> bool:
    # A TCP port on this machine can be a tunnel to another, so only a socket file counts.
    return engine.base_url == _UNIX_SOCKET


def require_fit_for_holdout(engine: Engine, info: dict[str, Any]) -> None:
    """Refuse an unencrypted connection, or an engine with no seccomp. A container's settings show neither."""
    address = urlsplit(engine.base_url)
    if address.scheme == "http" and address.hostname not in ("127.0.0.1", "::1", "localhost"):
        raise Refused(
            f"The link to the engine at {engine.base_url} is not encrypted.",
            "Set up TLS (DOCKER_TLS_VERIFY).",
        )
    options = info.get("SecurityOptions") or []
    if not any("name=seccomp" in option and "unconfined" not in option for option in options):
        raise NotReady("The Docker engine runs containers without seccomp.", "Restore its default profile.")


def _client(version: str) -> Engine:
    # docker-py's SSH transport gives no socket that a run could poll, and needs a package that is not installed.
    address = os.environ.get("DOCKER_HOST") or ContextAPI.kwargs_from_context().get("base_url", "")
    if address.startswith("ssh://"):
        raise NotReady(
            f"The harness can't use an engine over SSH ({excerpt(address)}).",
            "Run it on that machine, or forward the socket with `ssh -N -L $HOME/engine.sock:/var/run/docker.sock "
            "HOST` and set DOCKER_HOST=unix://$HOME/engine.sock.",
        )
    engine = docker.from_env(version=version, max_pool_size=MAX_CONNECTIONS).api
    engine.trust_env = False  # Otherwise HTTP_PROXY would route the holdout through a proxy.
    return engine
