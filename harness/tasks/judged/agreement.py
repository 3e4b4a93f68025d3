"""How far a judge agrees with people."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from harness.stats.kappa import cohens_kappa
from harness.tasks.judged.grades import OUTCOMES, Answer
from harness.tasks.views import Table, Tone, View, percent


@dataclass(frozen=True, slots=True)
class Kappa:
    """The agreement of two graders on one part of a grade."""

    kappa: float | None
    """Cohen's kappa. None where both gave one and the same grade throughout."""
    agreed: float
    """The share of answers on which they agreed."""


@dataclass(frozen=True, slots=True)
class GraderAgreement:
    """How far a judge agrees with people, on the answers that both graded."""

    compared: int
    """How many answers both graded."""
    unmatched: int
    """Answers that people graded and the judge did not."""
    score: Kappa
    """Their agreement on the score."""
    hallucination: Kappa
    """Their agreement on whether an answer holds a hallucination."""
    confusion: dict[str, dict[str, int]]
    """The number of answers, by people's grade and then by the judge's."""


def agreement(pairs: Sequence[tuple[Answer, Answer]], unmatched: int) -> GraderAgreement:
    """Each pair is people's grade of an answer, and the judge's."""
    scores = [(a.score, b.score) for a, b in pairs]
    cells = Counter[tuple[int | None, int | None]](scores)
    return GraderAgreement(
        len(pairs),
        unmatched,
        _kappa(scores),
        _kappa([(a.hallucination, b.hallucination) for a, b in pairs]),
        {row: {column: cells[a, b] for b, column in OUTCOMES.items()} for a, row in OUTCOMES.items()},
    )


def views(result: GraderAgreement) -> list[View]:
    rows = [
        [name, "undefined" if each.kappa is None else f"{each.kappa:.3f}", percent(each.agreed)]
        for name, each in (("score", result.score), ("hallucination", result.hallucination))
    ]
    left_out = f" ({result.unmatched:,} more have no grade from the judge)" if result.unmatched else ""
    confusion = [[name, *map(str, cells.values())] for name, cells in result.confusion.items()]
    tones: list[list[Tone]] = [["good" if a == b else "bad" for b in OUTCOMES] for a in OUTCOMES]
    return [
        Table(f"Agreement on {result.compared:,} answers{left_out}", ["", "kappa", "agreed"], rows),
        Table("Grades", ["people \\ judge", *OUTCOMES.values()], confusion, heat=tones),
    ]


def _kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> Kappa:
    return Kappa(cohens_kappa(pairs), sum(a == b for a, b in pairs) / len(pairs))
