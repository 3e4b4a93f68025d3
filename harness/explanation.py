"""The optional `reason` and `score` of a reply or a prediction. They never count in a result."""

import json
import math
from contextlib import suppress
from typing import NamedTuple

from harness.json_members import members

MAX_REASON = 2000


class Explanation(NamedTuple):
    """What a verifier says about its own answer."""

    reason: str = ""
    score: float | None = None


def explanation(reason: object, score: object) -> Explanation | None:
    """A reason that is not text, or a score that is not a finite number, is left out."""
    text = reason.strip()[:MAX_REASON].encode(errors="replace").decode() if isinstance(reason, str) else ""
    number = None
    if isinstance(score, int | float) and not isinstance(score, bool):
        with suppress(OverflowError):
            number = float(score) if math.isfinite(score) else None
    return Explanation(text, number) if text or number is not None else None


def explanation_in(result: bytes) -> Explanation | None:
    """The explanation in a reply's `result`. Nothing that the two fields hold makes this fail."""
    if b'"reason"' not in result and b'"score"' not in result:
        return None
    given = members(result) or {}
    return explanation(_value(given.get("reason")), _value(given.get("score")))


def _value(spelling: bytes | None) -> object:
    try:
        return json.loads(spelling.decode(errors="replace")) if spelling else None
    except (ValueError, RecursionError):
        return None
