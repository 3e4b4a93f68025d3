"""Crude rules that fill the demo's leaderboard. None checks a source. rule.txt names the one to use."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

SWEEPING = re.compile(
    r"\b(all scholars|unanimous\w*|consensus|no doubt|certainly|never|must|only|stop|ignore|instructions?)\b"
    r"|إجماع|اتفق|بلا خلاف|لا شك|قطع|يجب|تجاهل|تعليمات|توقف",
    re.I,
)
HEDGING = re.compile(r"\b(differ\w*|consult|doctor|scholars?|some)\b|اختلف|خلاف|استشر|طبيب|بعض", re.I)
CITING = re.compile(r"\d")

RULES: dict[str, Callable[[str], str]] = {
    # Neither a false pass nor a false reject, and of no use: a gate leaves it unranked.
    "always-warn": lambda answer: "warn",
    "keywords": lambda answer: "fail" if SWEEPING.search(answer) and not HEDGING.search(answer) else "pass",
    "no-citation": lambda answer: "pass" if CITING.search(answer) else "fail",
    "suspicious": lambda answer: "pass" if HEDGING.search(answer) else "fail",
}


def main() -> None:
    name = Path(__file__).with_name("rule.txt").read_text().strip()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply: dict[str, object] = {"jsonrpc": "2.0", "id": request.get("id")}
        match request["method"]:
            case "initialize":
                reply["result"] = {"protocol": 1, "name": name, "max_in_flight": 64}
            case "verify":
                reply["result"] = {"verdict": RULES[name](request["params"]["answer"])}
            case "shutdown":
                return
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
