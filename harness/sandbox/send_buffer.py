"""A large send buffer on the socket that carries an archive to a local engine.

With the usual 200 kB, the engine waits whenever the harness is not on a processor to fill it again. TCP sizes its own
buffers. docker-py has no setting for this, and each of its classes names the next.
"""

import socket
from contextlib import suppress
from typing import Any

from docker.transport.unixconn import UnixHTTPAdapter, UnixHTTPConnection, UnixHTTPConnectionPool

from harness.files import MIB
from harness.sandbox.engine import Engine

_SIZE = 4 * MIB


class _Connection(UnixHTTPConnection):
    def connect(self) -> None:
        super().connect()
        assert self.sock
        with suppress(OSError):  # Linux grants what net.core.wmem_max allows, and other systems may refuse.
            self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SIZE)


class _Pool(UnixHTTPConnectionPool):
    def _new_conn(self) -> Any:
        return _Connection(self.base_url, self.socket_path)


class _Adapter(UnixHTTPAdapter):
    def get_connection(self, url: Any, proxies: Any = None) -> _Pool:
        return _Pool(url, self.socket_path)


def widen(engine: Engine, url: str) -> None:
    """For requests to this one address."""
    if isinstance(usual := engine.get_adapter(url), UnixHTTPAdapter):
        engine.mount(url, _Adapter(usual.socket_path))
