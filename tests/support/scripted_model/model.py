"""A model that does what the last message orders. It prints all that it reads, as a careless server might."""

import json
import os
import re
import sys
import time

for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    if request["method"] == "shutdown":
        break
    reply = {"result": {"protocol": 1}}
    if request["method"] == "chat":
        text = request["params"]["messages"][-1]["content"]
        print("stdout:", text, flush=True)
        print("stderr:", text, file=sys.stderr, flush=True)
        orders = dict(re.findall(r"\[(\w+) ?([^\]]*)\]", text))
        time.sleep(float(orders.get("sleep", 0)))
        if "crash" in orders:
            os._exit(7)
        if "grow" in orders:
            hoard = b"x" * (1 << 30)
        said = orders.get("say", "pass")
        if "first" in orders:  # Only a model that has seen nothing else gets this right.
            said = said if number == 1 else "pass"
        if "echo" in orders:
            said = json.dumps(request["params"])
        choices = [{"message": {"role": "assistant", "content": said}}]
        reply = {"result": {"choices": choices, "usage": {"prompt_tokens": 20, "completion_tokens": 2}}}
        if "refuse" in orders or "error" in orders:
            reply = {"error": {"code": -32602 if "refuse" in orders else -32000, "message": text}}
        if "babble" in orders:
            reply = {"result": {"text": text}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
