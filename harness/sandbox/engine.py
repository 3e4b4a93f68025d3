"""Reaching the Docker engine, and telling its faults from a verifier's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import docker
from docker.errors import APIError, DockerException
from docker.utils import version_lt
from urllib3.exceptions import HTTPError

from harness.errors import NotReady, Refused
from harness.text import excerpt

Engine = docker.APIClient

MAX_CONNECTIONS = 256
_OLDEST_API = "1.41"  # Docker 20.10
_UNIX_SOCKET = "http+docker://localhost"


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise NotReady(
            f"The Docker engine could not {doing}: {explanation(error)}.", "Run `harness doctor`."
        ) from None
    except (DockerException, HTTPError, OSError) as error:
        denied = "Permission denied" in str(error)
        raise NotReady(
            f"The Docker engine {'denied access' if denied else 'did not answer'} when asked to {doing}.",
            "Start Docker, check DOCKER_HOST and your right to use it, then run `harness doctor`.",
        ) from None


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
        # Asking /version instead, as docker-py would, makes the engine start three programs.
        ping = engine.get(f"{engine.base_url}/_ping", timeout=10)
        ping.raise_for_status()
        engine.close()
        version = ping.headers.get("Api-Version", _OLDEST_API)
        if version_lt(version, _OLDEST_API):
            raise NotReady("The Docker engine is older than 20.10.", "Upgrade it.")
        return _client(version)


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
    engine = docker.from_env(version=version, max_pool_size=MAX_CONNECTIONS).api
    engine.trust_env = False  # Otherwise HTTP_PROXY would route the holdout through a proxy.
    return engine
