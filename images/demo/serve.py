"""Speaks the harness's protocol for verifier.py. There is nothing to change here."""

import json
import os
import site
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def reply_to(request: dict[str, Any], function: Callable[..., object] | None) -> str:
    envelope = {"jsonrpc": "2.0", "id": request["id"]}
    if function is None:
        error = {"code": -32601, "message": f"verifier.py has no function called {request['method']}"}
    else:
        try:
            return json.dumps(envelope | {"result": function(**request["params"])}, allow_nan=False)
        except (Exception, SystemExit) as problem:  # It costs this request, and not the process.
            traceback.print_exc()
            error = {"code": -32000, "message": f"{type(problem).__name__}: {problem}"[:1000]}
    return json.dumps(envelope | {"error": error})


def main(module: str = "verifier") -> None:
    """Answer each request with the module's function of that name. Its GREETING, if any, adds to ours."""
    # The protocol moves to private descriptors before any other code loads. From here on, whatever
    # Python, native code or a child process prints goes to stderr, and none of them can read a request.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    vendor = str(Path(__file__).parent / "vendor")
    sys.path.insert(1, vendor)
    site.addsitedir(vendor)
    verifier = import_module(module)

    def greet(**_: object) -> dict[str, object]:
        # Requests are still answered one by one: letting them queue saves a round trip for each.
        return {"protocol": 1, "max_in_flight": 64, **getattr(verifier, "GREETING", {})}

    for line in requests:
        request = json.loads(line)
        if request["method"] == "shutdown":
            break
        function = greet if request["method"] == "initialize" else getattr(verifier, request["method"], None)
        print(reply_to(request, function), file=replies, flush=True)


if __name__ == "__main__":
    main()
