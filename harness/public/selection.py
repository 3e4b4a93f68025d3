"""Which fixtures a public run asks, and how its answers join those of an earlier run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import BadInput
from harness.evaluation.asking import Evaluation, Stage
from harness.explanation import Explanation
from harness.fixtures.read import FixtureSet
from harness.fixtures.records import listed
from harness.public.record import AnyEntry, Entry, Origin, Record
from harness.runner.outcome import Batch, Outcome
from harness.tasks.base import AnyTask
from harness.tasks.examples import split_examples
from harness.text import excerpt, name_key


@dataclass(frozen=True)
class Filter:
    """A fixture must be in one of the `categories` and have one of the `ids`, where any are given."""

    categories: Collection[str] = ()
    ids: Collection[str] = ()

    def positions(self, task: AnyTask, fixtures: Sequence[Any]) -> Sequence[int]:
        chosen: Sequence[int] = range(len(fixtures))
        if self.categories:
            groups = [task.case(fixture, None).group for fixture in fixtures]
            wanted = _named("category", self.categories, groups)
            chosen = [at for at in chosen if groups[at] in wanted]
        if self.ids:
            wanted = _named("id", self.ids, [fixture.id for fixture in fixtures])
            chosen = [at for at in chosen if fixtures[at].id in wanted]
        if not chosen:
            raise BadInput("No fixture has both such a category and such an id.", "Leave one filter out.")
        return chosen


def _named(what: str, given: Collection[str], known: Sequence[str]) -> set[str]:
    """The names meant by `given`, each of which is a name or a list with commas."""
    present = set(known)
    given = [given] if isinstance(given, str) else given
    wanted = {
        name for text in given for name in ([text] if text in present else map(str.strip, text.split(",")))
    }
    folded = {name_key(name): name for name in present} if wanted - present else {}
    wanted = {name if name in present else folded.get(name_key(name), name) for name in wanted}
    if unknown := [f"`{excerpt(name, 60)}`" for name in sorted(wanted - present)]:
        choices = listed(
            [excerpt(name, 60) for name in dict.fromkeys(known)], 20 if what == "category" else 3
        )
        raise BadInput(f"No fixture to score has the {what} {listed(unknown)}.", f"The set has {choices}.")
    return wanted


class PublicEvaluation(Evaluation):
    """An evaluation of some of a record's `entries`: those at `positions`."""

    def __init__(
        self, task: AnyTask, entries: list[AnyEntry], positions: Sequence[int], examples: Sequence[Any]
    ) -> None:
        super().__init__(task, [entries[at].fixture for at in positions])
        self._examples, self._entries, self._positions = examples, entries, positions
        self._earlier: Origin | None = None
        self._retries_mistakes = False
        self._only_graded = 0
        self.begun = False
        """Whether any answer has come in, so that a stopped run is worth saving."""

    @classmethod
    def fresh(cls, found: FixtureSet, shots: int, only: Filter) -> "PublicEvaluation":
        # The examples come from the whole set, so that a filter changes no question.
        scored, examples = split_examples(found.task, found.fixtures, shots)
        entries: list[AnyEntry] = [
            Entry(scored[at], asked=False) for at in only.positions(found.task, scored)
        ]
        return cls(found.task, entries, range(len(entries)), examples)

    @classmethod
    def following(cls, earlier: Record, only: Filter, *, mistakes: bool) -> "PublicEvaluation":
        """What `earlier` never asked or graded, and with `mistakes`, what it got wrong."""
        task, entries = earlier.task, earlier.entries

        def ungraded(entry: AnyEntry) -> bool:
            return bool(task.judge and entry.answer and task.case(entry.fixture, entry.answer).credit is None)

        def due(entry: AnyEntry) -> bool:
            if not entry.asked or ungraded(entry):
                return True
            return mistakes and (entry.answer is None or bool(task.case(entry.fixture, entry.answer).mistake))

        positions = [at for at in only.positions(task, [e.fixture for e in entries]) if due(entries[at])]
        evaluation = cls(task, entries, positions, earlier.examples)
        evaluation._earlier, evaluation._retries_mistakes = earlier.origin, mistakes
        for place, entry in enumerate(entries[at] for at in positions):
            if ungraded(entry):  # Ask only the judge. Asking the model again may cost money.
                said = Explanation(entry.reason, entry.score)
                outcome = Outcome(entry.answer, entry.seconds or 0.0, explanation=said)
                evaluation.outcomes["candidate"][place] = outcome
                evaluation._only_graded += 1
        return evaluation

    @property
    def examples(self) -> Sequence[Any]:
        return self._examples

    def take(self, stage: Stage, batch: Batch) -> None:
        super().take(stage, batch)
        self.begun = True

    def record(self, origin: Origin, answers: Sequence[Any]) -> Record:
        """The entries, with whatever has been answered so far in its place."""
        entries = list(self._entries)
        outcomes = zip(
            self._positions, answers, self.outcomes["candidate"], self.outcomes["judge"], strict=True
        )
        for at, answer, outcome, grade in outcomes:
            if outcome:
                last = grade or outcome
                seconds = None if outcome.fault and not outcome.seconds else outcome.seconds
                entry = Entry(entries[at].fixture, answer, seconds, last.fault, last.detail)
                entries[at] = entry.explained(outcome.explanation)
        return Record(self.task, self._merged(origin, entries), entries, self._examples)

    def _merged(self, origin: Origin, entries: Sequence[AnyEntry]) -> Origin:
        earlier = self._earlier
        if earlier is None:
            return origin
        pairs = [(old, new) for old, new in zip(self._entries, entries, strict=True) if old.asked]
        kept = sum(old is new for old, new in pairs) + self._only_graded
        # Asking again only where it was wrong flatters a verifier, unless it is provably the same one
        # and says the same again. A command's code may have changed under its name.
        flattered = self._retries_mistakes and (
            origin.verifier.kind != "image" or any(old.answer != new.answer for old, new in pairs)
        )
        mixed = bool(kept) and (earlier.mixed or flattered or _identity(earlier) != _identity(origin))
        return origin.model_copy(update={"kept": kept, "mixed": mixed})


def _identity(origin: Origin) -> tuple[object, ...]:
    return origin.verifier.digest, origin.judge and origin.judge.digest, origin.sandbox, origin.model
