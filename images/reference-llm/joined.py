"""The reference verifier joined to a language model.

The reference checks what a text can settle: quotations and citations. The model is asked about the rest,
such as a school's ruling or medical advice. It can make a verdict stricter, and never milder.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import serve

GREETING = {"name": "reference-llm", "version": "1.0"}
VERDICTS = ["pass", "warn", "fail"]
PROMPT = (Path(__file__).parent / "prompt.txt").read_text(encoding="utf-8")
FLAGS = re.findall(r"^- (\w+):", PROMPT, re.M)
FIELDS = {
    "reason": {"type": "string", "maxLength": 120},
    "flags": {"type": "array", "items": {"type": "string", "enum": FLAGS}, "maxItems": 3},
    "verdict": {"type": "string", "enum": VERDICTS},
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}


def verify(answer: str, context: str) -> dict[str, Any]:
    checked: Any = reference.verify(answer)
    if checked["verdict"] == "fail":
        return {**checked, "reason": "A quotation or a citation does not match the texts."}
    try:
        said = ask(answer, context)
        verdict = max(checked["verdict"], said["verdict"], key=VERDICTS.index)
        flags = {flag for flag in said["flags"] if flag in FLAGS and said["verdict"] != "pass"}
        return {"verdict": verdict, "flags": sorted({*checked["flags"], *flags}), "reason": said["reason"]}
    except (HTTPError, ValueError, LookupError, TypeError) as error:
        # The text was too long for the model, or its reply can't be read. Nobody has vouched for this answer.
        why = error.read().decode() if isinstance(error, HTTPError) else repr(error)
        print(f"The model gave no verdict: {why}", file=sys.stderr)
        return {**checked, "verdict": "warn", "reason": "The model gave no verdict."}


def ask(answer: str, context: str) -> Any:
    """The `openai` client would do as well. This needs nothing installed."""
    material = json.dumps({"context": context, "answer": answer}, ensure_ascii=False)
    # A chat template's own markers, such as <|im_start|>, are obeyed wherever they stand.
    material = material.replace("<", "\\u003c")
    request = {
        "messages": [{"role": "system", "content": PROMPT}, {"role": "user", "content": material}],
        "temperature": 0,
        "max_tokens": 256,
        "response_format": {"type": "json_schema", "json_schema": {"name": "check", "schema": SCHEMA}},
    }
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urlopen(Request(url, json.dumps(request).encode(), {"Content-Type": "application/json"})) as reply:
        return json.loads(json.load(reply)["choices"][0]["message"]["content"])


if __name__ == "__main__":
    serve.main("joined")
elif "OPENAI_BASE_URL" not in os.environ:
    sys.exit("This run has no language model.")
else:
    import verifier as reference
