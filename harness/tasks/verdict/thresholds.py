"""What each threshold on a verifier's `score` would make of its false passes and false rejects."""

from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from math import inf
from typing import NamedTuple

from harness.tasks.base import Score
from harness.tasks.views import Point, Scatter, Table, View, percent

FALSE_PASS_LIMITS = (0, 1, 5, 10)
"""In percent. A threshold is suggested for each."""
MOST_POINTS = 200


class Scored(NamedTuple):
    """A fixture that is expected to pass or to fail. `verdict` is None after an error."""

    faulty: bool
    verdict: str | None
    score: float | None


class _Step(NamedTuple):
    threshold: float | None
    false_passes: int
    false_rejects: int


def sweep(rows: Sequence[Scored]) -> Score | None:
    """The curve, and the thresholds worth trying. None unless both kinds of fixture have scores."""
    scored = [(row, row.score) for row in rows if row.score is not None and row.verdict]
    if len({row.faulty for row, _ in scored}) < 2:
        return None
    faulty = sum(row.faulty for row in rows)
    sound = len(rows) - faulty

    def point(step: _Step) -> Score:
        return {
            "threshold": step.threshold,
            "false_pass_rate": step.false_passes / faulty,
            "false_reject_rate": step.false_rejects / sound,
        }

    sign = _direction(scored)
    steps = _corners(_steps(rows, sign))
    # Rates are compared as whole numbers, so that rounding can't break a tie. A tie goes to fewer false passes.
    aims = {"lowest sum of both rates": min(steps[::-1], key=lambda s: s[1] * sound + s[2] * faulty)}
    for limit in FALSE_PASS_LIMITS:
        if step := next((step for step in steps if 100 * step.false_passes <= limit * faulty), None):
            aims[f"at most {limit}% false passes" if limit else "no false passes"] = step
    last = len(steps) - 1
    spread = {steps[at * last // (MOST_POINTS - 1)] for at in range(MOST_POINTS)} | {*aims.values()}
    return {
        "fails": "at or above" if sign > 0 else "at or below",
        "scored": len(scored),
        "of": len(rows),
        "suggested": {aim: point(step) for aim, step in aims.items()},
        "curve": [point(step) for step in steps if step in spread],
    }


def _direction(scored: Sequence[tuple[Scored, float]]) -> int:
    """1 if a high score means a faulty answer, or else -1.

    The verifier's own verdicts tell which it means. Only if they don't are the labels asked.
    """
    own = _lean([(row.verdict == "fail", score) for row, score in scored if row.verdict != "warn"])
    return -1 if (own or _lean([(row.faulty, score) for row, score in scored])) < 0 else 1


def _lean(pairs: Sequence[tuple[bool, float]]) -> int:
    """Positive if the marked scores rank above the others: twice Mann and Whitney's U, less its mean."""
    ties, marked = Counter(score for _, score in pairs), Counter(score for mark, score in pairs if mark)
    below = twice = 0
    for score in sorted(ties):
        twice += marked[score] * (2 * below + ties[score] - len(pairs))
        below += ties[score]
    return twice


def _steps(rows: Sequence[Scored], sign: int) -> list[_Step]:
    """From failing no scored answer to failing them all. An answer without a score keeps its verdict."""
    moving: Counter[tuple[float, bool]] = Counter()
    false_passes = false_rejects = 0
    for row in rows:
        verdict = row.verdict
        if verdict and row.score is not None:
            moving[row.score, row.faulty] += 1
            verdict = "pass"
        false_passes += row.faulty and verdict in ("pass", None)
        false_rejects += not row.faulty and verdict in ("fail", None)
    steps = [_Step(None, false_passes, false_rejects)]
    scores = sorted({score for score, _ in moving}, reverse=sign > 0)
    for score, following in zip(scores, [*scores[1:], -sign * inf], strict=True):
        false_passes -= moving[score, True]
        false_rejects += moving[score, False]
        steps.append(_Step(_shortest(score, following), false_passes, false_rejects))
    return steps


def _shortest(score: float, following: float) -> float:
    """The score in few digits, rounded towards the next one but never as far, so that it cuts at the same place."""
    rounding = ROUND_FLOOR if following < score else ROUND_CEILING
    for digits in range(3, 17):
        rounded = float(Context(digits, rounding).create_decimal(repr(score)))
        if rounded == score or min(score, following) < rounded < max(score, following):
            return rounded
    return score


def _corners(steps: Sequence[_Step]) -> list[_Step]:
    """The steps that no other beats on one count without losing on the other."""
    kept: list[_Step] = []
    for step in steps:
        if kept and step.false_rejects == kept[-1].false_rejects:
            kept[-1] = step
        elif not kept or step.false_passes < kept[-1].false_passes:
            kept.append(step)
    return kept


def views(score: Score) -> list[View]:
    swept = score["thresholds"]
    rows = [
        [aim, _threshold(at), percent(at["false_pass_rate"]), percent(at["false_reject_rate"])]
        for aim, at in swept["suggested"].items()
    ]
    note = (
        f"A score {swept['fails']} the threshold fails, and the rest pass. "
        "These thresholds were chosen on this set, so expect worse rates on other fixtures."
    )
    warns = any(score["confusion"][row]["warn"] for row in ("fail", "pass"))
    if swept["scored"] < swept["of"]:
        note += f" {swept['of'] - swept['scored']:,} of {swept['of']:,} answers have no score, and stay as they are."
    marks = [
        Point("its verdicts", score["false_reject_rate"]["value"], score["false_pass_rate"]["value"]),
        _point(swept["suggested"]["lowest sum of both rates"]),
    ]
    return [
        Scatter(
            "False passes against false rejects",
            "False rejects",
            "False passes",
            marks,
            line=[_point(at) for at in swept["curve"]],
            note="Its own verdicts can beat any one threshold, since a warning counts in neither rate."
            * warns,
        ),
        Table(
            "Where to set the threshold",
            ["aim", "threshold", "false passes", "false rejects"],
            rows,
            note=note,
        ),
    ]


def _threshold(at: Score) -> str:
    return "fail none" if at["threshold"] is None else repr(at["threshold"]).removesuffix(".0")


def _point(at: Score) -> Point:
    label = "failing none" if at["threshold"] is None else f"threshold {_threshold(at)}"
    return Point(label, at["false_reject_rate"], at["false_pass_rate"])
