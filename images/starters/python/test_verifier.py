"""Puts each line of examples.jsonl to the verifier, as the harness would. Run `python3 -m unittest`."""

import json
import subprocess
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).parent


def without_explanation(result: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in result.items() if name not in ("reason", "score")}


class Examples(unittest.TestCase):
    def test_each_example_gets_its_result(self) -> None:
        examples = [json.loads(line) for line in (HERE / "examples.jsonl").read_bytes().splitlines() if line]
        requests = "".join(
            json.dumps({"jsonrpc": "2.0", "id": at, "method": e["method"], "params": e["params"]}) + "\n"
            for at, e in enumerate(examples)
        )
        replies = subprocess.check_output([sys.executable, HERE / "serve.py"], input=requests, text=True)
        for example, reply in zip(examples, replies.splitlines(), strict=True):
            with self.subTest(**example["params"]):
                result = json.loads(reply).get("result") or {}
                self.assertEqual(without_explanation(result), without_explanation(example["result"]))
