"""All that runs inside a Dask scheduler: a client that passes the coordinator's messages on to the workers.

A scheduler can run code in the process of any Dask client. This client lives in the scheduler's own process,
so the scheduler gains nothing by that.
Dask fills in each `dask_scheduler` parameter.
"""

import asyncio
import json
import os
from collections.abc import Awaitable, Sequence
from functools import cache
from typing import Any

from distributed import Client, Scheduler, Security

from harness.cluster import relay


async def list_workers(dask_scheduler: Scheduler) -> bytes:
    return json.dumps(list(await (await _client(dask_scheduler)).nthreads())).encode()


async def send(message: bytes, worker: str, patience: float, dask_scheduler: Scheduler) -> bytes:
    client = await _client(dask_scheduler)
    async with asyncio.timeout(patience):
        call = client.run(relay.deliver_now, message, workers=[worker])
        replies = await _while_any_lives([worker], call, dask_scheduler)
    return replies[worker] if replies else b""


async def submit(message: bytes, workers: list[str], dask_scheduler: Scheduler) -> bytes:
    """The first line names the worker that ran the task or, if all are gone, one of those."""
    client = await _client(dask_scheduler)
    # A random key: Dask's own would be a hash of the message, for no gain.
    task = client.submit(relay.deliver_shard, message, key=f"shard-{os.urandom(8).hex()}", workers=workers)
    try:
        return await _while_any_lives(workers, task, dask_scheduler) or workers[0].encode()
    finally:
        task.release()


@cache
def _client(scheduler: Scheduler) -> Any:
    own: Any = scheduler.security
    security = Security(
        require_encryption=own.require_encryption,
        tls_ca_file=own.tls_ca_file,
        tls_client_cert=own.tls_scheduler_cert,
        tls_client_key=own.tls_scheduler_key,
    )
    return Client(
        scheduler.address, security=security, asynchronous=True, set_as_default=False, direct_to_workers=False
    )


async def _while_any_lives(workers: Sequence[str], work: Awaitable[Any], scheduler: Scheduler) -> Any:
    """None once all have died. Dask would go on calling them for half a minute, and keep a task for ever."""
    waiting = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([waiting], timeout=1))[0]:
            if not any(worker in scheduler.workers for worker in workers):
                return None
        return waiting.result()
    finally:
        waiting.cancel()
