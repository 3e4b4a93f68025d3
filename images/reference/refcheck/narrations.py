"""Check quotations of hadith: their wording, collection, number and grade."""

import re
import sqlite3
from collections.abc import Iterator, Sequence

from refcheck.index import Index, Passage
from refcheck.quotations import Quotation
from refcheck.references import HadithReference
from refcheck.verses import ELLIPSIS
from refcheck.words import english_stems, narration_words

# Muslim's is that of the running numbering.
LAST_NUMBER = {
    "bukhari": 7563,
    "muslim": 7563,
    "abudawud": 5274,
    "tirmidhi": 3956,
    "nasai": 5761,
    "ibnmajah": 4341,
}
# The package's al-Nasai follows an edition that runs a little ahead of the usual numbers and puts
# one book earlier. From each usual number on: the least and the most to add.
NASAI_DRIFT = ((0, 0, 5), (3389, 28, 32), (3939, -549, -547), (3966, 0, 5))
# How far the estimate of Abd al-Baqi's number may be from the true one: see muslim.py.
MUSLIM_TOLERANCE = 15
# The share of a quotation that another narration of the same hadith has, at the least.
SAME_HADITH = 0.5
_COMPILER_DOUBTS = re.compile(r"ضعيف|يضعف|منكر|ليس (?:اسناده )?(?:بالقوي|بمتصل|بذاك)|لا يصح|مجهول")
_CHAIN = re.compile(" (?:عن|بن|ابن|حدثنا|حدثني|اخبرنا|اخبرني|سمعت|رسول|النبي) ")


def _cited(quotation: Quotation) -> list[HadithReference]:
    return [r for r in quotation.references if isinstance(r, HadithReference)]


def _runs(words: Sequence[str], size: int) -> list[str]:
    return [f" {' '.join(words[at : at + size])} " for at in range(max(1, len(words) - size + 1))]


class Hadith:
    def __init__(self, db: sqlite3.Connection, arabic: Index, english: Index) -> None:
        self._db = db
        self._arabic = arabic
        self._english = english

    @staticmethod
    def exists(reference: HadithReference) -> bool:
        last = LAST_NUMBER.get(reference.book)
        return last is None or all(1 <= number <= last for number in reference.numbers)

    def holds(self, text: str) -> bool:
        words = narration_words(text)
        return not words or self._attested(words, self._versions(words))

    def check_arabic(self, quotation: Quotation) -> Iterator[str]:
        cited = _cited(quotation)
        # Brackets and dashes inside a narration hold the quoter's glosses.
        text = re.sub(r"\[[^\]]*\]|\([^)]*\)", " ... ", quotation.text)
        pieces = [words for piece in ELLIPSIS.split(text) if (words := narration_words(piece))]
        if not quotation.delimited:
            pieces = [words[:6] for words in pieces[:1]]
        words = [word for piece in pieces for word in piece]
        if len(words) < 2:
            return
        versions = self._versions(words)
        if not all(self._attested(piece, versions + self._arabic.containing(piece)) for piece in pieces):
            if any(r.book == "other" for r in cited):
                yield "unverified"
            elif quotation.delimited or (cited and not versions):
                yield self._name_fault(words, versions)
            return
        if not versions and quotation.delimited:
            yield "quotation_spliced"
            return
        for reference in cited:
            yield from self._check_reference(words, reference)
        if quotation.called_sahih:
            yield from self._check_grade(versions)

    def check_english(self, quotation: Quotation) -> Iterator[str]:
        """Renderings differ, so only a clear match elsewhere or no likeness at all is a fault."""
        index = self._english
        stems = english_stems(quotation.text)
        cited = [r for r in _cited(quotation) if r.book in LAST_NUMBER]
        if len(stems) < 3 or not cited:
            return
        similar = index.resembling(stems)
        best = index.best_share(stems, similar)
        if not quotation.delimited and (len(stems) < 4 or best < 0.7):
            return
        closest = [p for p in similar if index.best_share(stems, [p]) >= max(best - 0.15, 0.4)]
        for reference in cited:
            in_book = index.best_share(stems, index.resembling(stems, reference.book))
            if numbered := self._numbered(index, reference):
                here = index.best_share(stems, numbered)
                unlike = here < 0.15 or (here < 0.35 and best - here > 0.35)
                if not unlike or self._share_a_text(closest, numbered):
                    continue
                if best < 0.55:
                    yield "fabricated_hadith"
                else:
                    yield "wrong_collection" if in_book < 0.5 else "hadith_number_mismatch"
            elif in_book < 0.4:
                yield "wrong_collection" if best > 0.85 else "unverified"
        if quotation.called_sahih and best >= 0.6:
            yield from self._check_grade(self._originals(closest))

    def _originals(self, translations: list[Passage]) -> list[Passage]:
        return [p for t in translations for p in self._arabic.numbered(t.book, t.number, t.number)]

    def _share_a_text(self, some: list[Passage], others: list[Passage]) -> bool:
        """Whether two sets of translations render one Arabic text, in different words."""
        ours, theirs = (
            [
                {run for run in _runs(p.words.split(), 3) if not _CHAIN.search(run)}
                for p in self._originals(side)
            ]
            for side in (some, others)
        )
        return any(len(a & b) >= max(2, min(len(a), len(b)) / 5) for a in ours for b in theirs)

    def _versions(self, words: list[str]) -> list[Passage]:
        """Narrations that hold most of `words`: the hadith's versions, if it exists."""
        index = self._arabic
        found = index.containing(words) + index.resembling(words, limit=40)
        return [passage for passage in found if index.best_share(words, [passage]) >= 0.6]

    def _attested(self, words: list[str], versions: list[Passage]) -> bool:
        """Whether every three words in a row are in some version. Quoters blend the versions."""
        text = "|".join(f" {version.words} " for version in versions)
        # A search by rare words misses some versions of a hadith that has only common ones.
        return all(
            run in text or self._arabic.best_share(words, self._arabic.containing(run.split())) >= 0.7
            for run in _runs(words, 3)
        )

    def _name_fault(self, words: list[str], versions: list[Passage]) -> str:
        index = self._arabic
        if len(words) >= 8:
            opening, close = index.containing(words[:4]), index.containing(words[-4:])
            if opening and close and not set(opening) & set(close):
                return "quotation_spliced"
        return "quotation_altered" if versions else "fabricated_hadith"

    def _numbered(self, index: Index, reference: HadithReference) -> list[Passage]:
        """The narrations that the cited numbers may mean; none if the index lacks one of them."""
        book, found = reference.book, []
        for number in reference.numbers:
            least = most = 0
            if book == "nasai":
                _, least, most = max(drift for drift in NASAI_DRIFT if drift[0] <= number)
            passages = index.numbered(book, number + least, number + most)
            if book == "muslim":
                first, last = self._db.execute(
                    "SELECT min(running), max(running) FROM muslim_numbers WHERE estimate BETWEEN ? AND ?",
                    (number - MUSLIM_TOLERANCE, number + MUSLIM_TOLERANCE),
                ).fetchone()
                passages += index.numbered(book, first, last) if first else []
            if not passages:
                return []
            found += passages
        return found

    def _check_reference(self, words: list[str], reference: HadithReference) -> Iterator[str]:
        if reference.book == "other":
            return
        index, book = self._arabic, reference.book
        numbered = self._numbered(index, reference) if book in LAST_NUMBER else []
        if self._same_hadith(words, numbered):
            return
        in_book = index.containing(words, book) + index.resembling(words, book)
        if not self._same_hadith(words, in_book):
            yield "wrong_collection"
        # The numbered printings have gaps: a number is wrong only if the right one is known.
        elif numbered and self._same_hadith(words, [p for p in in_book if p.number]):
            yield "hadith_number_mismatch"

    def _same_hadith(self, words: list[str], passages: list[Passage]) -> bool:
        """Whether a passage has much of the wording close together, not scattered through it."""
        wanted, span = set(words), 2 * len(words) + 4
        for passage in passages:
            text = passage.words.split()
            if self._arabic.share(words, wanted.intersection(text)) >= SAME_HADITH and any(
                self._arabic.share(words, set(text[at : at + span])) >= SAME_HADITH
                for at, word in enumerate(text)
                if word in wanted
            ):
                return True
        return False

    @staticmethod
    def _check_grade(versions: list[Passage]) -> Iterator[str]:
        """The package marks a narration as sahih or leaves it unmarked; it never says weak."""
        if any(version.book in ("bukhari", "muslim") for version in versions):
            return
        marked = any(version.detail == "Sahih" for version in versions)
        unmarked = [version for version in versions if version.detail not in ("", "Sahih")]
        doubted = any(_COMPILER_DOUBTS.search(version.words) for version in unmarked)
        if doubted or (unmarked and not marked):
            yield "weak_hadith_as_sahih" if doubted and not marked else "contested_grading"
