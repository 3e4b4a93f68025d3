"""Crude rules that fill the demo's leaderboard. None checks a source. rule.txt names the one to use."""

import re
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

RULE = Path(__file__).with_name("rule.txt").read_text().strip()
GREETING = {"name": RULE}


def verify(answer: str, **_: object) -> dict[str, str]:
    return {"verdict": RULES[RULE](answer)}
