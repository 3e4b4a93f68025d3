"""Your candidate. Load models and data at the top of this file: it runs once, under the start-up deadline."""


def answer(question: str, context: str, examples: list[dict[str, str]]) -> dict[str, object]:
    """Return {"answer": "…"}, or abstain. Each worked example has a question, a context and an answer."""
    # Replace this rule, which always abstains.
    return {"abstain": True}
