"""Agreement between two raters."""

from collections import Counter
from collections.abc import Hashable, Sequence


def cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Agreement beyond chance. None where it is undefined: no pairs, or one label throughout."""
    size = len(pairs)
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(count * second[label] for label, count in first.items())
    if by_chance == size * size:
        return None
    agreed = sum(a == b for a, b in pairs)
    return (agreed * size - by_chance) / (size * size - by_chance)
