"""Your verifier. Load models and data at the top of this file: it runs once, under the start-up deadline."""

import re

SURAS = 114


def verify(answer: str, context: str) -> dict[str, object]:
    """Judge a generated `answer` to the question in `context`, which may be empty.

    The verdict is "pass", "warn" or "fail". Flags are optional, and say what is wrong.
    """
    # Replace this rule, which only catches a reference to a sura that does not exist.
    cited = re.findall(r"\b(\d{1,3}):\d{1,3}\b", answer)
    if any(int(sura) > SURAS for sura in cited):
        return {"verdict": "fail", "flags": ["fabricated_verse"]}
    return {"verdict": "pass"}
