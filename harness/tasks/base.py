"""The interface that every task implements."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Annotated, Any, Generic, Literal, TypeVar

import pydantic
from pydantic import Field

from harness.disclosure.derived import Interval, interval
from harness.disclosure.release import Chain, Count, Counts, Level, Tally
from harness.models import STRICT, Compact, Items, OmitEmpty
from harness.tasks.views import View, Zone

Provenance = Literal["constructed", "model-labelled", "human-reviewed", "unstated"]

Question = dict[str, Any]
"""A request's `params`: never an id, a label, a category or a total."""

Sizes = dict[str, dict[str, int]]
"""Fixtures in each group, for each way of grouping them. A manifest publishes these."""

Gates = Mapping[str, float]
"""For each named count, the largest share of its group that a ranked result may have."""

Score = dict[str, Any]
"""The exact figures of a public run, as JSON."""


@pydantic.dataclasses.dataclass(frozen=True, slots=True, config=STRICT)
class Review(Compact):
    """The label that one reviewer gave a fixture."""

    reviewer: str
    """Their name. A model's ends in "(model)"."""
    label: str
    """What they took to be the right answer."""
    note: OmitEmpty[str] = ""
    """Their comment, if they made one."""


@pydantic.dataclasses.dataclass(kw_only=True, slots=True, config=STRICT)
class Fixture(Compact):
    """The fields that all tasks share. Readers give every fixture a unique `id`."""

    id: OmitEmpty[str] = ""
    language: OmitEmpty[str] = ""
    provenance: Annotated[Provenance, Field(exclude_if=lambda value: value == "unstated")] = "unstated"
    source: OmitEmpty[str] = ""
    note: OmitEmpty[str] = ""
    reviews: OmitEmpty[Items[Review]] = ()


def provenance_mix(fixtures: Sequence[Fixture]) -> dict[str, int]:
    return dict(sorted(Counter(fixture.provenance for fixture in fixtures).items()))


@dataclass(frozen=True, slots=True)
class Case:
    """One fixture and what became of it, for people to read and for runs to be compared."""

    text: str
    context: str
    group: str
    expected: str
    got: str
    credit: float | None
    """1 is correct and 0 the worst. None: the fixture has no right answer, or was not graded."""
    mistake: str = ""
    """The task's name for what went wrong, such as "false pass"."""
    reason: str = ""
    """Why a judge graded it so."""


@dataclass(frozen=True, slots=True)
class Standing:
    """A result's place on a board: lower `key`s rank first, and equal ones share a rank."""

    key: tuple[float, ...]
    unranked: str | None = None


@dataclass(frozen=True, slots=True)
class Column:
    """How people's files and spreadsheets give one field of a fixture or an answer."""

    synonyms: tuple[str, ...] = ()
    """Other headers for it. One counts only where the file lacks the field's own name and has no rival."""
    prose: bool = False
    """Its text is kept to the letter. Any other text is a name, and loses the spaces around it."""
    exact: bool = False
    """A header that nearly spells it is the author's own column, and no misspelling."""
    rare: bool = False
    """An export leaves it out if no fixture has it."""
    holds: Literal["options", "letter"] | None = None
    """A list of lettered options, or the letter of one. `--column` can map single options, and indices."""


PROSE = Column(prose=True)
GUESSES = ("prediction", "pred", "predicted", "predicted_label", "guess")
"""The usual headers of a column of predictions."""
EXPLAINING = {"reason": Column(prose=True, exact=True), "score": Column(exact=True)}
"""The columns that may explain a prediction, unless the task's answers have fields of these names."""

F = TypeVar("F", bound=Fixture)
A = TypeVar("A")


class Role(ABC):
    """What the runner needs to know of one kind of image: a task's candidate, or its judge."""

    method: str
    """The JSON-RPC method that carries a request."""
    text_param: str
    """The request's main text. `check` quotes it, and replaces it with awkward texts."""
    context_param: str = ""
    """A second text, if requests have one. `check` empties it, or adds it where requests leave it out."""

    def remark(self, answer: Any) -> str:
        """What a public run should say of a valid answer that is useless, such as "it named no letter"."""
        return ""


@dataclass(frozen=True)
class Trial:
    """Requests whose right grade is known, on which a judge is tried before it may grade a holdout."""

    requests: Sequence[Question] = field(repr=False)
    assess: Callable[[Sequence[Any]], dict[str, Count]] = field(repr=False)
    """From a grade for each request, how many of each kind were right. Raises CheckFailed if too few were."""


class Judge(Role, Generic[F, A]):
    """A second image that grades the candidate's answers in a sandbox of its own."""

    task: str
    """The name by which it is greeted. No task or other judge may have the same."""
    grade_type: type[Any]

    @abstractmethod
    def read_reply(self, result: bytes) -> Any:
        """A `grade_type` from a reply's `result`, or a ValueError."""

    @abstractmethod
    def question(self, fixture: F, answer: A) -> Question | None:
        """What the judge is sent, or None where there is nothing to grade."""

    @abstractmethod
    def apply(self, answer: A, grade: Any) -> A:
        """The answer with its grade."""

    @abstractmethod
    def rehearsal(self, fixture: F) -> Question:
        """A request made from a public fixture alone, to try the judge before a charge."""

    @abstractmethod
    def trial(self, fixtures: Sequence[F]) -> Trial:
        """The trial to hold on a set. Its failures quote no fixture."""


class Task(Role, Generic[F, A]):
    """`F` is a fixture and `A` an answer to one. An answer of None is an `error`."""

    name: str
    """The name of its folder."""
    label: str
    """The fixture field that holds the right answer. A file that has this field is taken to be of this task."""
    signs: tuple[str, ...] = ()
    """Other fields that identify the task, for fixtures that have no right answer."""
    groups: tuple[str, ...] = ()
    """Fields whose names each make a group that is scored apart, however few its fixtures."""
    all_or_none: tuple[str, ...] = ()
    """Optional fields that a set must give to every fixture if it gives them to any."""
    unscored: tuple[str, ...] = ()
    """Its own fields that no question or release needs. A pilot's copy leaves them out."""
    question_fields: tuple[str, ...] = ()
    """Fields that hold what is asked. Fixtures whose `text` is alike are different if one of these is."""
    columns: Mapping[str, Column] = {}
    """The fields of its fixtures and answers that files treat specially."""
    fixture_type: type[F]
    answer_type: type[A]
    """Also a row of a predictions file, less its `id`."""
    gates: Gates = {}
    judge: Judge[F, A] | None = None

    public_set: Literal["benchmark", "sample"] | None = None
    """What `fixtures_public/NAME.jsonl` is, if there is one. A sample only shows the format."""
    earlier_samples: tuple[str, ...] = ()
    """The digests of the samples that earlier releases shipped."""
    has_starter: bool = False
    """Whether `harness new` can write a candidate for it, from `images/starters/`."""

    headline: tuple[str, ...]
    """The `figures` that a board shows. The first two, if there are two, are the y and x of its plot."""
    ranking: str
    """A sentence for the leaderboard's method page, on how `standing` orders results."""
    titles: Mapping[str, str] = {}
    """What people call each count, figure and metric."""
    context_title: str = "Context"
    """What a report calls a case's `context`."""
    zone: Zone | None = None
    """The region of that plot to mark."""

    # Fixtures

    def rehearsal_fixtures(self) -> Sequence[F]:
        """A few public fixtures, to try an image on before a charge: `FIXTURES` in the folder's `rehearsal.py`."""
        fixtures: Sequence[F] = import_module(f"{__package__}.{self.name}.rehearsal").FIXTURES
        return fixtures

    def tidy(self, row: dict[str, Any]) -> dict[str, Any]:
        """Rewrite a file's row where this task's spreadsheets differ from its JSON, or raise a ValueError."""
        return row

    def spread_over(self, names: Collection[str]) -> set[str]:
        """The fields that `tidy` gathers from several of these columns."""
        return set()

    @abstractmethod
    def text(self, fixture: F) -> str:
        """The text by which two fixtures are the same or alike."""

    @abstractmethod
    def stratum(self, fixture: F) -> tuple[str, ...]:
        """The fixture's groups, which a split must keep in proportion."""

    def split_examples(self, fixtures: Sequence[F], shots: int) -> tuple[Sequence[F], Sequence[F]]:
        """The fixtures to score, and those that are shown as worked examples instead."""
        return fixtures, ()

    @abstractmethod
    def sizes(self, fixtures: Sequence[F]) -> Sizes: ...

    @abstractmethod
    def too_thin(self, sizes: Sizes) -> str | None:
        """Why a set of these sizes can't be sealed, as a sentence, if it can't."""

    # Predictions

    def read_prediction(self, fixture: F, cell: Any) -> tuple[Any, str]:
        """A cell's value for the answer's first field and, if it names no answer, a short code for the reason."""
        return cell, ""

    def misread(self, doubts: Mapping[str, int], cells: int, column: str) -> tuple[str, str] | None:
        """A cause and a next step, if the counts of those codes show a notation that was not understood."""
        return None

    # The wire

    @abstractmethod
    def question(self, fixture: F, examples: Sequence[F]) -> Question: ...

    @abstractmethod
    def read_reply(self, result: bytes) -> A:
        """An answer from a reply's `result`, or a ValueError.

        It keeps a bounded amount of the verifier's text, or a verifier could exhaust the harness.
        Fixtures with the same reply may share the answer, so nothing may change it afterwards.
        """

    def settle(self, fixture: F, answer: A) -> A:
        """Undo what `question` changed, such as the order of options, so that the answer fits the fixture."""
        return answer

    def for_evidence(self, fixtures: Sequence[F], answers: Sequence[A | None]) -> list[A | None]:
        """The answers without the verifier's own words, which could swell the ledger until a write failed."""
        return list(answers)

    # Releases

    @abstractmethod
    def chains(self, sizes: Sizes, level: Level) -> list[Chain]:
        """The counts to release. They depend on the sizes and the level alone."""

    def public_chains(self, sizes: Sizes) -> list[Chain]:
        """The counts by which a public run is ranked. With nothing to hide, no group is pooled."""
        return self.chains(sizes, "exact")

    @abstractmethod
    def tally(self, fixtures: Sequence[F], answers: Sequence[A | None]) -> Tally:
        """Every count that `chains` names at any level, and those of `public_chains`."""

    def figures(self, counts: Counts) -> dict[str, Interval]:
        """95% intervals that follow from a release."""
        return {name: interval(count) for name, count in counts.items()}

    def extents(self, counts: Counts) -> dict[str, tuple[float, float]]:
        """The least and the greatest that each of `figures` can be, given the edges of the bands."""
        return {name: (count.low / count.of, count.high / count.of) for name, count in counts.items()}

    @abstractmethod
    def standing(self, counts: Counts, gates: Gates) -> Standing: ...

    def decisive(self, counts: Counts) -> list[str]:
        """The counts on which two results are tested for a difference. Fewer is better in each."""
        return list(counts)

    def title(self, name: str) -> str:
        """What people call a count or figure. A name such as `false_pass/policy` is one group's."""
        kind, _, group = name.partition("/")
        title = self.titles.get(kind, kind.replace("_", " ").capitalize())
        return f"{title}: {group}" if group else title

    # Public runs

    @abstractmethod
    def case(self, fixture: F, answer: A | None) -> Case: ...

    @abstractmethod
    def metrics(self, fixture: F, answer: A | None) -> dict[str, tuple[str, float]]:
        """This fixture's group and value in each metric. A metric is the mean of its groups' means."""

    @abstractmethod
    def score(self, fixtures: Sequence[F], answers: Sequence[A | None]) -> Score:
        """The task's own exact figures, `overall.value` among them, and with a judge the number `ungraded`."""

    def thresholds(
        self, fixtures: Sequence[F], answers: Sequence[A | None], scores: Sequence[float | None]
    ) -> Score | None:
        """What other thresholds on the replies' own scores would give. `views` finds it under `thresholds`."""
        return None

    @abstractmethod
    def views(self, score: Score) -> list[View]: ...

    def board_views(self, scores: Mapping[str, Score]) -> list[View]:
        """What a board of public runs shows beside its table, from each entry's score."""
        return []

    def across(self, scores: Mapping[str, Score]) -> Score:
        """The figures of `board_views` that belong to no one entry, such as a correlation, as JSON."""
        return {}

    def release_board_views(self, releases: Mapping[str, Counts]) -> list[View]:
        """What a holdout's board shows beside its table, from each entry's released counts."""
        return []

    def identity(self, fixture: F) -> F:
        """The fixture as a public set's digest covers it: without the fields that were added since sets were signed."""
        return fixture


AnyTask = Task[Any, Any]
