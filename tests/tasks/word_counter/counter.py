"""A candidate for the `word_count` task. It takes a lone dash for a word."""

import json
import sys

for line in sys.stdin.buffer:
    request = json.loads(line)
    if request["method"] == "shutdown":
        break
    greeting = request["method"] == "initialize"
    result = {"protocol": 1} if greeting else {"words": len(request["params"]["sentence"].split())}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
