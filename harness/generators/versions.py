"""Find the other versions of a narration, by the rare words that they share."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import log

from harness.generators.arabic import stem, words
from harness.generators.narrations import Narration

LIKELY = 0.5
"""A narration that holds this share of a text's words, weighted by rarity, is probably a version of it."""
POSSIBLE = 0.35
_COMMON = 1000
"""A word that more narrations hold tells little, and costs the most to follow."""
_USUAL_WORDS = 80
_PASSAGE_WORDS = 5
_RUN_WORDS = 6
_TELLING = 1.6
"""How rare a passage's words must be together, as a multiple of the weight of a word that occurs once."""


class Corpus:
    def __init__(self, narrations: Iterable[Narration]) -> None:
        self.narrations = list(narrations)
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._discounts = []
        for index, each in enumerate(self.narrations):
            text = words(each.text)
            # A long narration holds more of any text's words by chance.
            self._discounts.append(max(1, len(text) / _USUAL_WORDS) ** -0.25)
            for term in set(map(stem, text + each.matn)):
                self._holders[term].append(index)

    def versions(self, text: Sequence[str], share: float) -> list[Narration]:
        """Every narration that holds that share of a text from this corpus, its own among them."""
        terms = sorted((self._holders[term] for term in dict.fromkeys(map(stem, text))), key=len)
        # A text of common words alone still has its rarest followed.
        terms[4:] = [holders for holders in terms[4:] if len(holders) <= _COMMON]
        held: dict[int, float] = defaultdict(float)
        total = 0.0
        for holders in terms:
            weight = self._weight(len(holders))
            total += weight
            for index in holders:
                held[index] += weight
        needed = share * total
        return [
            self.narrations[index]
            for index, weight in held.items()
            if weight >= needed and (weight * self._discounts[index] >= needed or weight >= 0.9 * total)
        ]

    def relatives(self, text: Sequence[str]) -> Iterator[Narration]:
        """Possible versions, and narrations that hold every word of a telling passage. Some come twice."""
        yield from self.versions(text, POSSIBLE)
        terms = [self._holders[stem(word)] for word in text]
        for start in range(len(terms) - _PASSAGE_WORDS + 1):
            rarest, *others = passage = sorted(terms[start : start + _PASSAGE_WORDS], key=len)
            if sum(self._weight(len(holders)) for holders in passage) >= _TELLING * self._weight(1):
                for holders in others:
                    rarest = [index for index in rarest if _holds(holders, index)]
                yield from (self.narrations[index] for index in rarest)

    def quoting(self, text: Sequence[str]) -> Iterator[Narration]:
        """Those that repeat a run of the text word for word, though its words be common. Formulas don't count."""
        for start in range(len(text) - _RUN_WORDS + 1):
            run = text[start : start + _RUN_WORDS]
            found, *others = passage = sorted((self._holders[stem(word)] for word in run), key=len)
            if "وسلم" not in run and sum(self._weight(len(each)) for each in passage) >= self._weight(1):
                for holders in others:
                    found = [index for index in found if _holds(holders, index)]
                for other in (self.narrations[index] for index in found):
                    if " ".join(run) in " ".join(words(other.text)):
                        yield other

    def _weight(self, holders: int) -> float:
        return log((len(self.narrations) + 1) / holders)


def _holds(ascending: Sequence[int], index: int) -> bool:
    at = bisect_left(ascending, index)
    return at < len(ascending) and ascending[at] == index
