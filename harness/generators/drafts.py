"""From candidate questions to fixtures."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from random import Random
from typing import NamedTuple, TypeVar

from harness.tasks.choice import ChoiceFixture

T = TypeVar("T")


class Draft(NamedTuple):
    question: str
    right: str
    wrong: Sequence[str]
    source: str


def shuffled(items: Iterable[T], rng: Random) -> list[T]:
    deck = list(items)
    rng.shuffle(deck)
    return deck


def in_turn(streams: Iterable[Iterable[Draft]], fewest: int) -> Iterator[Draft]:
    """One from each in turn while `fewest` of them last, so that no answer becomes the usual one."""
    for turn in zip_longest(*streams):
        if len(drafts := list(filter(None, turn))) < fewest:
            return
        yield from drafts


def fixtures(drafts: Iterable[Draft], track: str, kind: str, rng: Random) -> Iterator[ChoiceFixture]:
    """Each new question that has four different options, with those shuffled."""
    asked: set[str] = set()
    for draft in drafts:
        options = shuffled([draft.right, *draft.wrong], rng)
        if len(options) == len(set(options)) == 4 and draft.question not in asked:
            asked.add(draft.question)
            yield ChoiceFixture(
                id=f"{track}-{kind}-{len(asked)}",
                question=draft.question,
                options=tuple(options),
                correct="ABCD"[options.index(draft.right)],
                track=track,
                type=kind,
                language="ar",
                provenance="constructed",
                source=draft.source,
            )
