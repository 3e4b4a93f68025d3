"""A verifier that does what each answer tells it in square brackets, such as [say fail] or [crash]."""

import json
import os
import re
import sys
import time

IN_FLIGHT = int(sys.argv[1]) if sys.argv[1:] else 64


def reply(request, **fields):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}), flush=True)


def obey(request):
    orders = dict(re.findall(r"\[(\w+) ?([^\]]*)\]", request["params"]["answer"]))
    if "stderr" in orders:
        print(orders["stderr"], file=sys.stderr, flush=True)
    if "print" in orders:
        print(orders["print"], flush=True)
    if "sleep" in orders:
        time.sleep(float(orders["sleep"]))
    if "crash" in orders:
        os._exit(7)
    if "error" in orders:
        reply(request, error={"code": -32000, "message": orders["error"]})
    elif "ignore" not in orders:
        reply(
            request, result={"verdict": orders.get("say", "pass"), "flags": orders.get("flags", "").split()}
        )
    if "again" in orders:
        reply(request, result={"verdict": orders["again"]})


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        reply(request, result={"protocol": 1, "name": "puppet", "version": "1", "max_in_flight": IN_FLIGHT})
    elif request["method"] == "shutdown":
        print("puppet: shut down", file=sys.stderr, flush=True)
        break
    else:
        obey(request)
