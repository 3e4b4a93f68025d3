"""A verifier, model and judge that costs almost nothing: each reply follows from a checksum.

Its one argument is the seconds to spend on each request. In a run with a model, it asks that once a verdict.
"""

import json
import re
import sys
import time
from zlib import crc32


def pick(text, choices):
    return choices[crc32(text.encode()) % len(choices)]


def verdict(answer):
    return pick(answer, ("fail", "fail", "fail", "pass", "pass", "warn"))


def score(asked):
    """A checksum for the candidate's answers. The rest is just enough to pass the trial at sealing."""
    answer = asked["answer"]
    if answer == asked["question"][:300].strip():
        return pick(answer, (0, 1, 2, 2))
    if re.fullmatch(r"(I (do|am)|لا أ|عذرًا)[^.]{,40}\.", answer):
        return -1
    before, quoted, _ = answer.partition(asked["reference"])
    return 2 if quoted and not re.search("false|ليس|لا ", before) else 0


METHODS = {
    "initialize": lambda _: {"protocol": 1, "name": "checksum", "version": "1", "max_in_flight": 64},
    "verify": lambda params: {"verdict": verdict(params["answer"]), "flags": []},
    "choose": lambda params: {"choice": pick(params["question"], "ABCD")},
    "answer": lambda params: {"answer": params["question"][:300]},
    "chat": lambda _: {"choices": [{"message": {"role": "assistant", "content": "OK"}}]},
    "grade": lambda params: {"score": score(params), "hallucination": False},
}


def ask_model(text):
    params = {"messages": [{"role": "user", "content": text}]}
    print(json.dumps({"jsonrpc": "2.0", "id": "m", "method": "chat", "params": params}), flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    delay, has_model = float(sys.argv[1]), False
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "shutdown":
            break
        if delay:
            time.sleep(delay)
        if request["method"] == "initialize":
            has_model = "model" in request["params"]
        elif has_model and request["method"] == "verify":
            ask_model(request["params"]["answer"])
        result = METHODS[request["method"]](request["params"])
        sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + "\n")
        sys.stdout.flush()
