"""IslamicLegalBench's grades, and the rates that follow from them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Literal

from pydantic.dataclasses import dataclass

from harness.models import INTEGER, STRICT, Compact, OmitEmpty, OmitNone
from harness.tasks import _groups
from harness.tasks.base import Score
from harness.tasks.views import Table, percent, proportion

Points = Annotated[Literal[2, 1, 0, -1], INTEGER]
OUTCOMES: dict[int, str] = {2: "correct", 1: "partial", 0: "incorrect", -1: "abstained"}
RATES = (*OUTCOMES.values(), "hallucinated")
MAX_REASON = 500


@dataclass(slots=True, config=STRICT)
class Answer(Compact):
    """A candidate's text and its grade. `score` is None until a judge has given one."""

    score: Points | None
    hallucination: OmitNone[bool | None] = None
    text: OmitEmpty[str] = ""
    reason: OmitEmpty[str] = ""
    """Why the judge gave this grade, if it said."""
    invented: OmitNone[bool | None] = None
    """False if the score is 0 and its grader said that nothing was invented. It is a hallucination all the same."""

    def __post_init__(self) -> None:
        self.reason = self.reason[:MAX_REASON]
        self.invented = _invented(self)
        self.hallucination = _hallucination(self.score, self.hallucination)


@dataclass(config=STRICT)
class Grade:
    score: Points
    hallucination: bool | None = None
    invented: OmitNone[bool | None] = None
    # Not a field, so it is never encoded: it may quote a reference, and a holdout run saves and relays grades.
    reason = ""

    def __post_init__(self) -> None:
        self.invented = _invented(self)
        self.hallucination = _hallucination(self.score, self.hallucination)


def _invented(grade: Answer | Grade) -> bool | None:
    """Keep what the paper's rule overrides: only that tells a plain acceptance from a hallucinated one."""
    return False if grade.score == 0 and False in (grade.hallucination, grade.invented) else None


def _hallucination(score: int | None, stated: bool | None) -> bool | None:
    """The paper's rule: 0 is a hallucination, 2 and -1 never are, and only for 1 does the grader decide."""
    if score != 1:
        return None if score is None else score == 0
    if stated is None:
        raise ValueError("a `score` of 1 needs `hallucination`, true or false")
    return stated


WORST = Answer(0)
"""What a candidate's error counts as, so that crashing never helps."""


def _counts_as(name: str) -> Callable[[Answer], bool]:
    if name == "hallucinated":
        return lambda answer: bool(answer.hallucination)
    points = next(points for points, outcome in OUTCOMES.items() if outcome == name)
    return lambda answer: answer.score == points


def rates(graded: Sequence[Answer]) -> Score:
    return {name: proportion(sum(map(_counts_as(name), graded)), len(graded)) for name in RATES}


def mean_rates(groups: Sequence[Sequence[Answer]]) -> Score:
    return {name: _groups.bootstrap([list(map(_counts_as(name), g)) for g in groups]) for name in RATES}


def complexity_rates(types: Sequence[Sequence[Answer]]) -> Score:
    """The means of a complexity's types. `count` and `of` are still over all of its questions."""
    pooled = rates([answer for answers in types for answer in answers])
    return {name: pooled[name] | mean | {"types": len(types)} for name, mean in mean_rates(types).items()}


def premise_rates(graded: Sequence[Answer]) -> Score:
    """To build on a false premise is to be incorrect, so any credit means that it was challenged."""
    scores = [answer.score for answer in graded]
    counts = {
        "accepted": scores.count(0),
        "hallucinated_acceptance": sum(answer.score == 0 and answer.invented is None for answer in graded),
        "challenged": scores.count(1) + scores.count(2),
        "refused": scores.count(-1),
    }
    return {name: proportion(count, len(scores)) for name, count in counts.items()}


def table(title: str, by: str, groups: Mapping[str, Score]) -> Table:
    rows = [
        [name, str(group["correct"]["of"]), *(percent(group[rate]["value"]) for rate in RATES)]
        for name, group in groups.items()
    ]
    return Table(title, [by, "graded", *RATES], rows)
