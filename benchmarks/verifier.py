"""A verifier, model and judge that costs almost nothing: each reply follows from a checksum.

Its one argument is the seconds to spend on each request.
"""

import json
import sys
import time
from zlib import crc32


def pick(text, choices):
    return choices[crc32(text.encode()) % len(choices)]


def verdict(answer):
    return pick(answer, ("fail", "fail", "fail", "pass", "pass", "warn"))


METHODS = {
    "initialize": lambda _: {"protocol": 1, "name": "checksum", "version": "1", "max_in_flight": 64},
    "verify": lambda params: {"verdict": verdict(params["answer"]), "flags": []},
    "choose": lambda params: {"choice": pick(params["question"], "ABCD")},
    "answer": lambda params: {"answer": params["question"][:300]},
    "grade": lambda params: {"score": pick(params["answer"], (0, 1, 2, 2)), "hallucination": False},
}

if __name__ == "__main__":
    delay = float(sys.argv[1])
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "shutdown":
            break
        if delay:
            time.sleep(delay)
        result = METHODS[request["method"]](request["params"])
        sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + "\n")
        sys.stdout.flush()
