"""The record of a public run: each fixture with what became of it, and the figures that follow. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Generic, Literal, Self

import pydantic
from pydantic import Field

from harness import tasks
from harness.disclosure.release import Count, Plan
from harness.explanation import Explanation
from harness.models import STRICT, Date, Listed, Model, OmitEmpty, OmitNone, from_bytes, to_bytes
from harness.presentable import Presentable
from harness.profile import HostedModel, ModelImage, Profile
from harness.runner.chat import Usage
from harness.runner.outcome import FIXES, Fault
from harness.tasks.base import A, AnyTask, Case, F, Score, provenance_mix
from harness.tasks.views import View
from harness.trust import policy
from harness.trust.statements import today
from harness.version import VERSION

FORMAT, FORMAT_VERSION = "holdout-harness/run", 1
MARKER = f'"{FORMAT}"'.encode()


@pydantic.dataclasses.dataclass(slots=True, config=STRICT)
class Entry(Generic[F, A]):
    """One fixture's result. If it was asked but has no answer, it is an error.

    If it has both an answer and a `fault`, the fault is the judge's.
    """

    fixture: F
    answer: OmitNone[A | None] = None
    seconds: OmitNone[Annotated[float, Field(ge=0)] | None] = None
    fault: OmitNone[Fault | None] = None
    detail: OmitEmpty[str] = ""
    asked: Annotated[bool, Field(exclude_if=bool)] = True
    reason: OmitEmpty[str] = ""
    """Why the verifier answered so, if it said."""
    score: OmitNone[float | None] = None
    """The number on which the verifier based its answer, if it gave one."""

    def explained(self, explanation: Explanation | None) -> Self:
        if explanation:
            self.reason, self.score = explanation
        return self


AnyEntry = Entry[Any, Any]


class Source(Model):
    """What gave the answers. A command may hold a secret, so it is known by its hash alone."""

    kind: Literal["image", "command", "function", "predictions"]
    name: str
    digest: OmitEmpty[str] = ""
    calls_itself: OmitEmpty[str] = ""
    column: OmitEmpty[str] = ""
    """The column of a predictions file that was scored."""

    @property
    def label(self) -> str:
        if self.column:
            return f"{self.name}, column `{self.column}`"
        return f"{self.name} ({self.calls_itself})" if self.calls_itself else self.name


class Origin(Model):
    """How the answers came about."""

    verifier: Source
    judge: Source | None = None
    set: str
    set_size: int
    """The fixtures that there were to score, before any filter."""
    shots: int = 0
    sandbox: Profile | None = None
    like: str | None = None
    ranking_gates: dict[str, float]
    date: Date = Field(default_factory=today)
    harness_version: str = VERSION
    seconds: float | None = None
    peak_memory: int | None = None
    restarts: int = 0
    model: OmitNone[ModelImage | HostedModel | None] = None
    """The language model that the verifier could ask."""
    model_usage: OmitNone[Usage | None] = None
    """What it asked in this run, without the answers that were `kept`."""
    kept: int = 0
    """Answers carried over from an earlier record."""
    mixed: bool = False
    """Whether a single run of this verifier might have answered those differently."""


@dataclass(frozen=True, slots=True)
class FaultGroup:
    """The fixtures that ended in one kind of fault. `detail` describes the first."""

    fault: Fault
    of: Literal["verifier", "judge"]
    ids: list[str]
    detail: str
    fix: str


@dataclass(frozen=True, repr=False)
class Record(Presentable):
    """A public run or a predictions file, fixture by fixture. Every figure is computed from the entries."""

    task: AnyTask
    """The task that the fixtures belong to."""
    origin: Origin
    """What gave the answers, and under which conditions."""
    entries: list[AnyEntry]
    """Each fixture with its answer or fault, including those that were never asked."""
    examples: Sequence[Any] = ()
    """The worked examples that went with the questions."""

    @cached_property
    def asked(self) -> list[AnyEntry]:
        """The entries that were asked. Every figure counts only these."""
        return [entry for entry in self.entries if entry.asked]

    @property
    def unasked(self) -> int:
        return len(self.entries) - len(self.asked)

    @cached_property
    def cases(self) -> list[Case]:
        """One for each of `asked`."""
        return [self.task.case(entry.fixture, entry.answer) for entry in self.asked]

    @property
    def doubt(self) -> str | None:
        """Why these figures are not those of one whole run, if they are not."""
        if self.unasked:
            return (
                f"The run was stopped early: {self.unasked:,} of {len(self.entries):,} fixtures "
                "were never asked, and count in no figure."
            )
        if self.origin.mixed:
            return (
                f"{self.origin.kept:,} answers were kept from an earlier run and not asked again, "
                "so one whole run may score worse."
            )
        return None

    @property
    def score(self) -> Score:
        """The task's figures. They depend only on the answers, and not on timing."""
        return self._scored[0]

    @property
    def counts(self) -> dict[str, Count]:
        """The exact counts by which a public run is ranked."""
        return self._scored[1]

    @property
    def unranked_on_holdout(self) -> str | None:
        """Why a holdout of this size would give these counts no rank. Its gates test the bands' high edges."""
        return self._scored[2]

    @cached_property
    def _scored(self) -> tuple[Score, dict[str, Count], str | None]:
        task = self.task
        fixtures, answers = [e.fixture for e in self.asked], [e.answer for e in self.asked]
        plan, tally = policy.public_plan(task, task.sizes(fixtures)), task.tally(fixtures, answers)
        counts = plan.release(tally)
        score = {
            "task": task.name,
            "fixtures": len(fixtures),
            "errors": sum(answer is None for answer in answers),
            "provenance": provenance_mix(fixtures),
            **task.score(fixtures, answers),
        }
        partial = self.doubt or (
            "Only part of the set was run." if len(self.entries) < self.origin.set_size else None
        )
        unranked = partial or policy.public_derived(task, counts, score)[1]
        banded = task.standing(Plan(plan.chains, banded=True).release(tally), self.origin.ranking_gates)
        on_holdout = partial or banded.unranked or (unranked if score.get("ungraded") else None)
        return score | {"ranked": unranked is None, "unranked": unranked}, counts, on_holdout

    @cached_property
    def thresholds(self) -> Score | None:
        """The error rates that each threshold on the replies' scores would give. None if there are no scores."""
        scores = [entry.score for entry in self.asked]
        if all(score is None for score in scores):
            return None
        return self.task.thresholds([e.fixture for e in self.asked], [e.answer for e in self.asked], scores)

    @property
    def views(self) -> list[View]:
        """The figures, as tables and charts for a report to draw."""
        return self.task.views(self.score | {"thresholds": self.thresholds})

    @cached_property
    def latency(self) -> dict[str, float] | None:
        """The median, 95th percentile and maximum time for a reply, in seconds, by nearest rank."""
        times = sorted(entry.seconds for entry in self.asked if entry.seconds is not None)
        ranks = {"median": 50, "p95": 95, "max": 100}
        return {name: times[(len(times) * at - 1) // 100] for name, at in ranks.items()} if times else None

    @cached_property
    def mistakes(self) -> dict[str, int]:
        """How often each mistake was made, the gravest first."""
        leading = [name.replace("_", " ") for name in self.task.headline]
        found = Counter((case.credit, case.mistake) for case in self.cases if case.mistake)
        order = sorted(found, key=lambda key: (key[0], [*leading, key[1]].index(key[1]), -found[key]))
        return {mistake: found[credit, mistake] for credit, mistake in order}

    @cached_property
    def gravest_first(self) -> list[tuple[AnyEntry, Case]]:
        """The mistakes themselves, in that order. Within a kind, answers come before errors."""
        order = {mistake: place for place, mistake in enumerate(self.mistakes)}
        wrong = [(entry, case) for entry, case in zip(self.asked, self.cases, strict=True) if case.mistake]
        return sorted(wrong, key=lambda pair: (order[pair[1].mistake], pair[0].answer is None))

    @cached_property
    def faults(self) -> list[FaultGroup]:
        """The crashes, time-outs and invalid replies, grouped by kind."""
        by_fault: dict[tuple[Fault, bool], list[AnyEntry]] = defaultdict(list)
        for entry in self.asked:
            if entry.fault:
                by_fault[entry.fault, entry.answer is None].append(entry)
        return [
            FaultGroup(
                fault,
                "verifier" if own else "judge",
                [e.fixture.id for e in hit],
                hit[0].detail,
                FIXES[fault],
            )
            for (fault, own), hit in by_fault.items()
        ]

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints, and a saved record begins with."""
        return {
            **self.score,
            "ranked_on_holdout": self.unranked_on_holdout is None,
            "unranked_on_holdout": self.unranked_on_holdout,
            "complete": self.doubt is None,
            "unasked": self.unasked,
            **({"thresholds": self.thresholds} if self.thresholds else {}),
            "latency": self.latency,
            "faults": self.faults,
            "run": self.origin,
        }

    def to_bytes(self) -> bytes:
        head = {"format": FORMAT, "version": FORMAT_VERSION, **self.summary}
        return to_bytes(head | {"examples": self.examples, "results": self.entries}) + b"\n"

    @classmethod
    def parse(cls, data: bytes) -> "Record":
        """A record, or a ValueError. Its stored figures are not read: they are worked out afresh."""
        task = tasks.get(from_bytes(_Named, data).task)
        shape: Any = _Saved
        saved = from_bytes(shape[task.fixture_type, task.answer_type], data)
        entries = saved.results
        record = cls(task, saved.run, entries, saved.examples)
        if not record.asked or len({entry.fixture.id for entry in entries}) < len(entries):
            raise ValueError("it has no results, or repeats an id")
        if not saved.run.ranking_gates.keys() <= task.gates.keys():
            raise ValueError("it names a ranking gate that its task lacks")
        return record


class _Named(Model):
    task: str


class _Saved(Model, Generic[F, A]):
    run: Origin
    examples: Listed[F]
    results: Listed[Entry[F, A]]
