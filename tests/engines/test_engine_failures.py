"""Each way in which an engine can't be used is named, and only a missing one is told to start."""

import json
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import harness
from harness.sandbox.engine import connect, engine_errors
from support import HARNESS, PUPPET, need, own_engine, program

PING = b"HTTP/1.1 200 OK\r\nApi-Version: 1.41\r\nContent-Length: 2\r\nConnection: close\r\n\r\nOK"


@contextmanager
def fake_engine(monkeypatch, answer):
    """It answers pings, and hands each other request's connection to `answer`."""

    def serve():
        with server.accept()[0] as link:
            link.recv(1 << 16)
            link.sendall(PING)
        with server.accept()[0] as link:
            link.recv(1 << 16)
            answer(link)

    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/socket")
        threading.Thread(target=serve, daemon=True).start()
        with connect() as engine:
            engine.timeout = 0.3
            yield engine


def silent(link):
    link.recv(1)


def stalling(link):
    link.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
    link.recv(1)


def cut_short(link):
    link.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")


def full(link):
    body = b'{"message": "write /var/lib/docker/tmp/layer: no space left on device"}'
    link.sendall(b"HTTP/1.1 500 Error\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (silent, "is running, but took too long to load the image"),
        (stalling, "is running, but took too long to load the image"),
        (lambda link: None, "broke the connection"),
        (cut_short, "broke the connection"),
        (full, "space on the engine's disk"),
    ],
)
def test_a_slow_broken_or_full_engine_is_named(monkeypatch, answer, cause):
    with (
        fake_engine(monkeypatch, answer) as engine,
        pytest.raises(harness.NotReady, match=cause) as raised,
        engine_errors("load the image"),
    ):
        engine.info()
    assert "Start Docker" not in str(raised.value)


@pytest.mark.parametrize("through", ["DOCKER_HOST", "a context"])
def test_an_ssh_engine_is_named(monkeypatch, tmp_path, through):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"ssh://me@127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("DOCKER_HOST", address)
        if through == "a context":
            monkeypatch.delenv("DOCKER_HOST")
            create = [program("docker"), "context", "create", "far", "--docker", f"host={address}"]
            subprocess.run(create, check=True)
            (tmp_path / "config.json").write_text(json.dumps({"currentContext": "far"}))
        with pytest.raises(harness.NotReady, match=r"over SSH .* forward the socket"):
            connect()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "Start Docker"),
        ({"DOCKER_HOST": "nonsense://"}, "Check DOCKER_HOST"),
        ({"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": "absent"}, "DOCKER_CERT_PATH"),
    ],
)
def test_a_missing_engine_is_told_from_a_wrong_setting(monkeypatch, tmp_path, settings, cause):
    for name, value in ({"DOCKER_HOST": f"unix://{tmp_path}/absent"} | settings).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(harness.NotReady, match=cause):
        connect()


def test_a_full_temporary_folder_is_named(puppet, tmp_path):
    need(own_engine.running, "root, to mount a small folder")
    small, folder = tmp_path / "small", tmp_path / "image"
    small.mkdir()
    folder.mkdir()
    (folder / "Dockerfile").write_bytes(Path(PUPPET, "Dockerfile").read_bytes())
    (folder / "weights").write_bytes(bytes(1 << 20))
    script = f'mount -t tmpfs -o size=64k none {small} && TMPDIR={small} PATH= exec "$@"'
    command = [
        program("unshare"),
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        *HARNESS,
        "build",
        folder,
        "-t",
        "full",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3
    assert f"The temporary folder {small} has too little room" in done.stderr
