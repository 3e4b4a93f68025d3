"""Two runs side by side: paired tests where the answers are known, else the worst case. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from harness.errors import BadInput
from harness.public.record import AnyEntry, Record
from harness.public.significance import CountTest, holm
from harness.stats.binomial import ALPHA, mcnemar
from harness.stats.bootstrap import mean_of_means
from harness.tasks.base import AnyTask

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


@dataclass(frozen=True, slots=True)
class RunComparison:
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


@dataclass(frozen=True, slots=True)
class ReleaseComparison:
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


def compare_runs(a: Record, b: Record, names: tuple[str, str]) -> RunComparison:
    task = a.task
    if b.task is not task:
        raise BadInput(
            f"One run is of the {task.name} task and one of {b.task.name}.", "Give two of one task."
        )
    theirs = {entry.fixture.id: entry for entry in b.asked}
    pairs = [(x, y) for x in a.asked if (y := theirs.get(x.fixture.id)) and _same_question(task, x, y)]
    if not pairs:
        raise BadInput("The two runs have no fixture in common.", "Run both on one set.")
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
        _notes(a, b, len(pairs)),
        {name: _difference(list(measures[name].values())) for name in order},
        paired_tests({"correct": correct} | {name: v for name, v in shares.items() if name != "overall"}),
        sorted(changed, key=lambda change: change.gain),
    )


def paired_tests(outcomes: dict[str, list[_Values]]) -> dict[str, PairedTest]:
    """A test for each list of two runs' yes-or-no outcomes, adjusted for their number."""
    splits = [(values.count((1, 0)), values.count((0, 1))) for values in outcomes.values()]
    raw = [mcnemar(*split) for split in splits]
    tests = (
        PairedTest(*split, p, adjusted) for split, p, adjusted in zip(splits, raw, holm(raw), strict=True)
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


def _notes(a: Record, b: Record, shared: int) -> list[str]:
    def about(side: str, record: Record) -> Iterable[str]:
        if record.doubt:
            yield f"{side}: {record.doubt}"
        if left_out := len(record.asked) - shared:
            yield f"{side}: {left_out:,} fixtures are left out, as the other run lacks them or has them changed."
        if errors := sum(entry.answer is None for entry in record.asked):
            yield f"{side}: {errors:,} errors score as the worst answer."

    notes = [*about("A", a), *about("B", b)]
    if a.origin.shots != b.origin.shots:
        notes.append(f"A had {a.origin.shots} shots and B had {b.origin.shots}.")
    if a.origin.judge and b.origin.judge and a.origin.judge.digest != b.origin.judge.digest:
        notes.append("The runs had different judges, so a difference may be the judges'.")
    return notes
