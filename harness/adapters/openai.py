"""Put a model behind any OpenAI-compatible endpoint through a public run.

harness run --task choice --command "python -m harness.adapters.openai --url URL --model NAME"
"""

import argparse
import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import OpenerDirector, Request, build_opener

from harness.adapters.prompts import Chat, Json, chat

_RETRY_AFTER = (0.5, 2, 5, 10)
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_MAX_REPLY = 4 << 20


class EndpointError(Exception):
    pass


@dataclass
class Endpoint:
    url: str
    model: str
    key: str = field(default="", repr=False)
    max_tokens: int | None = None
    constrain: bool = False
    extra: Json = field(default_factory=dict)
    opener: OpenerDirector = field(default_factory=build_opener)

    def result(self, method: str, params: Json) -> Json:
        asked = chat(method, params, constrain=self.constrain)
        text, cut_short = self.complete(asked)
        if cut_short and not text:
            raise EndpointError("The model used up its tokens before it answered. Raise --max-tokens.")
        return asked.read(text)

    def complete(self, asked: Chat) -> tuple[str, bool]:
        """The model's words, less any reasoning, and whether it ran out of tokens."""
        body: Json = {
            "model": self.model,
            "messages": asked.messages,
            "temperature": 0,
            "max_tokens": self.max_tokens or asked.max_tokens,
        }
        if asked.fields:
            schema = {"type": "object", "properties": asked.fields, "required": list(asked.fields)}
            named = {"name": "reply", "strict": True, "schema": schema | {"additionalProperties": False}}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        reply = self._post({key: value for key, value in (body | self.extra).items() if value is not None})
        try:
            first = json.loads(reply)["choices"][0]
            text = (first["message"].get("content") or "").rpartition("</think>")[2].strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EndpointError("The endpoint's reply is not a chat completion. Check --url.") from None
        return "" if text.startswith("<think>") else text, first.get("finish_reason") == "length"

    def _post(self, body: Json) -> bytes:
        url = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if self.key:
            # A redirect must not carry the key to another host.
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
        waits = list(_RETRY_AFTER)
        while True:
            try:
                with self.opener.open(request, timeout=600) as response:
                    return bytes(response.read(_MAX_REPLY))
            except HTTPError as error:
                with error:
                    said = " ".join(error.read(4096).decode(errors="replace").split())
                if error.code not in _PASSING_FAULTS or not waits:
                    said = said.replace(self.key, "[key]") if self.key else said
                    raise EndpointError(f"The endpoint answered HTTP {error.code}: {said[:300]}") from None
            except (OSError, HTTPException) as error:
                if not waits or not isinstance(error, ConnectionResetError):
                    cause = getattr(error, "reason", error)
                    raise EndpointError(f"Cannot reach the endpoint: {cause}. Check --url.") from None
            time.sleep(waits.pop(0))


def serve(endpoint: Endpoint, parallel: int = 1) -> None:
    """Speak the protocol on stdin and stdout until `shutdown`."""
    writing = threading.Lock()

    def handle(request: Json) -> None:
        reply: Json = {"jsonrpc": "2.0", "id": request.get("id")}
        try:
            if request["method"] == "initialize":
                # A wrong address, key or model should stop the run, not score as zero.
                endpoint.complete(Chat([{"role": "user", "content": "Reply: OK"}], 16, lambda _: {}))
                reply["result"] = {"protocol": 1, "name": endpoint.model, "max_in_flight": parallel}
            else:
                reply["result"] = endpoint.result(request["method"], request["params"])
        except (EndpointError, ValueError) as error:
            reply["error"] = {"code": -32000, "message": str(error)}
        with writing:
            print(json.dumps(reply), flush=True)

    with ThreadPoolExecutor(parallel) as pool:
        for request in map(json.loads, sys.stdin.buffer):
            if request["method"] == "shutdown":
                break
            pool.submit(handle, request)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m harness.adapters.openai", description=__doc__)
    parser.add_argument("--url", required=True, help="the API's base, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--key-env", default="OPENAI_API_KEY", metavar="NAME", help="default: %(default)s")
    parser.add_argument("--parallel", type=int, default=4, choices=range(1, 65), metavar="N")
    parser.add_argument("--max-tokens", type=int, metavar="N", help="default: 10 for a letter, 512 for text")
    parser.add_argument("--constrain", action="store_true", help="hold a choice to a valid letter")
    parser.add_argument("--extra", type=json.loads, default={}, metavar="JSON", help="more request fields")
    args = parser.parse_args()
    key, place = os.environ.get(args.key_env, "").strip(), urlsplit(args.url)
    if place.scheme not in ("http", "https") or not place.hostname:
        parser.error("--url must begin with http:// or https:// and name a host")
    if not isinstance(args.extra, dict):
        parser.error("--extra must be a JSON object")
    if not (key.isascii() and key.isprintable()):
        parser.error(f"{args.key_env} holds characters that no key has")
    if key and place.scheme == "http" and place.hostname not in ("localhost", "127.0.0.1", "::1"):
        parser.error(f"{args.key_env} would cross the network unencrypted: use https, or unset it")
    serve(Endpoint(args.url, args.model, key, args.max_tokens, args.constrain, args.extra), args.parallel)


if __name__ == "__main__":
    main()
