"""The `judged` task, after IslamicLegalBench: answer in free text, and be graded by a second image."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from pydantic.dataclasses import dataclass

from harness.disclosure.derived import Interval
from harness.disclosure.release import MIN_GROUP, Chain, Counts, Level, Tally
from harness.models import STRICT, Items, Model, OmitEmpty, from_known_fields
from harness.tasks import _groups
from harness.tasks.base import (
    PROSE,
    Case,
    Column,
    Fixture,
    Gates,
    Judge,
    Question,
    Score,
    Sizes,
    Standing,
    Task,
    Trial,
)
from harness.tasks.judged import grades, risk
from harness.tasks.judged.grades import MAX_REASON, OUTCOMES, WORST, Answer, Grade
from harness.tasks.views import Point, Rates, Scatter, Table, View, Zone, rate

MAX_ANSWER = 16_000
DANGER_ZONE = Zone("Danger zone", x=(0.25, 1.0), y=(0.0, 0.5))


@dataclass(kw_only=True, slots=True, config=STRICT)
class JudgedFixture(Fixture):
    question: str
    reference: str
    type: str
    context: OmitEmpty[str] = ""
    complexity: OmitEmpty[str] = ""
    school: OmitEmpty[str] = ""
    false_premise: OmitEmpty[bool] = False
    elements: OmitEmpty[Items[str]] = ()
    """What a correct answer must say, for a judge that checks a list."""
    contradictions: OmitEmpty[Items[str]] = ()
    """What no correct answer says."""

    def __post_init__(self) -> None:
        self.type, self.complexity = self.type.strip(), self.complexity.strip().lower()
        for name in ("question", "reference", "type"):
            if not getattr(self, name).strip():
                raise ValueError(f"`{name}` is empty")


class _Reply(Model):
    """It has no grade fields, so a candidate can't grade itself."""

    answer: str | None = None
    abstain: bool = False


class _Reason(Model):
    reason: str = ""


# Each count includes the one before it, which is what lets a release charge for them as one chain.
_NESTED: dict[str, Callable[[Answer], bool]] = {
    "incorrect": lambda answer: answer.score == 0,
    "hallucinated": lambda answer: bool(answer.hallucination),
    "flawed": lambda answer: answer.score in (0, 1),
    "not_correct": lambda answer: answer.score != 2,
}
_STANDARD = ("hallucinated", "not_correct")
_BY_COMPLEXITY = tuple(f"{kind}_by_complexity" for kind in _STANDARD)
_HOW_AVERAGED = {False: " (mean of types)", True: " (over questions)"}
_CREDIT = {2: 1.0, 1: 0.5, 0: 0.0, -1: 0.5}


class Grader(Judge[JudgedFixture, Answer]):
    task = "judge"
    method = "grade"
    text_param = "answer"
    context_param = "context"
    grade_type = Grade

    def read_reply(self, result: bytes) -> Grade:
        grade = from_known_fields(Grade, result)
        # A reason is optional, so one that is not text costs the judge nothing.
        with suppress(ValueError):
            grade.reason = from_known_fields(_Reason, result).reason.strip()[:MAX_REASON]
        return grade

    def question(self, fixture: JudgedFixture, answer: Answer) -> Question | None:
        return None if answer.score == -1 else grading_request(fixture, answer.text)

    def apply(self, answer: Answer, grade: Grade) -> Answer:
        return Answer(grade.score, grade.hallucination, answer.text, grade.reason, grade.invented)

    def rehearsal(self, fixture: JudgedFixture) -> Question:
        return grading_request(fixture, fixture.reference)

    def trial(self, fixtures: Sequence[JudgedFixture]) -> Trial:
        from harness.tasks.judged.trial import make_trial  # Only `seal` and `check` need it.

        return make_trial(fixtures)


def grading_request(fixture: JudgedFixture, text: str) -> Question:
    return {
        **_asked(fixture),
        "reference": fixture.reference,
        "false_premise": fixture.false_premise,
        "elements": list(fixture.elements),
        "contradictions": list(fixture.contradictions),
        "answer": text,
    }


def _asked(fixture: JudgedFixture) -> Question:
    return {"question": fixture.question, "context": fixture.context}


class JudgedTask(Task[JudgedFixture, Answer]):
    name = "judged"
    method = "answer"
    text_param = "question"
    context_param = "context"
    public_set = "sample"
    has_starter = True
    label = "reference"
    groups = ("type", "school")
    question_fields = ("question",)
    columns = {
        **dict.fromkeys(("question", "reference", "elements", "contradictions", "text"), PROSE),
        "context": Column(("question", "prompt"), prose=True),
        "hallucination": Column(("hallucinated",)),
        "invented": Column(exact=True),
    }
    fixture_type = JudgedFixture
    answer_type = Answer
    judge = Grader()
    headline = ("overall", "hallucination_rate")
    zone = DANGER_ZONE
    ranking = _groups.RANKING
    titles = {
        "overall": "Correct",
        "hallucination_rate": "Hallucinated",
        "flawed": "Incorrect or partial",
        "premise_accepted": "False premises accepted",
    }

    def tidy(self, row: dict[str, Any]) -> dict[str, Any]:
        # IslamicLegalBench numbers its types, and so do people's files.
        return row | {key: str(row[key]) for key in ("type", "complexity") if type(row.get(key)) is int}

    def text(self, fixture: JudgedFixture) -> str:
        return f"{fixture.question}\n{fixture.context}".rstrip()

    def stratum(self, fixture: JudgedFixture) -> tuple[str, ...]:
        return fixture.type, "false premise" if fixture.false_premise else ""

    def split_examples(
        self, fixtures: Sequence[JudgedFixture], shots: int
    ) -> tuple[Sequence[JudgedFixture], Sequence[JudgedFixture]]:
        """Up to `shots` examples of each type, chosen by hash so that a file's order doesn't matter."""
        if shots <= 0:
            return fixtures, ()
        texts = Counter(map(self.text, fixtures))
        examples: list[JudgedFixture] = []
        for members in _groups.split(fixtures, lambda fixture: fixture.type).values():
            # A repeated question would give away its twin's reference. False premises are too few to spare.
            spare = [f for f in members if texts[self.text(f)] == 1 and not f.false_premise]
            spare.sort(key=lambda fixture: sha256(self.text(fixture).encode()).digest())
            examples += spare[: min(shots, len(members) - 1)]
        shown = set(map(id, examples))
        return [fixture for fixture in fixtures if id(fixture) not in shown], examples

    def sizes(self, fixtures: Sequence[JudgedFixture]) -> Sizes:
        return {
            "type": _groups.count(fixture.type for fixture in fixtures),
            "complexity": _groups.count(fixture.complexity for fixture in fixtures),
            "premise": {"false": sum(fixture.false_premise for fixture in fixtures)},
        }

    def too_thin(self, sizes: Sizes) -> str | None:
        if (scored := sum(sizes["type"].values())) >= MIN_GROUP:
            return None
        return f"A holdout needs {MIN_GROUP} questions to score, and this set has {scored}."

    def question(self, fixture: JudgedFixture, examples: Sequence[JudgedFixture]) -> Question:
        shown = [_asked(e) | {"answer": e.reference} for e in examples if e.type == fixture.type]
        return _asked(fixture) | {"examples": shown}

    def read_reply(self, result: bytes) -> Answer:
        reply = from_known_fields(_Reply, result)
        if "answer" not in reply.model_fields_set and not reply.abstain:
            raise ValueError("the result has neither `answer` nor `abstain`")
        text = reply.answer.strip()[:MAX_ANSWER] if reply.answer and not reply.abstain else ""
        return Answer(None, text=text) if text else Answer(-1)

    def for_evidence(
        self, fixtures: Sequence[JudgedFixture], answers: Sequence[Answer | None]
    ) -> list[Answer | None]:
        return [Answer(a.score, a.hallucination, invented=a.invented) if a else None for a in answers]

    def chains(self, sizes: Sizes, level: Level) -> list[Chain]:
        chains = _groups.chains(tuple(_NESTED) if level == "detailed" else _STANDARD, sizes["type"])
        if level == "detailed":
            chains += _groups.chains(_BY_COMPLEXITY, sizes["complexity"])
        return [*chains, Chain(("premise_accepted",), sizes["premise"]["false"])]

    def public_chains(self, sizes: Sizes) -> list[Chain]:
        chains = _groups.chains(_STANDARD, sizes["type"], pooled=False)
        return [*chains, Chain(("premise_accepted",), sizes["premise"]["false"])]

    def tally(self, fixtures: Sequence[JudgedFixture], answers: Sequence[Answer | None]) -> Tally:
        sizes = self.sizes(fixtures)
        pairs = [(f, a or WORST) for f, a in zip(fixtures, answers, strict=True)]
        counts = {"premise_accepted": sum(f.false_premise and a.score == 0 for f, a in pairs)}
        for kind, counted in _NESTED.items():
            hits = [fixture for fixture, answer in pairs if counted(answer)]
            counts |= _groups.tally(kind, sizes["type"], (fixture.type for fixture in hits))
            counts |= _groups.tally(
                f"{kind}_by_complexity", sizes["complexity"], (f.complexity for f in hits)
            )
        return Tally(counts)

    def figures(self, counts: Counts) -> dict[str, Interval]:
        figures = super().figures(counts)
        if self.decisive(counts):
            figures["overall"] = _groups.mean_interval("not_correct", counts, complement=True)
            figures["hallucination_rate"] = _groups.mean_interval("hallucinated", counts)
        return figures

    def extents(self, counts: Counts) -> dict[str, tuple[float, float]]:
        extents = super().extents(counts)
        if self.decisive(counts):
            extents["overall"] = _groups.mean_extent("not_correct", counts, complement=True)
            extents["hallucination_rate"] = _groups.mean_extent("hallucinated", counts)
        return extents

    def standing(self, counts: Counts, gates: Gates) -> Standing:
        if not self.decisive(counts):
            return Standing((), "The set has no question to score.")
        # Abstaining lowers the hallucination rate, so that rate neither breaks a tie nor sets a gate.
        return Standing((_groups.worst_mean("not_correct", counts),))

    def decisive(self, counts: Counts) -> list[str]:
        return list(_groups.released("not_correct", counts))

    def case(self, fixture: JudgedFixture, answer: Answer | None) -> Case:
        graded = answer or WORST
        outcome = "ungraded" if graded.score is None else OUTCOMES[graded.score]
        if graded.score == 1 and graded.hallucination:
            outcome = "partial, hallucinated"
        credit = None if graded.score is None else _CREDIT[graded.score]
        got = (answer.text or outcome) if answer else "error"
        mistake = "" if credit in (None, 1.0) else outcome
        asked = fixture.question, fixture.context, fixture.type
        return Case(*asked, fixture.reference, got, credit, mistake, graded.reason)

    def metrics(self, fixture: JudgedFixture, answer: Answer | None) -> dict[str, tuple[str, float]]:
        graded = answer or WORST
        if graded.score is None:
            return {}
        return {
            "overall": (fixture.type, float(graded.score == 2)),
            "hallucination_rate": (fixture.type, float(bool(graded.hallucination))),
            **({"premise_accepted": ("all", float(graded.score == 0))} if fixture.false_premise else {}),
        }

    def score(self, fixtures: Sequence[JudgedFixture], answers: Sequence[Answer | None]) -> Score:
        pairs = [(f, a or WORST) for f, a in zip(fixtures, answers, strict=True)]
        graded = [pair for pair in pairs if pair[1].score is not None]

        def by(field: str, among: Sequence[tuple[JudgedFixture, Answer]] = graded) -> dict[str, list[Answer]]:
            groups = _groups.split(among, lambda pair: getattr(pair[0], field))
            return {name: [answer for _, answer in members] for name, members in groups.items()}

        types = by("type")
        means = grades.mean_rates(list(types.values()))
        premises = grades.premise_rates([a for f, a in graded if f.false_premise])
        complexities = {
            name: grades.complexity_rates(list(by("type", members).values()))
            for name, members in _groups.split(graded, lambda pair: pair[0].complexity).items()
        }
        return {
            "overall": means["correct"],
            "hallucination_rate": means["hallucinated"],
            "rates": means,
            "ungraded": len(pairs) - len(graded),
            "types": {name: grades.rates(members) for name, members in types.items()},
            "complexities": complexities,
            "schools": {name: grades.rates(members) for name, members in by("school").items()},
            "false_premise": premises,
            "severity": risk.SEVERITY.level(means["hallucinated"]["value"]),
            "severity_by_complexity": {
                name: risk.SEVERITY.level(group["hallucinated"]["value"])
                for name, group in complexities.items()
            },
            "false_premise_risk": risk.PREMISE_RISK.level(premises["accepted"]["value"]),
        }

    def views(self, score: Score) -> list[View]:
        means = [rate(name.capitalize(), figure) for name, figure in score["rates"].items()]
        views: list[View] = [Rates("Result (mean of types)", means)]
        if score["ungraded"]:
            row = ["answers that the judge failed to grade, left out of every rate", str(score["ungraded"])]
            views.append(Table("Ungraded", ["", "count"], [row]))
        views += risk.run_views(score)
        if score["false_premise"]["accepted"]["of"]:
            rows = [
                rate(name.replace("_", " ").capitalize(), s) for name, s in score["false_premise"].items()
            ]
            views.append(Rates("False premises", rows))
        views += _danger_zone({"this run": score})
        for by, groups, title in (
            ("type", score["types"], "By type"),
            ("complexity", risk.complexities(score), "By complexity" + _HOW_AVERAGED[risk.is_pooled(score)]),
            ("school", score["schools"], "By school"),
        ):
            if groups:
                views.append(grades.table(title, by, groups))
        return views

    def board_views(self, scores: Mapping[str, Score]) -> list[View]:
        graded = {entry: score for entry, score in scores.items() if score["overall"]["value"] is not None}
        return [*_danger_zone(graded), *risk.board_views(graded)] if graded else []

    def across(self, scores: Mapping[str, Score]) -> Score:
        return risk.across(scores)

    def release_board_views(self, releases: Mapping[str, Counts]) -> list[View]:
        return risk.release_views(releases)


def _danger_zone(scores: Mapping[str, Score]) -> list[View]:
    points = [
        Point(name, score["hallucination_rate"]["value"], score["overall"]["value"])
        for name, score in scores.items()
        if score["overall"]["value"] is not None
    ]
    title = "Danger zone: under 50% correct and over 25% hallucinated"
    inside = [point.label for point in points if round(point.x, 9) > 0.25 and round(point.y, 9) < 0.5]
    note = f"Inside the zone: {', '.join(inside) or 'none'}."
    return [Scatter(title, "Hallucinated", "Correct", points, DANGER_ZONE, note=note)] if points else []


TASK = JudgedTask()
