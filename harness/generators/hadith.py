"""The hadith track: a narration's collection, missing word, chapter and grade."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

from harness.generators import cloze_words
from harness.generators.arabic import stem, words
from harness.generators.drafts import OPTIONS, Draft, draw, length_band
from harness.generators.narrations import TITLES, Narration
from harness.generators.versions import LIKELY, POSSIBLE, Corpus

BLANK = "_____"
MOST_MISSING = 0.05
"""Where a greater share of a collection's or chapter's rows has no text, nothing is known to be absent from it."""
_RARE_GRADE = 0.02
_TITLE_WORDS = {"كتاب", "ابواب", "في", "من", "ما", "عن", "علي", "الله", "صلي", "عليه", "وسلم"}


class _Candidate(NamedTuple):
    narration: Narration
    answer: str
    question: str
    shown: Sequence[str]


class Hadith:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        rows = corpus.narrations
        numbered = Counter(each.collection for each in rows if each.number)
        sizes = Counter(each.collection for each in rows)
        # Among numbered rows, one with no number was never placed, and its book is only a placeholder.
        self._numbered = {name for name in sizes if 2 * numbered[name] > sizes[name]}
        self._usable = [each for each in rows if each.matn and self._is_placed(each)]
        self._asked: set[str] = set()

    def source(self, rng: Random) -> Iterator[Draft]:
        whole = self._whole(lambda each: each.collection)

        cited = {
            place for each in self._corpus.narrations for place in each.also_in if place[0] != each.collection
        }
        chains = defaultdict(list)
        for each in self._corpus.narrations:
            if each.number:
                chains[_entry(each)].append(each)

        def any_elsewhere(others: Iterable[Narration], home: str) -> bool:
            return any(other.collection != home for other in others)

        @cache
        def is_worded_elsewhere(matn: tuple[str, ...], home: str) -> bool:
            return any_elsewhere(self._corpus.relatives(matn), home)

        def is_elsewhere(each: Narration) -> bool:
            home = each.collection
            return (
                any(name != home for name, _ in each.also_in)
                or (bool(each.number) and _entry(each) in cited)
                or is_worded_elsewhere(tuple(each.matn), home)
                # Another collection may have the same narrators tell the rest of the story.
                or any_elsewhere(self._corpus.versions(words(each.text), POSSIBLE), home)
            )

        def is_unique(asked: Narration) -> bool:
            if is_elsewhere(asked) or any_elsewhere(self._corpus.quoting(asked.matn), asked.collection):
                return False
            # Another collection may word it as another version in this one does.
            versions = [*self._corpus.versions(asked.matn, POSSIBLE), *chains[_entry(asked)]]
            return not any(
                is_elsewhere(each)
                for each in versions
                if each is not asked and each.collection == asked.collection
            )

        candidates = (
            (
                _style(each),
                _Candidate(each, _title(each.collection), "في أي هذه الكتب ورد هذا الحديث؟", each.matn),
            )
            for each in self._usable
            if len(whole) >= OPTIONS and each.collection in whole and is_unique(each)
        )
        return self._draw(candidates, lambda candidate, wrong: True, rng)

    def cloze(self, rng: Random) -> Iterator[Draft]:
        def candidates() -> Iterator[tuple[Hashable, _Candidate]]:
            for each in self._usable:
                for at, row, hidden in cloze_words.gaps(each.matn):
                    shown = [
                        *each.matn[:at],
                        each.matn[at].removesuffix(hidden) + BLANK,
                        *each.matn[at + 1 :],
                    ]
                    if stem(hidden) not in map(stem, shown):
                        yield row, _Candidate(each, hidden, "ما الكلمة الناقصة في هذا الحديث؟", shown)

        def fits(candidate: _Candidate, wrong: set[str]) -> bool:
            # A word from another version of the narration may be a true reading.
            matn = candidate.narration.matn
            rest = [word for word, shown in zip(matn, candidate.shown, strict=True) if word == shown]
            attested = (words(each.text) + each.matn for each in self._corpus.versions(rest, POSSIBLE))
            stems = set(map(stem, wrong))
            return all(stems.isdisjoint(map(stem, text)) for text in (matn, *attested))

        return self._draw(candidates(), fits, rng)

    def chapter(self, rng: Random) -> Iterator[Draft]:
        whole = self._whole(lambda each: (each.collection, each.chapter))

        def fits(candidate: _Candidate, wrong: set[str]) -> bool:
            asked = candidate.narration
            if _title_stems(" ".join(wrong)).intersection(map(stem, asked.matn)):
                return False
            return not any(
                other.collection == asked.collection
                and (other.chapter in wrong or not self._is_placed(other))
                for other in chain(self._corpus.relatives(asked.matn), self._corpus.quoting(asked.matn))
            )

        question = "في أي كتاب من {} ورد هذا الحديث؟"
        candidates = (
            (
                (each.collection, _style(each)),
                _Candidate(each, each.chapter, question.format(_title(each.collection)), each.matn),
            )
            for each in self._usable
            if each.chapter and (each.collection, each.chapter) in whole
            # A matn that holds a word of its chapter's title answers its own question.
            if _title_stems(each.chapter).isdisjoint(map(stem, each.matn))
        )
        return self._draw(candidates, fits, rng)

    def grading(self, rng: Random) -> Iterator[Draft]:
        def is_settled(asked: Narration) -> bool:
            # Words that are weak by one chain may be sound by another.
            return not any(
                other.best < asked.best or other.grade not in ("", asked.grade)
                for other in self._corpus.versions(asked.matn, LIKELY)
            )

        settled = [each for each in self._usable if each.grade and is_settled(each)]
        # A grade that is hardly ever right would be an option to rule out unseen.
        counts = Counter(each.grade for each in settled)
        grades = {grade for grade, count in counts.items() if count >= _RARE_GRADE * len(settled)}
        candidates = (
            (_style(each), _Candidate(each, each.grade, "ما درجة هذا الحديث؟", each.matn))
            for each in settled
            if each.grade in grades
        )
        return self._draw(candidates, lambda candidate, wrong: True, rng, max(2, len(grades)))

    def _is_placed(self, each: Narration) -> bool:
        return bool(each.number) or each.collection not in self._numbered

    def _whole(self, part_of: Callable[[Narration], Hashable]) -> set[Hashable]:
        """The parts of the corpus that have nearly all their text."""
        rows = self._corpus.narrations
        missing = Counter(part_of(each) for each in rows if not (each.text or each.matn))
        return {part for part, n in Counter(map(part_of, rows)).items() if missing[part] <= MOST_MISSING * n}

    def _draw(
        self,
        candidates: Iterable[tuple[Hashable, _Candidate]],
        fits: Callable[[_Candidate, set[str]], bool],
        rng: Random,
        size: int = OPTIONS,
    ) -> Iterator[Draft]:
        def draft(candidate: _Candidate, options: Sequence[str]) -> Draft | None:
            asked = candidate.narration
            # Shown whole in one question, a matn would answer its own cloze.
            if " ".join(asked.matn) in self._asked or not fits(candidate, {*options} - {candidate.answer}):
                return None
            question = f"{candidate.question}\n{' '.join(candidate.shown)}"
            return Draft(question, candidate.answer, options, f"{asked.collection} {asked.number}".strip())

        for made, candidate in draw(((stratum, c.answer, c) for stratum, c in candidates), draft, rng, size):
            self._asked.add(" ".join(candidate.narration.matn))
            yield made


def _entry(each: Narration) -> tuple[str, str]:
    """Muslim 8.01 and 8.02 are two chains of one entry."""
    return each.collection, each.number.partition(".")[0].rstrip(ascii_lowercase)


def _style(each: Narration) -> Hashable:
    """How a matn looks before it is understood: its length, and whether it tells of the Prophet or quotes him."""
    return length_band(each.matn), "وسلم" in each.matn


def _title(collection: str) -> str:
    return TITLES.get(collection, collection)


def _title_stems(title: str) -> frozenset[str]:
    return frozenset(stem(word) for word in title.split() if word not in _TITLE_WORDS)
