"""An adapter for a verifier that is an HTTP service in this image. Set the three constants."""

import atexit
import json
import os
import socket
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

COMMAND = [sys.executable, str(HERE / "service.py")]
PORT = 8000
PATH = "/verify"

# The service must listen here or on 0.0.0.0: in the sandbox, the name `localhost` does not resolve.
HOST = "127.0.0.1"


def verify(answer: str, context: str) -> Any:
    """Change this if the service takes other fields, or does not return {"verdict": …, "flags": […]}."""
    return post({"answer": answer, "context": context})


def post(body: object) -> Any:
    try:
        with closing(HTTPConnection(HOST, PORT)) as connection:
            connection.request("POST", PATH, json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            content = response.read()
    except OSError:
        exit_with_service(patience=1)
        raise
    if response.status // 100 != 2:
        raise RuntimeError(f"the service answered {response.status}: {content[:200]!r}")
    return json.loads(content)


def listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, PORT)) == 0


def exit_with_service(patience: float) -> None:
    """The harness restarts a verifier that exits, so a service that died comes back."""
    with suppress(subprocess.TimeoutExpired):
        print(f"The service exited with status {service.wait(patience)}.", file=sys.stderr, flush=True)
        os._exit(1)


if listening():
    sys.exit(f"Another program already listens on port {PORT}. Stop it, or change PORT.")
libraries = filter(None, [str(HERE / "vendor"), os.environ.get("PYTHONPATH")])
service = subprocess.Popen(COMMAND, env=os.environ | {"PYTHONPATH": os.pathsep.join(libraries)})
atexit.register(service.terminate)
print(f"Waiting for the service on {HOST}:{PORT}.", file=sys.stderr)
while not listening():
    exit_with_service(patience=0.02)
