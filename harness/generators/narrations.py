"""A hadith corpus: each narration's matn and agreed grade."""

import re
from functools import lru_cache
from typing import NamedTuple

from pydantic.dataclasses import dataclass

from harness.generators.arabic import normalise, words
from harness.models import STRICT

TITLES = {
    "bukhari": "صحيح البخاري",
    "muslim": "صحيح مسلم",
    "abudawud": "سنن أبي داود",
    "tirmidhi": "جامع الترمذي",
    "nasai": "سنن النسائي",
    "ibnmajah": "سنن ابن ماجه",
}
GRADES = {"sahih": "صحيح", "hasan": "حسن", "daif": "ضعيف", "mawdu": "موضوع"}
MATN_WORDS = range(8, 61)

_QUOTED = re.compile('["«“]([^"«»“”]+)["»”]')
_FROM_THE_PROPHET = re.compile(
    r"\b[وف]?(?:(?:ان|كان|قال|نهي|امر|لعن|رايت) )(?:رسول الله|النبي) صلي الله عليه وسلم.*"
)
_COMMENT = re.compile(r"\.|قال ابو (?:عيسي|داود|عبد الرحمن|عبد الله)|وفي الباب")
_CHAIN = re.compile(r"\b[وب]?(?:حدثنا|حدثني|اخبرنا|اخبرني|الاسناد|مثله|نحوه|بمعناه|بمثل|بنحو|نحو حديث)\b")
_TITLE_FORMULA = re.compile(" عن رسول الله.*")
_NOTES = {
    "bukhari": re.compile(r"(?i)(?:bukhari|agreed upon|البخاري|متفق عليه)(?: \((\d+))?"),
    "muslim": re.compile(r"(?i)(?:muslim|agreed upon|مسلم|متفق عليه)(?: \((\d+))?"),
}


@dataclass(slots=True, config=STRICT)
class Grading:
    grade: str


@dataclass(slots=True, config=STRICT)
class Row:
    """One line of a hadith file."""

    collection: str
    text_ar: str | None
    number: str | int | float | None = None
    book: str | int | float | None = None
    chapter: str | None = None
    matn: str | None = None
    grades: list[Grading | str] | str | None = None

    def __post_init__(self) -> None:
        self.collection = collection_name(self.collection)
        if not self.collection:
            raise ValueError("`collection` is empty")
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
    """Empty where it can't be told from the chain, or is too short or long, or quotes the Quran."""
    also_in: frozenset[tuple[str, str]]
    """Each collection in which a grader says that it is found, with its number there if he gives one."""


@lru_cache(maxsize=1024)
def collection_name(spelling: str) -> str:
    """One name for "bukhari", "Bukhari." and its Arabic title, which would otherwise be three options."""
    known = {_letters(each): name for name, title in TITLES.items() for each in (name, title)}
    return known.get(_letters(spelling), " ".join(spelling.split()))


def _tidy(label: str) -> str:
    return normalise(label).strip(" .")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", normalise(name).casefold())


def narration(row: Row, chapter: str) -> Narration:
    # A replacement character splits a word, so such a text is searched but never shown.
    text = normalise(row.text_ar or "")
    text = text if re.search("[ء-ي]", text) else ""  # A placeholder, such as "n/a", is no text.
    quoted = normalise(row.matn) if row.matn else _matn(text)
    # Brackets mark a verse of the Quran, which is not to be graded or to have a word changed.
    matn = [] if re.search("[{}﴿﴾]", quoted) else words(quoted)
    usable = len(matn) in MATN_WORDS and "\ufffd" not in text and not _CHAIN.search(" ".join(matn))
    grades = [row.grades] if isinstance(row.grades, str) else row.grades or []
    labels = [_tidy(grade if isinstance(grade, str) else grade.grade) for grade in grades]
    given = set(map(_grade, labels))
    return Narration(
        row.collection,
        str(row.number or ""),
        _TITLE_FORMULA.sub("", " ".join(words(normalise(chapter)))),
        given.pop() if len(given) == 1 else "",
        min(map(_place, labels), default=0),
        text,
        matn if usable else [],
        frozenset((name, found) for name, note in _NOTES.items() for found in note.findall(" ".join(labels))),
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
