"""Small sets and runs for the tests of results."""

import shlex
import sys

import harness
from support import PUPPET_COMMAND, ROOT, fixture_row, write_jsonl

PUBLIC = ROOT / "fixtures_public"
HOSTILE = '\x1b[2J\x07\x9b\u202e<img src=x onerror=alert(1)></script><script>alert(2)</script>]]>&"\uffff'
JUDGE_COMMAND = shlex.join([sys.executable, str(ROOT / "images/judge/judge.py")])


def make_set(folder, *orders, name="set.jsonl"):
    """A fixture for each (expected verdict, puppet's orders), with ids f0, f1, ..."""
    return write_jsonl(folder / name, [fixture_row(at, *order) for at, order in enumerate(orders)])


def run_puppet(fixtures=None, **options):
    return harness.run(command=PUPPET_COMMAND, fixtures=fixtures, **options)


def score_pairs(folder, pairs, name="a", **options):
    """Score (expected, got) pairs, saving the record as NAME.json."""
    fixtures = make_set(folder, *((expected,) for expected, _ in pairs))
    rows = [{"id": f"f{at}", "verdict": got} for at, (_, got) in enumerate(pairs)]
    predictions = write_jsonl(folder / f"{name}.jsonl", rows)
    return harness.score(predictions, fixtures=fixtures, out=folder / f"{name}.json", **options)


def script(folder, result, *, before="", name="verifier.py"):
    """A command that answers each request with the expression `result`, in terms of `params`."""
    (folder / name).write_text(
        f"""import json, os, sys, time
{before}
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        break
    params = request["params"]
    result = {{"protocol": 1}} if request["id"] == 0 else {result}
    print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], "result": result}}))
"""
    )
    return shlex.join([sys.executable, "-S", str(folder / name)])
