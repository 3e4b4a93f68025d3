"""A stand-in scheduler on loopback that answers with pickles, or with replies that break the framing."""

import asyncio
import pickle
import struct
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import pytest

from harness.errors import NotReady
from support import need

ROUTES = ("handshake", "message", "result", "error")


@pytest.fixture(autouse=True)
def dask():
    need(find_spec("distributed"), "Dask")


class WritesMarker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


def against_pickles(route, marker, visit):
    """Await `visit(address)` while a scheduler sends the pickle by that route. The requests that it got."""
    from distributed.comm import listen
    from distributed.protocol.serialize import ToPickle, to_serialize

    payload, requests = WritesMarker(marker), []
    reply = {
        "message": {"status": "OK", "result": ToPickle(payload)},
        "result": {"status": "OK", "result": to_serialize(payload)},
        "error": {"status": "uncaught-error", "exception": pickle.dumps(payload), "traceback": None},
    }.get(route, {"status": "OK", "result": to_serialize(b"[]")})
    greeting = {"extra": ToPickle(payload)} if route == "handshake" else None

    async def answer(comm):
        with suppress(OSError):
            requests.append(await comm.read())
            await comm.write(reply)
        await comm.close()

    async def main():
        async with listen("tcp://127.0.0.1:0", answer) as listener:
            listener.on_connection = partial(listener.on_connection, handshake_overrides=greeting)
            await visit(listener.contact_address)

    asyncio.run(main())
    return requests


@pytest.mark.parametrize("route", ROUTES)
def test_the_link_runs_no_pickle_and_prints_nothing(route, tmp_path, capfd, monkeypatch):
    from harness.cluster import link

    monkeypatch.setattr(link, "RETRY_S", 0)

    async def connected(_):
        """So that every method meets the pickle, even where the first call fails."""

    monkeypatch.setattr(link.Link, "_first_contact", connected)

    def use(address):
        with link.Link(address, link.security_for(address, None, holdout=False)) as dask:
            assert dask.workers() == []
            assert isinstance(dask.send(b"message", "worker", 30).result(), bytes)
            assert isinstance(dask.submit(b"message", ["worker"]).result()[1], bytes)

    requests = against_pickles(route, tmp_path / "marker", lambda address: asyncio.to_thread(use, address))
    assert len(requests) == 3
    assert not (tmp_path / "marker").exists()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("route", ROUTES)
def test_dasks_own_client_runs_the_same_pickle(route, tmp_path):
    """The control. All but a result get through even when pickle is left out of the deserializers."""
    from distributed import Client

    async def use(address):
        allowed = None if route == "result" else ["msgpack"]
        client = Client(address, asynchronous=True, set_as_default=False, deserializers=allowed, timeout=5)
        starting = asyncio.ensure_future(client)
        while not (starting.done() or (tmp_path / "marker").exists()):
            await asyncio.sleep(0.01)
        starting.cancel()
        await asyncio.gather(starting, client.close(timeout=1), return_exceptions=True)

    against_pickles(route, tmp_path / "marker", use)
    assert (tmp_path / "marker").exists()


@pytest.mark.parametrize("numbers", [(1 << 60,), (8, 1 << 40), (8, 2, 1 << 30, 1)])
def test_a_reply_past_the_limits_is_refused_before_it_is_read(numbers):
    from harness.cluster import scheduler_wire

    async def answer(reader, writer):
        writer.write(struct.pack(f"{len(numbers)}Q", *numbers))
        await reader.read()
        writer.close()

    async def main():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server, asyncio.timeout(30):
            await scheduler_wire.call(f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}", None, bytes)

    with pytest.raises(ConnectionError, match="too large"):
        asyncio.run(main())


def test_a_scheduler_that_cannot_run_the_harness_is_named_as_the_fault(tmp_path, monkeypatch):
    from harness.cluster import link

    monkeypatch.setattr(link, "CONNECT_S", 0.2)

    def use(address):
        with link.Link(address, link.security_for(address, None, holdout=False)):
            pass

    with pytest.raises(NotReady, match="No connection could be made"):
        against_pickles("error", tmp_path / "marker", lambda address: asyncio.to_thread(use, address))
    assert not (tmp_path / "marker").exists()
