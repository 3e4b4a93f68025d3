"""Your verifier. Load models and data at the top of this file: it runs once, under the start-up deadline.

If the run has a language model, the `openai` package reaches it as it is: `OpenAI().chat.completions.create(…)`.
"""

import re

SURAS = 114


def verify(answer: str, context: str) -> dict[str, object]:
    """Judge a generated `answer` to the question in `context`, which may be empty.

    The verdict is "pass", "warn" or "fail". The rest is optional: `flags` say what is wrong, `reason` says
    why, and `score` is the number that you cut the verdict from. Public runs show them.
    """
    # Replace this rule, which only catches a reference to a sura that does not exist.
    for sura in re.findall(r"\b(\d{1,3}):\d{1,3}\b", answer):
        if int(sura) > SURAS:
            return {"verdict": "fail", "flags": ["fabricated_verse"], "reason": f"There is no sura {sura}."}
    return {"verdict": "pass"}


# If your model is faster on many texts at once, define this as well. It is then called in place of `verify`.
#
# def verify_batch(requests: list[dict[str, str]]) -> list[dict[str, object]]:
#     scores = model.predict([request["answer"] for request in requests])
#     return [{"verdict": "fail" if score > 0.5 else "pass", "score": score} for score in scores]
