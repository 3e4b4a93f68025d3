"""The `word_count` task: say how many words a sentence has. It is the smallest example of a task."""

from collections.abc import Sequence

from pydantic.dataclasses import dataclass

from harness.disclosure.release import MIN_GROUP, Chain, Counts, Level, Tally
from harness.models import STRICT, Compact, from_known_fields
from harness.tasks.base import Case, Column, Fixture, Gates, Question, Score, Sizes, Standing, Task
from harness.tasks.views import Rates, View, proportion, rate


@dataclass(kw_only=True, slots=True, config=STRICT)
class Sentence(Fixture):
    sentence: str
    length: int


@dataclass(slots=True, config=STRICT)
class Answer(Compact):
    words: int


def _right(fixture: Sentence, answer: Answer | None) -> bool:
    return answer is not None and answer.words == fixture.length


class WordCountTask(Task[Sentence, Answer]):
    name = "word_count"
    method = "count"
    text_param = "sentence"
    label = "length"
    columns = {"sentence": Column(("line",), prose=True)}
    fixture_type = Sentence
    answer_type = Answer
    headline = ("miscounted",)
    ranking = "Word counters are ordered by the sentences that they miscounted."
    titles = {"miscounted": "Sentences miscounted"}

    def text(self, fixture: Sentence) -> str:
        return fixture.sentence

    def stratum(self, fixture: Sentence) -> tuple[str, ...]:
        return ()

    def sizes(self, fixtures: Sequence[Sentence]) -> Sizes:
        return {"sentences": {"all": len(fixtures)}}

    def too_thin(self, sizes: Sizes) -> str | None:
        return f"A holdout needs {MIN_GROUP} sentences." if sizes["sentences"]["all"] < MIN_GROUP else None

    def question(self, fixture: Sentence, examples: Sequence[Sentence]) -> Question:
        return {"sentence": fixture.sentence}

    def read_reply(self, result: bytes) -> Answer:
        return from_known_fields(Answer, result)

    def chains(self, sizes: Sizes, level: Level) -> list[Chain]:
        return [Chain(("miscounted",), sizes["sentences"]["all"])]

    def tally(self, fixtures: Sequence[Sentence], answers: Sequence[Answer | None]) -> Tally:
        return Tally({"miscounted": len(fixtures) - sum(map(_right, fixtures, answers))})

    def standing(self, counts: Counts, gates: Gates) -> Standing:
        return Standing((counts["miscounted"].high,))

    def case(self, fixture: Sentence, answer: Answer | None) -> Case:
        right, got = _right(fixture, answer), str(answer.words) if answer else "error"
        return Case(
            fixture.sentence, "", "all", str(fixture.length), got, float(right), "" if right else "miscount"
        )

    def metrics(self, fixture: Sentence, answer: Answer | None) -> dict[str, tuple[str, float]]:
        return {"overall": ("all", float(_right(fixture, answer)))}

    def score(self, fixtures: Sequence[Sentence], answers: Sequence[Answer | None]) -> Score:
        return {"overall": proportion(sum(map(_right, fixtures, answers)), len(fixtures))}

    def views(self, score: Score) -> list[View]:
        return [Rates("Result", [rate("Counted rightly", score["overall"])])]


TASK = WordCountTask()
