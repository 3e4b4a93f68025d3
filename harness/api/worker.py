"""`worker`: lend this machine's Docker engine to a cluster."""

from collections.abc import Callable
from pathlib import Path

from harness import files
from harness.cluster import relay
from harness.cluster.messages import PING_S
from harness.cluster.worker_server import WorkerServer, serve
from harness.cluster.worker_session import local_engine
from harness.custody.cards import read_card
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.trust import signing

_LEASES_S = (2 * PING_S, 3600.0)


@guarded
def worker(
    *,
    socket: files.StrPath | None = None,
    lease: float = 60.0,
    trust_dask: bool = False,
    workspace: Where = None,
    on_notice: Callable[[str], None] | None = None,
) -> None:
    """Serve a cluster's runs on this machine's Docker engine, until interrupted.

    Args:
        socket: The Unix socket on which this machine's Dask worker passes messages. Default:
            HARNESS_WORKER_SOCKET, then /run/holdout-harness/worker.sock.
        lease: How many seconds a run's containers and turn last after its coordinator was last heard.
        trust_dask: Accept a holdout even from a Dask worker whose user could read this worker's keys.
        workspace: The workspace whose card is the worker's identity, as a `Workspace` or its folder. Default:
            HARNESS_WORKSPACE, then the current folder.
        on_notice: Called with a sentence for the operator once the worker is listening.

    Raises:
        BadInput: The lease is out of range, or the socket can't be used.
        Refused: The Docker engine is not a local socket.
    """
    if not _LEASES_S[0] <= lease <= _LEASES_S[1]:
        raise BadInput(f"--lease {lease:g} is out of range.", "Choose from {:g} to {:g}.".format(*_LEASES_S))
    ws, path = Workspace.of(workspace), Path(socket or relay.socket_path())
    keys = ws.keyring().acting_as([read_card(ws.card)])  # This also makes the process non-dumpable.
    local_engine().close()
    notice = f"{keys.name} ({signing.fingerprint(keys.party.signing_key)}) is listening on {path}."
    server = WorkerServer(keys, lease_s=lease, trust_dask=trust_dask)
    serve(server, path, lambda: on_notice(notice) if on_notice else None)
