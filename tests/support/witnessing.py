"""Forked ledgers, witnesses and web servers, all on this machine."""

import base64
import functools
import hashlib
import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import harness
from harness import published
from support import enter_run, program


def hand_over(workspace, path, counts=(), **options):
    """Enter a run, and write its attestation and proof as its team gets them."""
    attestation = enter_run(workspace, counts, **options)
    with workspace.ledger() as ledger:
        published.write_attachment(path, ledger.attachment(ledger.read().attestations[attestation.id]))
    return path


@contextmanager
def twin_of(workspace, folder):
    """A copy of a workspace on another machine, where nothing tells it that the two have parted."""
    shutil.copytree(workspace.path, folder, ignore=shutil.ignore_patterns("published-to.json"))
    with mock.patch.dict(os.environ, XDG_STATE_HOME=str(folder / "state")):
        yield harness.Workspace(folder)


def make_witness(folder, name="Wary Witness"):
    harness.init(name, locked=False, workspace=folder)
    return harness.Workspace(folder)


def cosign_and_publish(workspace, site, *witnesses, at=None):
    """The round trip by file. `at` is the witnesses' clock."""
    harness.publish(site, workspace=workspace)
    with mock.patch("harness.custody.witnessing.time", SimpleNamespace(time=lambda: at or time.time())):
        done = [
            harness.witness(site, key=workspace.public_key, out=each.path / "out.cosig", workspace=each)
            for each in witnesses
        ]
    harness.publish(site, cosignatures=[each.cosignature for each in done], workspace=workspace)
    return done


class Files(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        self.server.asked.append(self.path)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(folder, handler=Files, tls=None):
    """A web server on loopback. It has its `url`, and the paths that it was `asked` for."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=folder))
    server.handle_error = lambda *_: None  # A client that has had enough just hangs up.
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url, server.asked = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}", []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def litewitness(name="witness.example/lite"):
    """The real litewitness, with its `url`, its `vkey`, and `add(origin, *log_keys)`."""
    key, raw = (
        Ed25519PrivateKey.generate(),
        (serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH),
    )
    blob = base64.b64decode(key.public_key().public_bytes(*raw).split()[1])
    typed = b"\4" + key.public_key().public_bytes_raw()
    key_id = hashlib.sha256(name.encode() + b"\n" + typed).hexdigest()[:8]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())  # A socket's path must be short.
        agent, database = f"{folder}/agent.sock", f"{folder}/witness.db"

        def start(*command, ready):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder))
            stack.callback(process.kill)
            deadline = time.monotonic() + 60
            while not ready():
                assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.02)

        def listening():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        def add(origin, *log_keys):
            for arguments in (["add-log"], *(["add-key", "-key", each] for each in log_keys)):
                command = [program("witnessctl"), *arguments, "-db", database, "-origin", origin]
                subprocess.run(command, check=True, capture_output=True)

        start(program("ssh-agent"), "-D", "-a", agent, ready=lambda: os.path.exists(agent))
        private = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        environment = os.environ | {"SSH_AUTH_SOCK": agent}
        subprocess.run([program("ssh-add"), "-q", "-"], input=private, env=environment, check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        fingerprint = "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")
        options = ["-name", name, "-db", database, "-ssh-agent", agent, "-key", fingerprint]
        start(program("litewitness"), *options, "-listen", f"127.0.0.1:{port}", ready=listening)
        vkey = f"{name}+{key_id}+{base64.b64encode(typed).decode()}"
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", vkey=vkey, add=add)
