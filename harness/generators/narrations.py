"""A hadith corpus: each narration's matn and agreed grade, and where else its words occur."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from math import log
from typing import NamedTuple

from msgspec import Struct

from harness.generators.arabic import normalise, words

GRADES = {"sahih": "صحيح", "hasan": "حسن", "daif": "ضعيف", "mawdu": "موضوع"}
MATN_WORDS = range(8, 61)
RELATED = 0.4
"""The share of a matn's words, weighted by rarity, that makes another narration a version of it."""
_PROBES, _FEWEST_PROBES, _COMMON = 8, 4, 500
_NEIGHBOURS = 60

_QUOTED = re.compile('["«“]([^"«»“”]+)["»”]')
_FROM_THE_PROPHET = re.compile(
    r"(?:(?:ان|كان|قال|نهي|امر|لعن|رايت) )(?:رسول الله|النبي) صلي الله عليه وسلم.*"
)
_COMMENT = re.compile(r"\.|قال ابو (?:عيسي|داود|عبد الرحمن|عبد الله)|وفي الباب")
_CHAIN = re.compile(r"\b[وب]?(?:حدثنا|حدثني|اخبرنا|اخبرني|الاسناد|مثله|نحوه|بمعناه|بمثل|بنحو)\b")


class Grading(Struct):
    grade: str


class Row(Struct):
    """One line of a hadith file."""

    collection: str
    text_ar: str | None
    number: str | int | float | None = None
    book: str | int | float | None = None
    chapter: str | None = None
    matn: str | None = None
    grades: list[Grading | str] = []

    def __post_init__(self) -> None:
        # A data frame turns a column of whole numbers into floats.
        self.number, self.book = (
            int(key) if isinstance(key, float) and key.is_integer() else key
            for key in (self.number, self.book)
        )


class Narration(NamedTuple):
    collection: str
    number: str
    chapter: str
    grade: str
    """Empty unless every grader gives the same one of the four."""
    best: int
    """The place in `GRADES` of the best that any grader says. With no grader it could be the first."""
    text: str
    matn: list[str]
    """Empty where it can't be told from the chain, or is too short or long to ask about."""


def narration(row: Row, chapter: str) -> Narration:
    # A replacement character splits a word, so such a text is searched but never shown.
    text = normalise(row.text_ar or "")
    matn = words(normalise(row.matn) if row.matn else _matn(text))
    usable = len(matn) in MATN_WORDS and "\ufffd" not in text and not _CHAIN.search(" ".join(matn))
    labels = [grade if isinstance(grade, str) else grade.grade for grade in row.grades]
    given = set(map(_grade, labels))
    return Narration(
        row.collection,
        str(row.number or ""),
        " ".join(words(normalise(chapter))).removesuffix(" عن رسول الله صلي الله عليه وسلم"),
        given.pop() if len(given) == 1 else "",
        min(map(_place, labels), default=0),
        text,
        matn if usable else [],
    )


def _matn(text: str) -> str:
    """The first quotation, or else the sentence that first speaks of the Prophet."""
    if quoted := _QUOTED.search(text):
        return quoted[1]
    told = _FROM_THE_PROPHET.search(text)
    return _COMMENT.split(told[0])[0] if told else ""


@lru_cache(maxsize=1024)
def _grade(label: str) -> str:
    """A qualified grade, such as "Hasan Sahih" or "Sahih Lighairihi", is none of the four."""
    plain = re.sub(r"['’‘ʿ]| - .*| (?:bukhari|muslim)\b.*|very|isnaa?d", "", label.lower()).strip()
    return plain if plain in GRADES.values() else GRADES.get(plain, "")


@lru_cache(maxsize=1024)
def _place(label: str) -> int:
    said = re.sub("['’‘ʿ]", "", label.lower())
    return next((at for at, names in enumerate(GRADES.items()) if any(name in said for name in names)), 2)


class Corpus:
    def __init__(self, narrations: Iterable[Narration]) -> None:
        self.narrations = [each for each in narrations if each.text or each.matn]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, each in enumerate(self.narrations):
            for word in {*words(each.text), *each.matn}:
                self._holders[word].append(index)

    def frequency(self, word: str) -> int:
        return len(self._holders[word])

    def neighbours(self, asked: Narration) -> list[Narration]:
        """The narrations that share most of a matn's rare words, the nearest first."""
        shared = (word for word in dict.fromkeys(asked.matn) if self.frequency(word) > 1)
        probes = sorted(shared, key=self.frequency)[:_PROBES]
        # A common word tells little, and has most of the corpus behind it.
        probes[_FEWEST_PROBES:] = [
            word for word in probes[_FEWEST_PROBES:] if self.frequency(word) <= _COMMON
        ]
        votes = Counter(chain.from_iterable(self._holders[word] for word in probes))
        nearest = (self.narrations[index] for index, _ in votes.most_common(_NEIGHBOURS))
        return [other for other in nearest if other is not asked]

    def versions(self, asked: Narration, among: Iterable[Narration]) -> Iterator[Narration]:
        """Those that are another version of the same matn."""
        weights = {word: log(len(self.narrations) / self.frequency(word)) for word in asked.matn}
        needed = RELATED * sum(weights.values())
        for other in among:
            # A substring, because a version may join a particle or a pronoun to the word.
            text = other.text or " ".join(other.matn)
            if sum(weight for word, weight in weights.items() if word in text) >= needed:
                yield other
