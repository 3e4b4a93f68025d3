"""Accuracy by school, category and difficulty."""

from collections.abc import Mapping, Sequence
from functools import cache

from harness.tasks import _across, _groups
from harness.tasks.base import Fixture, Score
from harness.tasks.choice import _madhab
from harness.tasks.views import Rates, Table, proportion, rate
from harness.text import name_key

FIELDS = {"schools": "school", "categories": "category", "difficulties": "difficulty"}
"""Each key of a score that breaks accuracy down, and the field by which it does. Earlier results have none."""
MOST_GROUPS = 100
"""A field with more values than this, such as a measured difficulty, is no grouping."""


def score(marks: Sequence[tuple[Fixture, bool]]) -> Score:
    """From each question that has a right answer, and whether it was given."""
    return {key: _by(field, marks) for key, field in FIELDS.items()}


def _by(field: str, marks: Sequence[tuple[Fixture, bool]]) -> Score:
    """The plain accuracy of each group that a field names. A name keeps the first spelling that it has."""
    spellings: dict[str, str] = {}

    @cache
    def named(value: object) -> str:
        name = _madhab.school(str(value)) if field == "school" else " ".join(str(value).split())
        return spellings.setdefault(name_key(name), name.removesuffix(".0"))

    def group_of(mark: tuple[Fixture, bool]) -> str:
        value = getattr(mark[0], field)
        return named(value) if isinstance(value, str | int | float) else ""

    groups = _groups.split(marks, group_of)
    if len(groups) > MOST_GROUPS:
        return {}
    return {name: proportion(sum(right for _, right in of), len(of)) for name, of in groups.items()}


def views(score: Score) -> list[Rates]:
    return [
        Rates(f"Accuracy by {field}", [rate(name, groups[name]) for name in _groups.in_order(groups)])
        for key, field in FIELDS.items()
        if (groups := score.get(key))
    ]


def board_views(scores: Mapping[str, Score]) -> list[Table]:
    return [
        table
        for key, field in FIELDS.items()
        for table in _across.by_group(
            f"Accuracy by {field}", {name: s.get(key, {}) for name, s in scores.items()}
        )
    ]
