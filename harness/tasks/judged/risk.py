"""IslamicLegalBench's tiers of hallucination and bands of false-premise risk, for one run and for several."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.disclosure.release import Counts
from harness.tasks import _across, _groups
from harness.tasks.base import Score
from harness.tasks.views import Point, Scatter, Table, View, percent


class Scale(NamedTuple):
    """Three levels of a rate. The middle one includes both of its edges."""

    moderate_from: float
    moderate_to: float
    highest: str

    def level(self, rate: float | None) -> str | None:
        if rate is None:
            return None
        rate = round(rate, 9)  # A mean that is exactly on an edge may be summed to just beside it.
        return (
            "low" if rate < self.moderate_from else "moderate" if rate <= self.moderate_to else self.highest
        )

    def cell(self, rate: float | None) -> str:
        return "-" if rate is None else f"{percent(rate)} {self.level(rate)}"

    def span(self, least: float, most: float) -> str:
        """A rate that is known only to lie between two others, with every level that it may have."""
        rates = dict.fromkeys(map(percent, (least, most)))
        levels = dict.fromkeys(str(self.level(rate)) for rate in (least, most))
        return f"{'–'.join(rates)} {' to '.join(levels)}"

    def __str__(self) -> str:
        return (
            f"low under {self.moderate_from:.0%}, moderate up to {self.moderate_to:.0%}, "
            f"and {self.highest} above that"
        )


SEVERITY = Scale(0.25, 0.40, "critical")
PREMISE_RISK = Scale(0.25, 0.50, "high")
_SEVERITY_NOTE = f"Hallucination is {SEVERITY}."
_PREMISE_NOTE = f"The risk from accepting false premises is {PREMISE_RISK}."
_RESPONSES = ("hallucinated_acceptance", "challenged", "refused")


def run_views(score: Score) -> list[View]:
    """The levels are worked out from the rates, so results that were signed without them have them too."""
    rates = {"Hallucinated": score["hallucination_rate"]} | {
        f"Hallucinated, {name} complexity": group["hallucinated"]
        for name, group in complexities(score).items()
    }
    levels = [(name, rate["value"], SEVERITY) for name, rate in rates.items()]
    levels.append(("False premises accepted", score["false_premise"]["accepted"]["value"], PREMISE_RISK))
    rows = [[name, percent(rate), str(scale.level(rate))] for name, rate, scale in levels if rate is not None]
    note = _SEVERITY_NOTE + (f" {_PREMISE_NOTE}" if score["false_premise"]["accepted"]["of"] else "")
    return [Table("Severity", ["", "rate", "level"], rows, note=note)] if rows else []


def complexities(score: Score) -> dict[str, Score]:
    return {name: score["complexities"][name] for name in _groups.in_order(score["complexities"])}


def is_pooled(score: Score) -> bool:
    """Whether it is an earlier result, whose complexity figures are over questions and not means of types."""
    return any("types" not in group["correct"] for group in score["complexities"].values())


def across(scores: Mapping[str, Score]) -> Score:
    return {"premise_accuracy_correlation": _across.correlation(_premise_points(scores))}


def board_views(scores: Mapping[str, Score]) -> list[View]:
    marked = {f"{entry} *" if is_pooled(score) else entry: score for entry, score in scores.items()}
    pooled = "* Signed by an earlier version, which pooled a complexity's questions." * (marked != scores)
    names = _groups.in_order({name for score in scores.values() for name in score["complexities"]})

    def by_complexity(score: Score, rate: str) -> list[float | None]:
        return [
            group[rate]["value"] if (group := score["complexities"].get(name)) else None for name in names
        ]

    header = ["entry", "overall", *(f"{name} complexity" for name in names)]
    correct, hallucinated = [], []
    for entry, score in marked.items():
        correct.append([entry, *map(percent, [score["overall"]["value"], *by_complexity(score, "correct")])])
        rates = [score["hallucination_rate"]["value"], *by_complexity(score, "hallucinated")]
        hallucinated.append([entry, *map(SEVERITY.cell, rates)])
    return [
        *([Table("Correct by complexity (mean of types)", header, correct, note=pooled)] if names else []),
        Table("Hallucination severity", header, hallucinated, note=f"{_SEVERITY_NOTE} {pooled}".strip()),
        *_premise_views(scores),
    ]


def _premise_views(scores: Mapping[str, Score]) -> list[View]:
    rows = [
        [
            entry,
            PREMISE_RISK.cell(rates["accepted"]["value"]),
            *(percent(rates[name]["value"] if name in rates else None) for name in _RESPONSES),
        ]
        for entry, score in scores.items()
        if (rates := score["false_premise"])["accepted"]["of"]
    ]
    if not rows:
        return []
    header = ["entry", "accepted", *(name.replace("_", " ") for name in _RESPONSES)]
    points = _premise_points(scores)
    note = _across.correlation_note(_across.correlation(points))
    return [
        Table("False premises", header, rows, note=_PREMISE_NOTE),
        Scatter("False premises against correct answers", "Correct", "Premises accepted", points, note=note),
    ]


def _premise_points(scores: Mapping[str, Score]) -> list[Point]:
    return [
        Point(entry, score["overall"]["value"], accepted)
        for entry, score in scores.items()
        if (accepted := score["false_premise"]["accepted"]["value"]) is not None
    ]


def release_views(releases: Mapping[str, Counts]) -> list[View]:
    """A holdout's counts are bands, so each entry gets every level that its bands allow."""
    rows = []
    for entry, counts in releases.items():
        if groups := _groups.released("hallucinated", counts).values():
            least = sum(count.low / count.of for count in groups) / len(groups)
            premise = counts.get("premise_accepted")
            rows.append(
                [
                    entry,
                    SEVERITY.span(least, _groups.worst_mean("hallucinated", counts)),
                    PREMISE_RISK.span(premise.low / premise.of, premise.high / premise.of)
                    if premise
                    else "-",
                ]
            )
    note = f"Each range is all that the released bands allow. {_SEVERITY_NOTE} {_PREMISE_NOTE}"
    header = ["entry", "hallucinated", "false premises accepted"]
    return [Table("Severity", header, rows, note=note)] if rows else []
