"""Choose questions so that their options give nothing away, and make fixtures of them.

No generator picks wrong options to go with a right one, because the right one then stands out. It makes a group of
drafts that share their options, with each option right in one draft, and only then is one of the drafts asked.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from harness.generators.arabic import trigrams
from harness.tasks.choice import ChoiceFixture

T = TypeVar("T")
OPTIONS = 4
_TRIES = 3
"""How many groups a candidate may fail to fit before it is given up."""


class Draft(NamedTuple):
    question: str
    right: str
    options: Sequence[str]
    source: str


def shuffled(items: Iterable[T], rng: Random) -> list[T]:
    deck = list(items)
    rng.shuffle(deck)
    return deck


class Chooser:
    """Picks the draft of a group that keeps simple guessing rules nearest to chance.

    A fair draw would do so only in a large set. This is minimisation, as clinical trials use it to balance their arms.
    """

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._lead: dict[Hashable, float] = defaultdict(float)
        """How many more right answers than chance each rule has had."""
        self._offered: Counter[str] = Counter()

    def choose(self, group: Sequence[Draft]) -> Draft:
        def cost(pair: tuple[Draft, dict[Hashable, float]]) -> float:
            return sum(self._lead[rule] * gain for rule, gain in pair[1].items()) + self._rng.random()

        chosen, gains = min(((draft, _gains(draft, self._offered)) for draft in group), key=cost)
        for rule, gain in gains.items():
            self._lead[rule] += gain
        self._offered.update(chosen.options)
        return chosen


def _gains(draft: Draft, offered: Counter[str]) -> dict[Hashable, float]:
    """What each rule, such as "the second longest", would score on this draft, less chance."""
    options, asked = draft.options, trigrams(draft.question)
    grams = [trigrams(option) for option in options]
    measures: list[Sequence[float]] = [
        [offered[option] for option in options],
        [len(option) for option in options],
        [option.count(" ") for option in options],
        [sorted(options).index(option) for option in options],
        [len(own & asked) for own in grams],
        [len(own & asked) / len(own) for own in grams],
        [sum(len(own & other) / len(own | other) for other in grams) for own in grams],
    ]
    # The rule of always giving one answer.
    gains: dict[Hashable, float] = {option: (option == draft.right) - 1 / len(options) for option in options}
    for measure, values in enumerate(measures):
        right = values[options.index(draft.right)]
        for rank, value in enumerate(sorted(values)):
            gains[measure, rank] = (value == right) / values.count(value) - 1 / len(options)
    return gains


def draw(
    candidates: Iterable[tuple[Hashable, str, T]],
    draft: Callable[[T, Sequence[str]], Draft | None],
    rng: Random,
    size: int = OPTIONS,
) -> Iterator[tuple[Draft, T]]:
    """Questions from candidates, each given with its stratum and its answer.

    A group is `size` candidates of one stratum with different answers, which are its options. `draft` gives None
    for a candidate that can't be asked with those options, as when two of them would be right.
    """
    strata: dict[Hashable, dict[str, list[tuple[T, int]]]] = defaultdict(dict)
    for stratum, answer, candidate in shuffled(candidates, rng):
        strata[stratum].setdefault(answer, []).append((candidate, _TRIES))
    chooser = Chooser(rng)
    live = [decks for decks in strata.values() if len(decks) >= size]
    weights = [sum(map(len, decks.values())) for decks in live]
    while live:
        (at,) = rng.choices(range(len(live)), weights)
        decks = live[at]
        options: list[str] = []
        while len(options) < size:
            left = [answer for answer in decks if answer not in options]
            options += rng.choices(left, [len(decks[answer]) for answer in left])
        group = {}
        for answer in options:
            deck = decks[answer]
            unfit: list[tuple[T, int]] = []
            while deck and answer not in group and len(unfit) < 20:
                candidate, tries = deck.pop()
                if made := draft(candidate, options):
                    group[answer] = made, (candidate, tries)
                else:
                    unfit.append((candidate, tries - 1))
            deck[:0] = [entry for entry in unfit if entry[1]]
        if len(group) == size:
            chosen = chooser.choose([made for made, _ in group.values()])
            yield chosen, group.pop(chosen.right)[1][0]
        for answer, (_, entry) in group.items():
            decks[answer].insert(0, entry)
        for answer in options:
            if not decks[answer]:
                del decks[answer]
        weights[at] = sum(map(len, decks.values()))
        if len(decks) < size:
            del live[at], weights[at]


def length_band(words: Sequence[str]) -> int:
    """Part of a stratum, so that the length of a quotation says nothing of its answer."""
    return (len(words) > 11) + (len(words) > 20)


def fixtures(drafts: Iterable[Draft], track: str, kind: str, rng: Random) -> Iterator[ChoiceFixture]:
    """Each new question, with the right option in every place equally often."""
    asked: set[str] = set()
    places: list[int] = []
    for draft in drafts:
        if draft.question not in asked:
            asked.add(draft.question)
            places = places or shuffled(range(len(draft.options)), rng)
            place = places.pop()
            options = shuffled((option for option in draft.options if option != draft.right), rng)
            options.insert(place, draft.right)
            yield ChoiceFixture(
                id=f"{track}-{kind}-{len(asked)}",
                question=draft.question,
                options=tuple(options),
                correct="ABCD"[place],
                track=track,
                type=kind,
                language="ar",
                provenance="constructed",
                source=draft.source,
            )
