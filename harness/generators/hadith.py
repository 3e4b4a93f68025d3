"""The hadith track: a narration's collection, missing word, chapter and grade."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from random import Random

from harness.generators.arabic import words
from harness.generators.drafts import Draft, in_turn, shuffled
from harness.generators.narrations import GRADES, Corpus, Narration

TITLES = {
    "bukhari": "صحيح البخاري",
    "muslim": "صحيح مسلم",
    "abudawud": "سنن أبي داود",
    "tirmidhi": "جامع الترمذي",
    "nasai": "سنن النسائي",
    "ibnmajah": "سنن ابن ماجه",
}
BLANK = "_____"
# Rarer than this, a word is often a slip of the pen.
_LEAST_FREQUENCY = 3


class Hadith:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._usable = [each for each in corpus.narrations if each.matn]
        self._asked: set[str] = set()

    def source(self, rng: Random) -> Iterator[Draft]:
        collections = sorted({each.collection for each in self._corpus.narrations})

        def draft(asked: Narration) -> Draft | None:
            if any(self._versions(asked, lambda other: other.collection != asked.collection)):
                return None
            wrong = rng.sample([_title(name) for name in collections if name != asked.collection], 3)
            return _draft("في أي هذه الكتب ورد هذا الحديث؟", asked, _title(asked.collection), wrong)

        return self._balanced(
            lambda each: each.collection if len(collections) > 3 else "", draft, rng, fewest=2
        )

    def cloze(self, rng: Random) -> Iterator[Draft]:
        frequency = self._corpus.frequency
        pairs = {pair for each in self._usable for pair in pairwise(each.matn)}
        shaped = defaultdict(list)
        for word in sorted({word for pair in pairs for word in pair}):
            if len(word) > 3 and frequency(word) >= _LEAST_FREQUENCY:
                shaped[_shape(word)].append(word)

        def draft(asked: Narration) -> Draft | None:
            matn = asked.matn
            keywords = [
                (frequency(word), at)
                for at, word in enumerate(matn[1:-1], 1)
                if len(word) > 3 and frequency(word) >= _LEAST_FREQUENCY and matn.count(word) == 1
            ]
            if not keywords:
                return None
            at = min(keywords)[1]
            before, hidden, after = matn[at - 1 : at + 2]
            # A word from another version of the narration may be a true reading.
            versions = self._versions(asked, lambda other: True)
            attested = {*matn, *chain.from_iterable(words(version.text) for version in versions)}
            wrong = sorted(
                (word for word in shaped[_shape(hidden)] if word not in attested),
                key=lambda word: (
                    -((before, word) in pairs) - ((word, after) in pairs),
                    abs(frequency(word) - frequency(hidden)),
                ),
            )
            gapped = asked._replace(matn=[*matn[:at], BLANK, *matn[at + 1 :]])
            return _draft("ما الكلمة الناقصة في هذا الحديث؟", gapped, hidden, wrong[:3])

        return self._balanced(lambda each: each.collection, draft, rng)

    def chapter(self, rng: Random) -> Iterator[Draft]:
        chapters: dict[str, dict[str, None]] = defaultdict(dict)
        for each in self._corpus.narrations:
            chapters[each.collection][each.chapter] = None

        def draft(asked: Narration) -> Draft | None:
            near = [each for each in self._corpus.neighbours(asked) if each.collection == asked.collection]
            right = {each.chapter for each in (asked, *self._corpus.versions(asked, near))}
            offered = dict.fromkeys(
                [*(each.chapter for each in near), *shuffled(chapters[asked.collection], rng)]
            )
            wrong = [name for name in offered if name and name not in right]
            question = f"في أي كتاب من {_title(asked.collection)} ورد هذا الحديث؟"
            return _draft(question, asked, asked.chapter, wrong[:3])

        return self._balanced(lambda each: each.chapter and each.collection, draft, rng)

    def grading(self, rng: Random) -> Iterator[Draft]:
        def draft(asked: Narration) -> Draft | None:
            # Words that are weak by one chain may be sound by another.
            if any(self._versions(asked, lambda v: v.best < asked.best or v.grade not in ("", asked.grade))):
                return None
            wrong = [grade for grade in GRADES.values() if grade != asked.grade]
            return _draft("ما درجة هذا الحديث؟", asked, asked.grade, wrong)

        return self._balanced(lambda each: each.grade, draft, rng, fewest=2)

    def _versions(self, asked: Narration, matters: Callable[[Narration], bool]) -> Iterator[Narration]:
        return self._corpus.versions(asked, filter(matters, self._corpus.neighbours(asked)))

    def _balanced(
        self,
        group_of: Callable[[Narration], str],
        draft: Callable[[Narration], Draft | None],
        rng: Random,
        fewest: int = 1,
    ) -> Iterator[Draft]:
        def once(each: Narration) -> Draft | None:
            # Shown whole in one question, a matn would answer its own cloze.
            matn = " ".join(each.matn)
            made = None if matn in self._asked else draft(each)
            if made:
                self._asked.add(matn)
            return made

        groups = defaultdict(list)
        for each in shuffled(self._usable, rng):
            groups[group_of(each)].append(each)
        return in_turn([filter(None, map(once, members)) for name, members in groups.items() if name], fewest)


def _draft(question: str, asked: Narration, right: str, wrong: list[str]) -> Draft:
    return Draft(
        f"{question}\n{' '.join(asked.matn)}", right, wrong, f"{asked.collection} {asked.number}".strip()
    )


def _title(collection: str) -> str:
    return TITLES.get(collection, collection)


def _shape(word: str) -> tuple[str, str, int]:
    """Words of one shape mostly share their particles and inflection, so grammar gives nothing away."""
    stem = word.find("ال", 0, 3) + 2 if "ال" in word[:3] else int(word[0] in "وفبليتمانس")
    ending = next(
        (end for end in ("ها", "هم", "كم", "ون", "ين", "ات", "وا", *"ةاهيتك") if word.endswith(end)), ""
    )
    return word[:stem], ending, min(len(word), 8)
