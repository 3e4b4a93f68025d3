"""Bands about one standard error wide: 0, 1, 2, 3-4, 5-6, 7-9, 10-12, 13-16, ..."""

from math import isqrt


def band(count: int) -> int:
    """ceil(2·√count), in integers so that every implementation agrees."""
    return isqrt(4 * count - 1) + 1 if count else 0


def place(count: int) -> int:
    """Of the count's band among the bands, from 0. Neighbours differ by 1, although no count has the number 1."""
    return max(0, band(count) - 1)


def edges(count: int, size: int) -> tuple[int, int]:
    """The least and greatest counts out of `size` that share `count`'s band."""
    if count == 0:
        return 0, 0
    number = band(count)
    return (number - 1) ** 2 // 4 + 1, min(size, number**2 // 4)
