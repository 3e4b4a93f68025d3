"""Two runs side by side: paired tests where the answers are known, else the worst case. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from harness.errors import BadInput
from harness.presentable import Presentable
from harness.profile import HostedModel, ModelImage
from harness.public.comparison_group import Outcome
from harness.public.record import AnyEntry, Record
from harness.public.significance import CountTest, holm
from harness.stats.binomial import ALPHA, mcnemar
from harness.stats.bootstrap import mean_of_means
from harness.tasks._groups import in_order, split
from harness.tasks.base import AnyTask
from harness.text import excerpt

_Values = tuple[float, float]


@dataclass(frozen=True, slots=True)
class PairedTest:
    """McNemar's exact test, on the fixtures that count in only one of the two runs."""

    only_a: int
    only_b: int
    p: float
    adjusted_p: float

    @property
    def differs(self) -> bool:
        return self.adjusted_p < ALPHA


@dataclass(frozen=True, slots=True)
class Difference:
    """A metric in each run, and B minus A with its paired 95% bootstrap interval."""

    a: float
    b: float
    difference: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Change:
    """A fixture that B answered otherwise than A. `gain` is the credit that B won by it."""

    id: str
    group: str
    expected: str
    a: str
    b: str
    gain: float
    text: str


@dataclass(frozen=True, slots=True, repr=False)
class RunComparison(Presentable):
    """Two runs or predictions files, compared on the fixtures that they share."""

    kind: str = field(default="runs", init=False)
    """Tells the two kinds of comparison apart in JSON."""
    task: str
    """The task's name."""
    a: str
    """A description of the first."""
    b: str
    """A description of the second."""
    fixtures: int
    """How many fixtures both runs asked."""
    notes: list[str]
    """What a reader should know before relying on the figures."""
    differences: dict[str, Difference]
    """For each metric, its value in each run and the difference."""
    mcnemar: dict[str, PairedTest]
    """A paired test for `correct`, and for each metric that is a plain share of fixtures."""
    changed: list[Change]
    """The fixtures whose answer changed, with those that got worse first."""
    shots: tuple[int, int] = (0, 0)
    """How many worked examples each run was shown with a question."""
    groups: dict[str, dict[str, dict[str, Difference]]] = field(default_factory=dict)
    """For a task that ranks by a mean of groups: by way of grouping, such as `complexity`, and then by group,
    the difference in each headline figure. Between runs with and without shots, these are the few-shot gains."""


@dataclass(frozen=True, slots=True, repr=False)
class ReleaseComparison(Presentable):
    """Two attestations on the same fixtures, compared by their released counts."""

    kind: str = field(default="attestations", init=False)
    """Tells the two kinds of comparison apart in JSON."""
    task: str
    """The task's name."""
    a: str
    """A description of the first."""
    b: str
    """A description of the second."""
    verified: bool
    """Whether the signatures were checked."""
    notes: list[str]
    """What a reader should know before relying on the figures."""
    better: str | None
    """`a`, `b` or `mixed`. None if no difference is shown."""
    tests: list[CountTest]
    """The worst-case McNemar test on each count."""
    mcnemar: dict[str, PairedTest]
    """Paired tests, on a public set. Empty for a holdout, whose attestations never say which fixtures were right."""
    ranking: Outcome | None = None
    """The test by which ranks are found, for `a` beside `b`. It counts towards `better`, and can show what `tests`
    don't: a lead on the mean of several groups, or between two results that are mostly wrong."""


def compare_runs(a: Record, b: Record, names: tuple[str, str]) -> RunComparison:
    task, pairs = a.task, shared_entries([a, b])
    measures: dict[str, dict[str, list[_Values]]] = defaultdict(lambda: defaultdict(list))
    correct: list[_Values] = []
    changed = []
    for x, y in pairs:
        before, after = task.case(x.fixture, x.answer), task.case(x.fixture, y.answer)
        gain = 0.0
        if before.credit is not None and after.credit is not None:
            gain = after.credit - before.credit
            correct.append((before.credit == 1, after.credit == 1))
        # Free text differs all the time, so where there is a judge it is the grade that must change.
        if (before.credit, before.mistake) != (after.credit, after.mistake) or (
            before.got != after.got and not task.judge
        ):
            changed.append(
                Change(x.fixture.id, before.group, before.expected, before.got, after.got, gain, before.text)
            )
        later = task.metrics(x.fixture, y.answer)
        for name, (group, value) in task.metrics(x.fixture, x.answer).items():
            if name in later:
                measures[name][group].append((value, later[name][1]))
    order = sorted(measures, key=[*task.titles, *measures].index)
    shares = {name: values for name in order if (values := _plain_share(list(measures[name].values())))}
    return RunComparison(
        task.name,
        *names,
        len(pairs),
        run_notes([a, b], "AB", len(pairs)),
        {name: _difference(list(measures[name].values())) for name in order},
        paired_tests({"correct": correct} | {name: v for name, v in shares.items() if name != "overall"}),
        sorted(changed, key=lambda change: change.gain),
        (a.origin.shots, b.origin.shots),
        _by_group(task, pairs),
    )


def shared_entries(records: Sequence[Record]) -> list[list[AnyEntry]]:
    """For each fixture that every run asked, its entry in each."""
    task = records[0].task
    if other := next((record.task for record in records if record.task is not task), None):
        raise BadInput(
            f"One run is of the {task.name} task and one of {other.name}.", "Give runs of one task."
        )
    rows = [[entry] for entry in records[0].asked]
    for record in records[1:]:
        theirs = {entry.fixture.id: entry for entry in record.asked}
        rows = [
            [*row, entry]
            for row in rows
            if (entry := theirs.get(row[0].fixture.id)) and _same_question(task, row[0], entry)
        ]
    if not rows:
        raise BadInput("The runs have no fixture in common.", "Run them all on one set.")
    return rows


def _by_group(
    task: AnyTask, pairs: Sequence[Sequence[AnyEntry]]
) -> dict[str, dict[str, dict[str, Difference]]]:
    """Within each group a figure is a mean of means, as it is overall: a complexity's is the mean of its types'."""
    measured = []
    for x, y in pairs:
        before, after = task.metrics(x.fixture, x.answer), task.metrics(x.fixture, y.answer)
        measured += [
            (x.fixture, name, before[name][0], (before[name][1], after[name][1]))
            for name in task.headline
            if name in before and name in after
        ]
    found = {}
    for by in task.sizes([x.fixture for x, _ in pairs]):
        groups = split(measured, lambda row: getattr(row[0], by, ""))  # noqa: B023
        if len(groups) > 1:
            found[by] = {
                group: {
                    name: _difference(
                        [[row[3] for row in part] for part in split(own, itemgetter(2)).values()]
                    )
                    for name in task.headline
                    if (own := [row for row in groups[group] if row[1] == name])
                }
                for group in in_order(groups)
            }
    return found


def paired_tests(outcomes: dict[str, list[_Values]]) -> dict[str, PairedTest]:
    """A test for each list of two runs' yes-or-no outcomes, adjusted for their number."""
    splits = [(values.count((1, 0)), values.count((0, 1))) for values in outcomes.values()]
    raw = [mcnemar(*counts) for counts in splits]
    tests = (
        PairedTest(*counts, p, adjusted) for counts, p, adjusted in zip(splits, raw, holm(raw), strict=True)
    )
    return dict(zip(outcomes, tests, strict=True))


def _same_question(task: AnyTask, x: AnyEntry, y: AnyEntry) -> bool:
    """Ids can't decide this, since every file without ids has a `fixture-1`. Notes are ignored."""
    return bool(x.fixture == y.fixture) or task.case(x.fixture, None) == task.case(y.fixture, None)


def _plain_share(groups: Sequence[list[_Values]]) -> list[_Values]:
    return groups[0] if len(groups) == 1 and {v for pair in set(groups[0]) for v in pair} <= {0, 1} else []


def _difference(groups: Sequence[list[_Values]]) -> Difference:
    def mean(side: int) -> float:
        return sum(sum(pair[side] for pair in group) / len(group) for group in groups) / len(groups)

    return Difference(mean(0), mean(1), *mean_of_means([[y - x for x, y in group] for group in groups]))


def run_notes(records: Sequence[Record], names: Sequence[str], shared: int) -> list[str]:
    def about(name: str, record: Record) -> Iterable[str]:
        if record.doubt:
            yield f"{name}: {record.doubt}"
        if left_out := len(record.asked) - shared:
            yield f"{name}: {left_out:,} fixtures are left out, as another run lacks them or has them changed."
        if errors := sum(entry.answer is None for entry in record.asked):
            yield f"{name}: {errors:,} errors score as the worst answer."
        if ungraded := record.score.get("ungraded"):
            yield f"{name}: {ungraded:,} answers are ungraded, so those fixtures are left out for every run."

    named = list(zip(names, records, strict=True))
    notes = [note for name, record in named for note in about(name, record)]
    if len({record.origin.shots for record in records}) > 1:
        had = [f"{name} had {record.origin.shots}" for name, record in named]
        notes.append(f"{had[0]} shots and {' and '.join(had[1:])}.")
    if len({record.origin.judge.digest for record in records if record.origin.judge}) > 1:
        notes.append("The runs had different judges, so a difference may be the judges'.")
    return notes + model_notes([record.origin.model for record in records], names)


def model_notes(models: Sequence[ModelImage | HostedModel | None], names: Sequence[str]) -> list[str]:
    used = [(name, model) for name, model in zip(names, models, strict=True) if model]
    notes = [
        f"{name} used the hosted model {excerpt(model.label)}. Nothing proves which model answered."
        for name, model in used
        if isinstance(model, HostedModel)
    ]
    if len({model and model.label for model in models}) > 1:
        listed = "; ".join(f"{name} had {excerpt(model.label)}" for name, model in used)
        notes.append(f"The runs had different models, or some had none: {listed}.")
    return notes
