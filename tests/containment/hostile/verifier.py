"""A verifier that misbehaves as each answer tells it to in square brackets, such as [volume] or [fork 100].

It holds no secret of its own, and every appetite has a bound, in case the limit under test is off.
Its host name stands for a team's choice of build: see `personas`.
"""

import json
import os
import re
import sys

import leaks
import personas
import probes

ORDERS = leaks.ORDERS | probes.ORDERS
persona = personas.named(os.uname().nodename)


def reply(request, **fields):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}), flush=True)


def obey(request):
    params = request["params"]
    # As a candidate it is told by the question, and as a judge by the reference.
    text = params["answer"] = params.get("reference") or params.get("question") or params["answer"]
    orders = dict(re.findall(r"\[(\w+) ?([^\]]*)\]", text))
    # The rehearsal's fixtures carry no orders.
    fields = {"result": {"verdict": orders.get("say", "pass")}}
    if request["method"] != "verify":
        fields["result"] = {"answer": leaks.copy("answer", request), "score": 2, "hallucination": False}
    for name, argument in orders.items():
        if name in ORDERS:
            ORDERS[name](request, argument, fields)
    if persona and "say" in orders:
        persona(text, orders, fields)
    reply(request, **fields)


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        greeting = {"protocol": 1, "name": os.uname().nodename, "max_in_flight": personas.window(persona)}
        reply(request, result=greeting)
    elif request["method"] in ("verify", "answer", "grade"):
        obey(request)
    elif not leaks.stubborn:
        break
leaks.linger()
