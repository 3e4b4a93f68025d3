"""The socket that carries an archive. It rests on docker-py's inner classes, which a new release could change."""

import socket
from contextlib import closing

from harness.sandbox import send_buffer
from harness.sandbox.engine import connect, is_local
from support import need


def buffer_for(engine, url):
    with closing(engine.get(url, stream=True)) as response:
        assert response.ok
        link = response.raw._fp.fp.raw._sock
        return link.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)


def test_only_the_named_address_gets_the_larger_buffer(engine):
    need(is_local(engine), "an engine on a socket file")
    with connect() as client:
        wide, usual = (f"{client.base_url}/{path}" for path in ("_ping", "version"))
        send_buffer.widen(client, wide)
        assert buffer_for(client, wide) > buffer_for(client, usual)
