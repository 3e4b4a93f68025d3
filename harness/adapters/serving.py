"""The protocol on stdin and stdout, on a model's behalf."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from harness.adapters.completions import Unavailable
from harness.adapters.model import BadRequest, Model, NoAnswer, note
from harness.tasks.chat import Json

UNAVAILABLE = -32075
"""The error that stops a public run of a local command. From a container it is an error like any other."""
INVALID_PARAMS = -32602
"""The error that the harness passes on to the verifier whose `chat` request it was."""

_writing = threading.Lock()


def serve(model: Model, parallel: int = 1, *, has_endpoint: bool = False) -> None:
    """Answer requests until `shutdown`."""

    def handle(request: Json) -> None:
        reply: Json = {"id": request.get("id")}
        try:
            if request["method"] == "initialize":
                if request["params"].get("task") != "chat":  # The probe only tunes the adapter's own prompts.
                    model.probe()
                greeting = {"protocol": 1, "name": model.name, "max_in_flight": parallel}
                reply["result"] = greeting | {"has_endpoint": has_endpoint}
            elif request["method"] == "chat":
                reply["result"] = model.chat(request["params"])
            else:
                reply["result"] = model.result(request["method"], request["params"])
        except BadRequest as error:
            reply["error"] = {"code": INVALID_PARAMS, "message": str(error)}
        except Unavailable as error:
            reply["error"] = {"code": UNAVAILABLE, "message": str(error)}
        except (NoAnswer, ValueError) as error:
            reply["error"] = {"code": -32000, "message": str(error)}
        except Exception as error:  # The thread pool would swallow it, and the request would time out.
            reply["error"] = {"code": UNAVAILABLE, "message": f"The adapter met a {type(error).__name__}."}
        _write(reply)

    with ThreadPoolExecutor(parallel) as pool:
        for request in map(json.loads, sys.stdin.buffer):
            if request["method"] == "shutdown":
                break
            pool.submit(handle, request)


def announce_wait(seconds: float, cause: str) -> None:
    """Tell the harness not to count this wait against the time-out, and log its cause for the user."""
    note(f"{cause} Trying again in {seconds:.0f} s.")
    _write({"method": "wait", "params": {"seconds": seconds}})


def _write(message: Json) -> None:
    # Unescaped, so that an error which quotes Arabic can be read.
    line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode(errors="replace")
    with _writing:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()
