"""Speaks the harness's protocol for verifier.py. There is nothing to change here."""

import json
import os
import site
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

Message = dict[str, Any]

BATCH_SIZE = 32
"""The most requests that a batch function gets at once, unless verifier.py has a BATCH_SIZE of its own."""


def reply_to(request: Message, function: Callable[..., object] | None) -> str:
    envelope = {"jsonrpc": "2.0", "id": request["id"]}
    if function is None:
        error = {"code": -32601, "message": f"verifier.py has no function called {request['method']}"}
    else:
        try:
            return encode(envelope | {"result": function(**request["params"])})
        except (Exception, SystemExit) as problem:  # It costs this request, and not the process.
            traceback.print_exc()
            error = {"code": -32000, "message": f"{type(problem).__name__}: {problem}"[:1000]}
    return encode(envelope | {"error": error})


def replies_to(requests: list[Message], batch: Callable[[list[Message]], Any]) -> str:
    """If the batch function fails, it gets each request alone, so that a bad one costs only itself."""

    def alone(**params: object) -> object:
        [result] = batch([params])
        return result

    if len(requests) > 1:
        try:
            pairs = zip(requests, batch([dict(request["params"]) for request in requests]), strict=True)
            return "".join(encode({"jsonrpc": "2.0", "id": r["id"], "result": result}) for r, result in pairs)
        except (Exception, SystemExit):
            traceback.print_exc()
    return "".join(reply_to(request, alone) for request in requests)


def encode(message: Message) -> str:
    return _ENCODER.encode(message) + "\n"


def _plain(value: Any) -> object:
    if not hasattr(value, "tolist"):  # A model's score is often NumPy's or PyTorch's kind of number.
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return value.tolist()


_ENCODER = json.JSONEncoder(default=_plain)


class Inbox:
    """Reads in the background: so that requests gather into batches, and the model's replies arrive meanwhile."""

    def __init__(self, messages: Iterator[Message], replies: TextIO) -> None:
        from queue import SimpleQueue
        from threading import Lock, Thread

        self.requests, self._completions = SimpleQueue[Message](), SimpleQueue[Message]()
        self._replies, self._writing, self._chatting = replies, Lock(), Lock()
        Thread(target=self._sort, args=(messages,), daemon=True).start()

    def write(self, lines: str) -> None:
        with self._writing:
            print(end=lines, file=self._replies, flush=True)

    def chat(self, params: object) -> Message:
        """The harness's reply, with a `result` or an `error`. It answers one request at a time."""
        with self._chatting:
            self.write(encode({"jsonrpc": "2.0", "id": "chat", "method": "chat", "params": params}))
            return self._completions.get()

    def _sort(self, messages: Iterator[Message]) -> None:
        try:
            for message in messages:
                (self.requests if "method" in message else self._completions).put(message)
                if message.get("method") == "shutdown":
                    return
        finally:
            self.requests.put({"method": "shutdown"})


def serve_model(chat: Callable[[object], Message]) -> None:
    """Offer the run's model as an OpenAI-compatible API on loopback, and point clients at it."""
    from http.server import BaseHTTPRequestHandler
    from socketserver import ThreadingTCPServer
    from threading import Thread

    base = f"/{os.urandom(16).hex()}/v1"  # Outside a container, other users share the loopback.

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                params = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                streamed = params.get("stream")
            except (ValueError, TypeError, AttributeError):
                return self.refuse(400, "The body must be a JSON object, with a Content-Length.")
            if self.path.partition("?")[0] != f"{base}/chat/completions":
                return self.do_GET()
            reply = chat(params)
            if "error" in reply:
                return self.refuse(400, reply["error"]["message"])  # Clients don't retry this status.
            if not streamed:
                return self.send(200, "application/json", json.dumps(reply["result"]))
            self.send(200, "text/event-stream", f"data: {as_chunk(reply['result'])}\n\ndata: [DONE]\n\n")

        def do_GET(self) -> None:
            self.refuse(404, "The harness relays only POST $OPENAI_BASE_URL/chat/completions.")

        def refuse(self, status: int, message: str) -> None:
            error = {"message": message, "type": "invalid_request_error"}
            self.send(status, "application/json", json.dumps({"error": error}))

        def send(self, status: int, kind: str, body: str) -> None:
            self.send_response_only(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    class Server(ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 128

    server = Server(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_address[1]}{base}"
    os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_BASE=url, OPENAI_API_KEY="held-by-the-harness")
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(
        dict.fromkeys(("no_proxy", "NO_PROXY"), f"{unproxied},127.0.0.1" if unproxied else "127.0.0.1")
    )


def as_chunk(completion: Message) -> str:
    """A whole completion as the one chunk of a stream."""
    for index, choice in enumerate(completion["choices"]):
        delta = choice["delta"] = choice.pop("message", None) or {}
        choice["index"] = index
        for place, call in enumerate(delta.get("tool_calls") or ()):
            call["index"] = place
    return json.dumps(completion | {"object": "chat.completion.chunk"})


def main(module: str = "verifier") -> None:
    """Answer each request with the module's function of that name. Its GREETING, if any, adds to ours."""
    # The protocol moves to private descriptors before any other code loads. From here on, whatever
    # Python, native code or a child process prints goes to stderr, and none of them can read a request.
    lines, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    # `initialize` says whether there is a model, and a client may be made as the verifier loads.
    requests: Iterator[Message] = map(json.loads, lines)
    first: Message = next(requests, {"method": "shutdown"})
    requests, inbox = chain([first], requests), None
    if first["method"] == "initialize" and first["params"].get("model"):
        inbox = Inbox(requests, replies)
        serve_model(inbox.chat)

    vendor = str(Path(__file__).parent / "vendor")
    sys.path.insert(1, vendor)
    site.addsitedir(vendor)
    verifier = import_module(module)
    batches = {
        name: getattr(verifier, f"{name}_batch", None) for name in ("verify", "choose", "answer", "grade")
    }
    if any(batches.values()):
        inbox = inbox or Inbox(requests, replies)

    def greet(**_: object) -> Message:
        # Letting requests queue saves a round trip for each, even if they are answered one by one.
        ours = {"protocol": 1, "max_in_flight": 64, "sequential": not any(batches.values())}
        return {**ours, **getattr(verifier, "GREETING", {})}

    write = inbox.write if inbox else lambda lines: print(end=lines, file=replies, flush=True)
    while request := inbox.requests.get() if inbox else next(requests, None):
        if (method := request["method"]) == "shutdown":
            break
        if not inbox or not (batch := batches.get(method)):
            write(reply_to(request, greet if method == "initialize" else getattr(verifier, method, None)))
            continue
        gathered = [request]
        while len(gathered) < getattr(verifier, "BATCH_SIZE", BATCH_SIZE) and not inbox.requests.empty():
            gathered.append(inbox.requests.get())
        write(replies_to([each for each in gathered if each["method"] == method], batch))
        if any(each["method"] == "shutdown" for each in gathered):
            break


if __name__ == "__main__":
    main()
