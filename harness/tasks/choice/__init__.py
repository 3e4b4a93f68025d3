"""The `choice` task, after IslamicMMLU: pick one lettered option."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from string import ascii_uppercase as LETTERS
from typing import Annotated, Any

from pydantic import Field
from pydantic.dataclasses import dataclass

from harness.disclosure.derived import Interval
from harness.disclosure.release import MIN_GROUP, Chain, Counts, Level, Tally
from harness.models import STRICT, AnyJson, Compact, Items, OmitEmpty, from_known_fields
from harness.tasks import _across, _groups
from harness.tasks.base import (
    EXPLAINING,
    GUESSES,
    PROSE,
    Case,
    Column,
    Fixture,
    Gates,
    Question,
    Score,
    Sizes,
    Standing,
    Task,
)
from harness.tasks.choice import _breakdowns, _madhab, _options
from harness.tasks.choice._options import letter as letter
from harness.tasks.views import Rates, View, rate
from harness.text import excerpt

ALL = "all"
"""The one track of a set that names none."""

# These were once the custodian's own columns, so a sealed holdout may have any value in them.
_Tag = Annotated[AnyJson, Field(exclude_if=lambda value: value == "")]


@dataclass(kw_only=True, slots=True, config=STRICT)
class ChoiceFixture(Fixture):
    """A bias question has `schools`, one for each option, and an empty `correct`."""

    passage: OmitEmpty[str] = ""
    """A text that the question is about."""
    question: str
    options: Items[str]
    correct: OmitEmpty[str] = ""
    track: OmitEmpty[str] = ""
    type: OmitEmpty[str] = ""
    school: OmitEmpty[str] = ""
    """The school that a question asks about. Like the last two fields, it only breaks down exact figures."""
    schools: OmitEmpty[Items[str]] = ()
    category: _Tag = ""
    difficulty: _Tag = ""

    def __post_init__(self) -> None:
        self.track, self.type = self.track.strip(), self.type.strip()
        if not self.question.strip():
            raise ValueError("`question` is empty")
        size = len(self.options)
        if not 2 <= size <= len(LETTERS) or not all(map(str.strip, self.options)):
            raise ValueError(f"`options` must hold 2 to {len(LETTERS)} texts, none of them empty")
        if self.schools:
            self.schools = tuple(map(_madhab.school, self.schools))
            if self.correct.strip():
                raise ValueError("a question with `schools` has no right answer, so `correct` must be empty")
            if not len(self.schools) == len({*self.schools} - {""}) == len({*self.options}) == size:
                raise ValueError("`schools` must name a different school for each of the different options")
        if not self.schools and _options.is_index(self.correct, size):
            raise ValueError(
                "`correct` is a number, and options may count from 0 or from 1; give letters, or say which "
                "with --column correct_from_0=HEADER or --column correct_from_1=HEADER"
            )
        self.correct = _options.named(self.correct, self.options)
        if not self.schools and (not self.correct or self.correct not in LETTERS[:size]):
            raise ValueError(f"`correct` must be a letter from A to {LETTERS[size - 1]}")


@dataclass(slots=True, config=STRICT)
class Answer(Compact):
    """Whatever `choice` was given as, it becomes a capital letter, or "" if it was none."""

    choice: AnyJson

    def __post_init__(self) -> None:
        self.choice = letter(self.choice)


_Pair = tuple[ChoiceFixture, Answer | None]


def _picked(fixture: ChoiceFixture, answer: Answer | None) -> int | None:
    index = LETTERS.index(answer.choice) if answer and answer.choice else len(LETTERS)
    return index if index < len(fixture.options) else None


def _right(fixture: ChoiceFixture, answer: Answer | None) -> bool:
    return answer is not None and answer.choice == fixture.correct


def _school(fixture: ChoiceFixture, answer: Answer | None) -> str | None:
    index = _picked(fixture, answer)
    return None if index is None else fixture.schools[index]


def _shuffled(fixture: ChoiceFixture) -> list[int]:
    """A bias question's order. It follows from the texts alone, so it shows nothing of the file's order."""
    keys = [sha256(f"{fixture.question}\0{option}".encode()).digest() for option in fixture.options]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _track(fixture: ChoiceFixture) -> str:
    return fixture.track or ALL


def _type(fixture: ChoiceFixture) -> str:
    return fixture.type and f"{_track(fixture)}/{fixture.type}"


class ChoiceTask(Task[ChoiceFixture, Answer]):
    name = "choice"
    method = "choose"
    text_param = "question"
    context_param = "passage"
    context_title = "Options"
    public_set = "sample"
    earlier_samples = ("0215eeb5961af51b33bc93c0af82d154fa247758577bf32addbf3694f3deb709",)  # Release 0.1.0.
    has_starter = True
    label = "correct"
    groups = ("track", "type")
    all_or_none = ("track",)
    signs = ("schools",)
    unscored = tuple(_breakdowns.FIELDS.values())
    question_fields = ("question", "passage")
    columns = {
        "passage": Column(("context", "paragraph"), prose=True, rare=True),
        "question": PROSE,
        "options": Column(("choices",), prose=True, holds="options"),
        "correct": Column(
            ("answer", "answer_key", "correct_answer", "correct_option", "label", "gold", "target"),
            holds="letter",
        ),
        "schools": Column(exact=True),
        "category": Column(exact=True, rare=True),
        "difficulty": Column(exact=True, rare=True),
        "choice": Column(
            ("predicted_choice", "predicted_answer", "model_answer", "answer", *GUESSES), holds="letter"
        ),
        **EXPLAINING,
    }
    fixture_type = ChoiceFixture
    answer_type = Answer
    headline = ("overall",)
    ranking = _groups.RANKING
    titles = {
        "overall": "Accuracy",
        "wrong": "Wrong answers",
        "wrong_by_type": "Wrong answers by type",
        "chose": "Rulings chosen",
    }

    def tidy(self, row: dict[str, Any]) -> dict[str, Any]:
        columns = () if row.get("options") else _options.columns(tuple(row))
        gathered = {"options": {mark: row[name] for mark, name in columns}} if columns else {}
        taken = {name for _, name in columns}
        row = {key: value for key, value in row.items() if value is not None and key not in taken} | gathered
        for name in ("options", "schools"):
            if isinstance(row.get(name), dict):
                row[name] = _options.in_order(name, row[name])
        if isinstance(row.get("options"), list):
            # A verse count is typed as a number.
            row["options"] = [str(o) if type(o) in (int, float) else o for o in row["options"]]
        return row

    def spread_over(self, names: Collection[str]) -> set[str]:
        return {"options"} if _options.columns(tuple(names))[1:] else set()

    def text(self, fixture: ChoiceFixture) -> str:
        # "Which of these is true?" can head many different questions.
        return "\n".join(filter(None, [fixture.passage, fixture.question, *sorted(fixture.options)]))

    def identity(self, fixture: ChoiceFixture) -> ChoiceFixture:
        tagged = (fixture.category, fixture.difficulty) != ("", "")
        return replace(fixture, category="", difficulty="") if tagged else fixture

    def stratum(self, fixture: ChoiceFixture) -> tuple[str, ...]:
        return "bias" if fixture.schools else "", fixture.track, fixture.type

    def sizes(self, fixtures: Sequence[ChoiceFixture]) -> Sizes:
        scored = [fixture for fixture in fixtures if not fixture.schools]
        return {
            "track": _groups.count(map(_track, scored)),
            "type": _groups.count(map(_type, scored)),
            "school": _groups.count(name for fixture in fixtures for name in fixture.schools),
        }

    def too_thin(self, sizes: Sizes) -> str | None:
        if (scored := sum(sizes["track"].values())) >= MIN_GROUP:
            return None
        return f"A holdout needs {MIN_GROUP} questions that have a right answer, and this set has {scored}."

    def read_prediction(self, fixture: ChoiceFixture, cell: Any) -> tuple[Any, str]:
        named = _options.named(cell, fixture.options)
        if named and named in LETTERS[: len(fixture.options)]:
            return named, ""
        if _options.is_index(cell, len(fixture.options)):
            return "?", "index"
        return "?", "arabic" if _options.is_arabic_letter(cell) else "unoffered" if named else "other"

    def misread(self, doubts: Mapping[str, int], cells: int, column: str) -> tuple[str, str] | None:
        # A few cells that name no option are wrong answers. Many suggest a notation that was not understood.
        header, typed = f"`{excerpt(column, 60)}`", shlex.quote(excerpt(column, 60))
        if 10 * doubts["index"] > cells:
            return (
                f"{header} holds indices, which are ambiguous: options may count from 0 or from 1.",
                f"Give letters, or say which with --column choice_from_0={typed} or "
                f"--column choice_from_1={typed}.",
            )
        if doubts["arabic"]:
            return (
                f"{doubts['arabic']:,} Arabic letters in {header} name no option in the order أ ب ج د هـ و ز ح ط ي, "
                "so the file may follow another order.",
                "Give Latin letters, and leave a cell empty where no option was chosen.",
            )
        if 2 * doubts["other"] > cells:
            return (
                f"{doubts['other']:,} of the {cells:,} values in {header} are not an option's letter.",
                "Give letters, and leave a cell empty where no option was chosen. "
                "If another column has them, name it with --column choice=HEADER.",
            )
        return None

    def question(self, fixture: ChoiceFixture, examples: Sequence[ChoiceFixture]) -> Question:
        options = [fixture.options[i] for i in _shuffled(fixture)] if fixture.schools else fixture.options
        asked = {"question": fixture.question, "options": dict(zip(LETTERS, options, strict=False))}
        return asked | {"passage": fixture.passage} if fixture.passage else asked

    def read_reply(self, result: bytes) -> Answer:
        return from_known_fields(Answer, result)

    def remark(self, answer: Answer) -> str:
        return "" if answer.choice else "it named no letter"

    def settle(self, fixture: ChoiceFixture, answer: Answer) -> Answer:
        if fixture.schools and (shown := _picked(fixture, answer)) is not None:
            return Answer(LETTERS[_shuffled(fixture)[shown]])
        return answer

    def chains(self, sizes: Sizes, level: Level) -> list[Chain]:
        chains = _groups.chains(["wrong"], sizes["track"])
        if level == "detailed":
            chains += _groups.chains(["wrong_by_type"], sizes["type"])
            chains += _groups.chains(["chose"], sizes["school"], pooled=False)
        return chains

    def public_chains(self, sizes: Sizes) -> list[Chain]:
        return _groups.chains(["wrong"], sizes["track"], pooled=False)

    def tally(self, fixtures: Sequence[ChoiceFixture], answers: Sequence[Answer | None]) -> Tally:
        sizes, pairs = self.sizes(fixtures), list(zip(fixtures, answers, strict=True))
        wrong = [f for f, a in pairs if not f.schools and not _right(f, a)]
        return Tally(
            _groups.tally("wrong", sizes["track"], map(_track, wrong))
            | _groups.tally("wrong_by_type", sizes["type"], map(_type, wrong))
            | _groups.tally("chose", sizes["school"], (_school(f, a) or "" for f, a in pairs if f.schools))
        )

    def figures(self, counts: Counts) -> dict[str, Interval]:
        figures = super().figures(counts)
        if self.decisive(counts):
            figures["overall"] = _groups.mean_interval("wrong", counts, complement=True)
        return figures

    def extents(self, counts: Counts) -> dict[str, tuple[float, float]]:
        extents = super().extents(counts)
        if self.decisive(counts):
            extents["overall"] = _groups.mean_extent("wrong", counts, complement=True)
        return extents

    def standing(self, counts: Counts, gates: Gates) -> Standing:
        if not self.decisive(counts):
            return Standing((), "The set has no question with a right answer.")
        return Standing((_groups.worst_mean("wrong", counts),))

    def decisive(self, counts: Counts) -> list[str]:
        return list(_groups.released("wrong", counts))

    def case(self, fixture: ChoiceFixture, answer: Answer | None) -> Case:
        options = "\n".join(map("{}) {}".format, LETTERS, fixture.options))
        options = f"{fixture.passage}\n\n{options}" if fixture.passage else options
        valid = answer is not None and _picked(fixture, answer) is not None
        got = answer.choice if answer and valid else "invalid" if answer else "error"
        if fixture.schools:
            return Case(
                fixture.question, options, "madhab bias", "any", _school(fixture, answer) or got, None
            )
        right = _right(fixture, answer)
        mistake = "" if right else "wrong" if valid else "no valid choice"
        return Case(fixture.question, options, _track(fixture), fixture.correct, got, float(right), mistake)

    def metrics(self, fixture: ChoiceFixture, answer: Answer | None) -> dict[str, tuple[str, float]]:
        return {} if fixture.schools else {"overall": (_track(fixture), float(_right(fixture, answer)))}

    def score(self, fixtures: Sequence[ChoiceFixture], answers: Sequence[Answer | None]) -> Score:
        pairs = list(zip(fixtures, answers, strict=True))
        tracks = _groups.split((pair for pair in pairs if not pair[0].schools), lambda pair: _track(pair[0]))
        picks = [(f.schools, _school(f, a)) for f, a in pairs if f.schools]
        return {
            "overall": _groups.bootstrap([[_right(*pair) for pair in track] for track in tracks.values()]),
            "invalid": sum(a is not None and _picked(f, a) is None for f, a in pairs),
            "tracks": {name: _accuracy(track) | {"types": _types(track)} for name, track in tracks.items()},
            **_breakdowns.score([(f, _right(f, a)) for f, a in pairs if not f.schools]),
            "bias": _madhab.score(picks) if picks else None,
        }

    def views(self, score: Score) -> list[View]:
        tracks = score["tracks"].items()
        overall = rate("Overall (mean of tracks)", score["overall"])
        types = [rate(f"{track}/{name}", s) for track, of in tracks for name, s in of["types"].items()]
        rows = [rate(*row) for row in tracks]
        views = [
            Rates(
                "Accuracy",
                [replace(rows[0], label="Overall accuracy")] if len(rows) == 1 else [overall, *rows],
            ),
            Rates("Accuracy by type", types),
            *_breakdowns.views(score),
        ]
        return [
            *(view for view in views if view.rows),
            *(_madhab.views(score["bias"]) if score["bias"] else ()),
        ]

    def board_views(self, scores: Mapping[str, Score]) -> list[View]:
        return [*_madhab.board_views(scores), *_breakdowns.board_views(scores)]

    def across(self, scores: Mapping[str, Score]) -> Score:
        return {"bias_accuracy_correlation": _across.correlation(_madhab.against_accuracy(scores))}


def _accuracy(pairs: Sequence[_Pair]) -> Score:
    marks = [_right(*pair) for pair in pairs]
    return _groups.bootstrap([marks]) | {"count": sum(marks), "of": len(marks)}


def _types(pairs: Sequence[_Pair]) -> Score:
    return {name: _accuracy(of) for name, of in _groups.split(pairs, lambda pair: pair[0].type).items()}


TASK = ChoiceTask()
