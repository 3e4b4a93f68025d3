"""Limits on a public run's rates, for CI. No I/O."""

import re
from dataclasses import dataclass
from fractions import Fraction

from harness.errors import BadInput
from harness.public.record import Record
from harness.tasks.base import AnyTask
from harness.tasks.views import percent
from harness.text import excerpt


@dataclass(frozen=True, slots=True)
class Gate:
    """`value` is None where the rate could not be measured. Such a gate does not pass."""

    figure: str
    limit: float
    value: float | None
    passed: bool
    message: str


def option_for(figure: str) -> str:
    return f"--max-{figure.removesuffix('_rate').replace('_', '-')}"


def parse_limit(figure: str, given: str | float) -> Fraction:
    return parse_rate(option_for(figure), given)


def parse_rate(option: str, given: str | float) -> Fraction:
    """0.1 or "10%", exactly: 29 of 100 must pass a limit of 0.29, whatever floats make of it."""
    text = given.strip() if isinstance(given, str) else f"{given:.12f}"
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{0,20})?|\.\d{1,20}) ?(%?)", text, re.ASCII)
    limit = Fraction(found[1]) / (100 if found[2] else 1) if found else None
    shown = f"{option} {excerpt(str(given), 40)}"
    if found and limit and not found[2] and 1 <= limit <= 100:
        raise BadInput(
            f"{shown} is ambiguous: a number of 1 or more may be a percentage or a count.",
            f"Write {float(limit):g}% or {float(limit / 100):g}.",
        )
    if limit is None or limit > 1:
        raise BadInput(f"{shown} is not a rate from 0 to 100%.", "Give one such as 0.1 or 10%.")
    return limit


def require_applicable(figure: str, task: AnyTask) -> None:
    if figure not in task.titles:
        raise BadInput(f"{option_for(figure)} means nothing for the {task.name} task.", "Leave it out.")


def judge(record: Record, figure: str, limit: Fraction) -> Gate:
    rate, title, bound = record.score[figure], record.task.title(figure), f"{float(limit * 100):g}%"
    doubt = record.doubt or (None if rate["of"] else "No fixture that was run counts towards it.")
    if doubt:
        return Gate(figure, float(limit), None, False, f"{title} can't be held to {bound}. {doubt}")
    passed = rate["count"] <= limit * rate["of"]
    measured = f"{percent(rate['value'])} ({rate['count']} of {rate['of']})"
    message = f"{title} is {measured}, {'within' if passed else 'over'} the limit of {bound}."
    return Gate(figure, float(limit), rate["value"], passed, message)
