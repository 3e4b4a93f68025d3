"""The adapter's own logic, against a scripted endpoint. test_real_model.py has it against llama.cpp."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.adapters.prompts import chat

CHOICE = {"question": "ما الحكم؟", "options": {"A": "w", "B": "x"}}
KEY = "sk-made-up-for-this-test"


def says(text, finish="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish}]}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, reply = self.server.script.pop(0)
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def adapter(url, requests, *options):
    lines = "".join(
        json.dumps({"id": n, "method": m, "params": p}) + "\n" for n, (m, p) in enumerate(requests)
    )
    command = [
        sys.executable,
        "-m",
        "harness.adapters.openai",
        "--url",
        url,
        "--model",
        "m",
        "--parallel",
        "1",
    ]
    env = os.environ | {"OPENAI_API_KEY": KEY, "no_proxy": "*"}
    done = subprocess.run(
        [*command, *options], input=lines, env=env, capture_output=True, text=True, timeout=60
    )
    assert KEY not in done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()] or done.stderr


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        *(
            (text, "B")
            for text in ("B", "**B**", "(B) x", "B. x", "The answer is B.", "الإجابة الصحيحة هي: B")
        ),
        ("b", "b"),
        ("ب) x", "ب"),
        *((text, None) for text in ("", "A traveller may", "A, B", "A or B", "Both", "أجب", "I don't know")),
    ],
)
def test_only_a_letter_by_itself_is_a_choice(text, choice):
    assert chat("choose", CHOICE).read(text) == {"choice": choice}


def test_each_task_is_asked_and_answered(server):
    grade = {"score": 1, "hallucination": True}
    server.script = [
        *(
            says("OK"),
            says("<think>A?</think> B"),
            says("I don’t know."),
            says("I don't know when, but Malik"),
        ),
        *(says(f"```json\n{json.dumps(grade)}\n```"), says('{"verdict": "warn"}')),
    ]
    asked = {"question": "q", "context": "c", "examples": [{"question": "e", "context": "", "answer": "a"}]}
    requests = [("initialize", {}), ("choose", CHOICE), ("answer", asked), ("answer", asked)]
    replies = adapter(server.url, [*requests, ("grade", {"answer": "a"}), ("verify", {"answer": "a"})])
    assert [reply["result"] for reply in replies[1:]] == [
        *({"choice": "B"}, {"abstain": True}, {"answer": "I don't know when, but Malik"}, grade),
        {"verdict": "warn"},
    ]
    path, key, body = server.seen[1]
    assert (path, key, body["temperature"], body["max_tokens"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
        0,
        10,
    )
    assert body["messages"][0]["content"].endswith("A) w\nB) x\n\nأجب بالحرف فقط.")
    assert [message["content"] for message in server.seen[2][2]["messages"][1:]] == ["e", "a", "c\n\nq"]


def test_a_busy_endpoint_is_tried_again_and_extra_fields_apply(server):
    server.script = [(429, {}), says("A")]
    (reply,) = adapter(server.url, [("choose", CHOICE)], "--extra", '{"temperature": null, "seed": 1}')
    assert reply["result"] == {"choice": "A"}
    assert server.seen[1][2].keys() == {"model", "messages", "max_tokens", "seed"}


@pytest.mark.parametrize(
    ("method", "script", "cause"),
    [
        ("initialize", (401, {"error": f"bad key {KEY}"}), "HTTP 401"),
        ("initialize", (200, ["a page"]), "not a chat completion"),
        ("choose", says(None, "length"), "--max-tokens"),
        ("choose", says("<think>Let me", "length"), "--max-tokens"),
        ("grade", says("Two points"), "JSON"),
    ],
)
def test_a_fault_is_an_error_and_never_an_answer(server, method, script, cause):
    server.script = [script]
    (reply,) = adapter(server.url, [(method, CHOICE)])
    assert cause in reply["error"]["message"]


def test_the_key_follows_no_redirect(server):
    server.script = [(302, {}), says("A")]
    adapter(server.url, [("choose", CHOICE)])
    assert [key for _, key, _ in server.seen] == [f"Bearer {KEY}", None]


def test_the_key_is_not_sent_in_the_clear():
    # With no request to send, nothing is contacted even if the check is missing.
    assert "unencrypted" in adapter("http://models.invalid/v1", [])
