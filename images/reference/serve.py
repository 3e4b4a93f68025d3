"""The reference verifier's JSON-RPC loop."""

import json
import sys
from pathlib import Path

from refcheck.judge import Judge

TEXTS = Path(__file__).parent / "vendor" / "texts.sqlite"


def main() -> None:
    if not TEXTS.exists():
        sys.exit(f"{TEXTS} is missing. Run prepare.py, in the same folder, to make it.")
    judge = Judge(TEXTS)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply: dict[str, object] = {"jsonrpc": "2.0", "id": request.get("id")}
        match request["method"]:
            case "initialize":
                reply["result"] = {
                    "protocol": 1,
                    "name": "reference",
                    "version": "1.0",
                    "max_in_flight": 64,
                }
            case "verify":
                reply["result"] = judge.verify(request["params"]["answer"])
            case "shutdown":
                return
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
