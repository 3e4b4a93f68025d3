"""For tests of a verifier's model: a starter that asks one, a scripted model's image, and an endpoint."""

import json
import re
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import harness

SCRIPTED_MODEL = Path(__file__).parent / "scripted_model"
ASKER = '''
import json, os, re, socket, time

def chat(text):
    """Over a bare socket, since importing urllib would take longer than the rest of a test."""
    host, port, path = re.match(r"http://(.*):(\\d+)(.*)", os.environ["OPENAI_BASE_URL"]).groups()
    body = json.dumps({"model": "wanted", "messages": [{"role": "user", "content": text}]})
    with socket.socket() as link:
        link.connect((host, int(port)))
        link.sendall(f"POST {path}/chat/completions HTTP/1.0\\nContent-Length: {len(body)}\\n\\n{body}".encode())
        reply = json.loads(link.makefile().read().partition("\\n\\n")[2])
    if "error" in reply:
        raise RuntimeError(reply["error"]["message"])
    return reply["choices"][0]["message"]["content"]

def verify(answer, context):
    orders = dict(re.findall(r"\\[(\\w+) ?([^\\]]*)\\]", answer))
    said = [chat(answer) for _ in range(int(orders.get("calls", 1)))]
    time.sleep(float(orders.get("dawdle", 0)))
    return {"verdict": said[-1] if said else "warn"}
'''
"""A verifier whose verdict is whatever its model says of the answer."""


def starter(folder, source=ASKER):
    harness.new(folder)
    (folder / "verifier.py").write_text(source)
    return folder


def command_for(folder):
    return shlex.join([sys.executable, str(folder / "serve.py")])


@pytest.fixture(scope="session")
def asker_folder(tmp_path_factory):
    return starter(tmp_path_factory.mktemp("asker") / "asker")


@pytest.fixture(scope="session")
def asker(build_image, asker_folder):
    return build_image(asker_folder)


@pytest.fixture(scope="session")
def scripted_model(build_image):
    return build_image(SCRIPTED_MODEL)


class Endpoint(ThreadingHTTPServer):
    """It says what `[say …]` orders. Each of `faults` answers one request first: a status and a body, or a function."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys, self.faults, self.message = [], set(), [], None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        said = re.search(r"\[say (\w+)\]", json.dumps(request["messages"]))
        message = self.server.message or {"role": "assistant", "content": said[1] if said else "pass"}
        completion = {
            "id": "1",
            "model": "served-1",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 20, "completion_tokens": 2, "total_tokens": 22},
        }
        fault = self.server.faults.pop(0) if self.server.faults else None
        status, body = (fault() if callable(fault) else fault) or (200, json.dumps(completion))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with Endpoint() as server:
        server.handle_error = lambda *_: None  # A client that has given up closes its socket.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
