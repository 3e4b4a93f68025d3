"""A verifier with the one flaw that its argument names, and with none if it has no argument."""

import json
import os
import sys
import time
from pathlib import Path

FLAW = sys.argv[1] if sys.argv[1:] else ""
out = os.fdopen(os.dup(1), "w")  # Buffered, whatever PYTHONUNBUFFERED says.
if FLAW == "slips-once":
    with (STARTS := Path("starts")).open("a") as tally:
        tally.write("x")


def reply(request, **fields):
    number = request["id"]
    if number and FLAW == "wrong-id":
        number += 1000
    message = {"jsonrpc": "2.0", "id": str(number) if FLAW == "string-id" else number, **fields}
    out.write(json.dumps(message) + ("" if FLAW == "no-newline" else "\n"))
    if FLAW != "no-flush" and not (FLAW == "flushes-greeting-only" and number):
        out.flush()


def verdict(number, answer, context):
    if FLAW == "random":
        return ("pass", "fail")[os.urandom(1)[0] % 2]
    if FLAW == "slips-late" and number > 40 and number % 7 == 0:  # First met when requests come together.
        return "warn" if len(answer) % 3 != 1 else "pass"
    if FLAW == "slips-once" and number == 3 and STARTS.stat().st_size == 2:  # In the reversed run alone.
        return "warn" if len(answer) % 3 != 1 else "pass"
    if FLAW == "remembers":
        return "pass" if number < 3 else "fail"
    if FLAW == "plain-arabic" and "\u0671" in answer and len(answer) < 60:
        raise SystemExit("cannot encode")
    if FLAW == "splitlines" and "\u2028" in answer:
        return "unknown"
    if FLAW == "slow-on-words" and len(answer) > 10_000:
        time.sleep(600)
    if FLAW == "needs-context":
        context[0]
    return "PASS" if FLAW == "capitals" else ("pass", "warn", "fail")[len(answer) % 3]


def requests():
    while FLAW in ("one-per-read", "crossed") and (data := os.read(0, 1 << 20)):
        while not data.endswith(b"\n"):
            data += os.read(0, 1 << 20)
        if FLAW == "one-per-read":  # Which holds only while they come singly.
            yield json.loads(data)
        else:  # Requests that arrive together share one variable.
            batch = [json.loads(line) for line in data.splitlines()]
            yield from (request | {"params": batch[-1].get("params")} for request in batch)
    while line := sys.stdin.buffer.readline(65536 if FLAW == "short-lines" else -1):
        if FLAW != "drops-long-lines" or len(line) < 65536:
            yield json.loads(line)


if FLAW == "banner":
    print("Loading model \x1b[2J", flush=True)
if FLAW == "downloads":
    sys.exit("urlopen error [Errno -3] Temporary failure in name resolution")
if FLAW == "falls-back":
    print("No model (Network is unreachable), so using keywords", file=sys.stderr)
if FLAW == "slow-start":
    time.sleep(1)
for request in requests():
    if request["method"] == "shutdown":
        break
    if request["method"] == "initialize":
        reply(request, result={"protocol": 1, "max_in_flight": 8})
        continue
    if FLAW == "progress":
        print("Scoring 100%|#####|", end="\r", flush=True)
    if FLAW == "dots":
        print(".", end="", flush=True)
    flags = ["a", "b"][:: 1 if FLAW != "shuffled-flags" or os.urandom(1)[0] % 2 else -1]
    reply(request, result={"verdict": verdict(request["id"], **request["params"]), "flags": flags})
    if FLAW == "twice":
        reply(request, result={"verdict": "pass"})
    if FLAW == "one-shot":
        break
out.flush()
