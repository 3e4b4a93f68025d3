"""Sahih Muslim's second numbering.

The packages number its 7,563 chains in running order, but most writers cite Fuad Abd al-Baqi's
3,033 numbers, which group the chains of one hadith. No package holds those, so they are estimated.
"""

from collections.abc import Sequence

# Abd al-Baqi's number for the first hadith of the introduction and of each book, then the end.
# fmt: off
BOOK_STARTS = (
    1, 8, 223, 293, 377, 520, 685, 844, 884, 894, 901, 916, 979, 1079, 1171, 1177, 1400, 1444,
    1471, 1492, 1501, 1511, 1551, 1614, 1620, 1627, 1638, 1646, 1669, 1684, 1711, 1722, 1730,
    1818, 1929, 1960, 1979, 2065, 2131, 2160, 2246, 2255, 2261, 2276, 2381, 2548, 2643, 2665,
    2675, 2736, 2744, 2772, 2785, 2822, 2880, 2956, 3015, 3034,
)
# fmt: on
# Words by which Muslim says "the same hadith, by another chain".
_REPEATS = {"الاسناد", "بمثله", "مثله", "بمثل", "نحوه", "بنحوه", "بنحو", "بمعني", "بمعناه", "حديث"}


def estimate_numbers(book: int, chains: Sequence[Sequence[str]]) -> list[int]:
    """Number a book's chains, starting a new hadith at those least like the ones before them."""

    def likeness(place: int) -> float:
        words = chains[place]
        earlier = {word for chain in chains[max(0, place - 3) : place] for word in chain}
        # A hadith keeps its Companion, whose name ends the chain, and most of its text.
        last_link = max((i for i, word in enumerate(words[:45]) if word == "عن"), default=0)
        companion, text = set(words[last_link + 1 : last_link + 3]), set(words[last_link:])
        return (
            len(text & earlier) / (len(text) or 1)
            + 0.3 * (companion <= earlier)
            + bool(_REPEATS.intersection(words))
        )

    first, end = BOOK_STARTS[book : book + 2]
    starts = set(sorted(range(1, len(chains)), key=likeness)[: end - first - 1])
    numbers = [first]
    for place in range(1, len(chains)):
        numbers.append(numbers[-1] + (place in starts))
    return numbers
