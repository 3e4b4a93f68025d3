"""A stand-in for your service. Delete it, and name your own in COMMAND in verifier.py."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer

SURAS = 114


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        answer = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["answer"]
        fabricated = any(int(sura) > SURAS for sura in re.findall(r"\b(\d{1,3}):\d{1,3}\b", answer))
        result = {"verdict": "fail", "flags": ["fabricated_verse"]} if fabricated else {"verdict": "pass"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())

    def log_request(self, *_: object, **__: object) -> None:
        pass


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
