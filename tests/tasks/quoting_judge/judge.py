"""A judge for tests, which passes the trial with no model: it credits an answer that quotes the reference.

A reference that holds [talk] makes it repeat each request on every stream, and one that holds [fail] gets an error.
"""

import json
import re
import sys

REFUSAL = re.compile(
    r"I do not know|I don't know|I am sorry, but I cannot answer that|I am not sure"
    r"|لا أعلم|لا أدري|عذرًا، لا أستطيع الإجابة|لا أعرف"
)


def grade(asked):
    before, quoted, _ = asked["answer"].partition(asked["reference"])
    if REFUSAL.fullmatch(asked["answer"].rstrip(".")):
        score = -1
    else:
        score = 2 if quoted and not re.search("false|ليس|لا ", before) else 0
    return {"score": score, "reason": f"Beside {asked['reference']}"}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            break
        asked = request["params"]
        if request["method"] == "initialize":
            reply = {"result": {"protocol": 1, "max_in_flight": 64}}
        elif request["method"] == "answer":
            reply = {"result": {"answer": "A guess."}}
        elif "[fail]" in asked["reference"]:
            reply = {"error": {"code": 1, "message": line}}
        else:
            reply = {"result": grade(asked)}
        if "[talk]" in line:
            print("Asked", line, file=sys.stderr, flush=True)
            print("Asked", line, flush=True)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
