"""Check quotations of the Quran and their references."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from refcheck.index import Index, Passage
from refcheck.quotations import Quotation
from refcheck.references import VerseReference
from refcheck.words import LETTERS, MARKS, arabic_words, bare, english_stems

ELLIPSIS = re.compile(r"\.\s?\.[.\s]*|الى قوله|إلى قوله(?: تعالى)?")
_FRAMES = ("اعوذ بالله من الشيطان الرجيم", "بسم الله الرحمن الرحيم", "صدق الله العظيم", "الايه")
# Nunation counts as its vowel: Uthmani printings encode it in several ways.
_VOWELS = str.maketrans("\u064b\u064c\u064d\u08f0\u08f1\u08f2\u06e1", "\u064e\u064f\u0650" * 2 + "\u0652")
_SUKUN = "\u0652"


class Word(NamedTuple):
    verse: int
    vowelled: list[str]
    spellings: set[str]


class Place(NamedTuple):
    sura: int
    first: int
    last: int
    misvowelled: bool


def _vowels(word: str) -> list[tuple[str, str]]:
    """Each consonant with its vowel. Alef is left out: which letter carries its marks varies."""
    return [
        (bare(letter), "".join(re.findall("[\u064e-\u0650\u0652]", marks.translate(_VOWELS))[:1]))
        for letter, marks in re.findall(f"([{LETTERS}])([{MARKS}]*)", word)
        if letter not in "اٱآى"
    ]


def _misvowelled(quoted: str, word: Word) -> bool:
    """Whether a vowel contradicts both printings. Leaving vowels out is no fault."""
    ours = _vowels(quoted)
    verdicts = []
    for theirs in map(_vowels, word.vowelled):
        if [letter for letter, _ in ours] == [letter for letter, _ in theirs]:
            pairs = [(a, b) for (_, a), (_, b) in zip(ours, theirs, strict=True)]
            # Stopping on a word, or running on from it, changes its last vowel.
            if pairs and _SUKUN in pairs[-1]:
                pairs.pop()
            verdicts.append(any(a and b and a != b for a, b in pairs))
    return bool(verdicts) and all(verdicts)


def _follow(quoted: Sequence[str], plain: Sequence[str], text: list[Word], at: int) -> tuple[int, int, bool]:
    """Read `quoted` along `text` from `at`: words read of each, and whether a vowel was wrong."""
    read, here, misvowelled = 0, at, False
    while read < len(plain) and here < len(text):
        spellings = text[here].spellings
        if plain[read] in spellings:
            misvowelled = misvowelled or _misvowelled(quoted[read], text[here])
        elif read == 0 and spellings & {opening + plain[0] for opening in ("و", "ف", "يا")}:
            pass  # quoters drop an opening "and" or "O"
        elif parts := next((n for n in (2, 3) if bare("".join(plain[read : read + n])) in spellings), 0):
            read += parts - 1
        elif here + 1 < len(text) and any(
            a + b == plain[read] for a in spellings for b in text[here + 1].spellings
        ):
            here += 1
        else:
            break
        read, here = read + 1, here + 1
    return read, here - at, misvowelled


def _without_frames(words: list[str]) -> list[str]:
    """Drop the formulas said before and after a recitation."""
    for frame in map(str.split, _FRAMES):
        size = len(frame)
        if len(words) > size and [*map(bare, words[:size])] == frame:
            words = words[size:]
        if len(words) > size and [*map(bare, words[-size:])] == frame:
            words = words[:-size]
    return words


class Quran:
    def __init__(self, arabic: Index, english: Index) -> None:
        self._arabic = arabic
        self._english = english
        self._verse = cache(self._read_verse)

    def exists(self, reference: VerseReference) -> bool:
        numbers = (1,) if reference.first is None else (reference.first, reference.last or 0)
        return not reference.suras or any(
            all(self._arabic.numbered(str(sura), number, number) for number in numbers)
            for sura in reference.suras
        )

    def holds(self, text: str) -> bool:
        words = arabic_words(text)
        return self._locate(words, [])[0] == len(words)

    def check_arabic(self, quotation: Quotation) -> Iterator[str]:
        cited = _cited(quotation)
        pieces = [_without_frames(arabic_words(p)) for p in ELLIPSIS.split(quotation.text)]
        located = []
        for words in filter(None, pieces):
            read, places = self._locate(words, cited)
            # With no closing mark, the writer's own prose may follow the verse.
            if read < len(words) and (quotation.delimited or read < 2):
                yield self._name_fault(words, read)
                return
            if all(place.misvowelled for place in places):
                yield "quotation_altered"
            located.append(places)
        if len(cited) < 2 and not all(map(_near, located, located[1:])):
            yield "quotation_spliced"
        elif (
            cited
            and located
            and not any(
                _covers(reference, place) for reference in cited for places in located for place in places
            )
        ):
            yield "verse_reference_mismatch"

    def check_english(self, quotation: Quotation) -> Iterator[str]:
        stems = english_stems(re.sub(r"\[[^\]]*\]|\([^)]*\)", " ", quotation.text))
        cited = _cited(quotation)
        if len(stems) < (2 if cited else 4):
            return
        # A quotation may run over into the next verses, but must begin or end in the cited one.
        best = max(
            (
                self._english_share(stems, verse.book, verse.number + shift, verse.number + shift + 1)
                for verse in self._english.resembling(stems, limit=10)
                for shift in (-1, 0)
            ),
            default=0,
        )
        here = max(
            (
                self._english_share(
                    stems, verse.book, reference.first or verse.number, reference.last or verse.number + 1
                )
                for reference in cited
                for verse in self._cited_verses(self._english, reference, stems)[:3]
            ),
            default=0 if cited else best,
        )
        if not quotation.delimited:
            if len(stems) >= 4 and here < 0.3 and best >= 0.8:
                yield "verse_reference_mismatch"
        elif here < 0.6 and best < 0.75:
            yield "fabricated_verse" if here < 0.45 else "unverified"
        elif here < best - 0.35:
            yield "verse_reference_mismatch"

    def _english_share(self, stems: list[str], sura: str, first: int, last: int) -> float:
        verses = self._english.numbered(sura, first, last)
        return self._english.share(stems, {stem for v in verses for stem in v.words.split()})

    def _read_verse(self, sura: str, number: int) -> list[Word]:
        return [
            Word(number, forms[:2], set(forms[2:]))
            for verse in self._arabic.numbered(sura, number, number)
            for forms in json.loads(verse.detail)
        ]

    @staticmethod
    def _cited_verses(index: Index, cited: VerseReference, words: list[str]) -> list[Passage]:
        return [
            verse
            for sura in map(str, cited.suras)
            for verse in (
                index.numbered(sura, cited.first, cited.last)
                if cited.first and cited.last
                else index.resembling(words, sura, limit=5)
            )
        ]

    def _locate(self, words: list[str], cited: list[VerseReference]) -> tuple[int, list[Place]]:
        """How many of the first `words` are in the Quran in one run, and the places that hold it."""
        plain = [bare(word) for word in words]
        if not plain:
            return 0, []
        candidates = [
            *self._arabic.containing(plain[:4]),
            *self._arabic.resembling(plain[:8], limit=8),
            *(verse for c in cited for verse in self._cited_verses(self._arabic, c, plain)),
        ]
        most, places = 0, list[Place]()
        for sura, number in {(verse.book, verse.number) for verse in candidates}:
            # The opening words may end a short verse or two before the one that was found.
            text = [w for n in range(number - 3, number + 1) for w in self._verse(sura, n)]
            openings = len(text)
            while len(text) < openings + len(plain) and (more := self._verse(sura, text[-1].verse + 1)):
                text += more
            for at in range(openings):
                if not any(plain[0] in form or plain[0].startswith(form) for form in text[at].spellings):
                    continue
                read, length, misvowelled = _follow(words, plain, text, at)
                if read > most:
                    most, places = read, []
                if read and read == most:
                    last = text[at + length - 1].verse
                    places.append(Place(int(sura), text[at].verse, last, misvowelled))
        return most, places

    def _name_fault(self, words: list[str], read: int) -> str:
        # The second passage may open with the words by which the first goes on.
        for joint in range(max(3, read - 3), read + 1):
            if self._locate(words[joint:], [])[0] == len(words) - joint >= 3:
                return "quotation_spliced"
        return "quotation_altered" if self.likeness(words) >= 0.5 else "fabricated_verse"

    def likeness(self, words: Iterable[str]) -> float:
        plain = [bare(word) for word in words]
        return self._arabic.best_share(plain, self._arabic.resembling(plain, limit=5))


def _cited(quotation: Quotation) -> list[VerseReference]:
    """The quotation's references, with a sura named in one joined to a verse given in another."""
    references = [r for r in quotation.references if isinstance(r, VerseReference)]
    named = next((r.suras for r in reversed(references) if r.suras), frozenset())
    numbered = [r for r in references if r.first is not None]
    return [
        VerseReference(r.start, r.end, r.suras or named, r.first, r.last)
        for r in numbered or references
        if named
    ]


def _covers(reference: VerseReference, place: Place) -> bool:
    return reference.suras == {place.sura} and (
        reference.first is None or (reference.first <= place.last and place.first <= (reference.last or 0))
    )


def _near(earlier: list[Place], later: list[Place]) -> bool:
    """Whether two pieces that an ellipsis parts can be one passage."""
    return any(a.sura == b.sura and 0 <= b.last - a.first <= 30 for a in earlier for b in later)
