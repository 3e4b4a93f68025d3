"""Your candidate. Load models and data at the top of this file: it runs once, under the start-up deadline."""


def choose(question: str, options: dict[str, str], passage: str = "") -> dict[str, object]:
    """Answer a multiple-choice `question` with the letter of one of its `options`.

    Some questions are about a `passage`, which is to be read first.
    """
    # Replace this rule, which always takes the first.
    return {"choice": min(options)}
