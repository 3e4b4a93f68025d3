"""What a second operator's run releases: only whether a result stands."""

from typing import Final

from harness.disclosure.bands import place
from harness.disclosure.moments import endings
from harness.disclosure.release import Counts

TOLERANCE_BANDS: Final = 1
"""A band is about one standard error wide, and a count at its edge crosses it on one changed answer."""
OUTCOMES = ("stands", "does not stand", "void")


def confirmation_bits(deadline_s: float) -> int:
    """A confirmation is never resumed, so it has one ending for each moment, even with a judge."""
    return (len(OUTCOMES) * endings(deadline_s, judged=False) - 1).bit_length()


def stands(released: Counts, repeated: Counts) -> bool:
    """Whether each count of the second run lies within the tolerance of the released one, on either side."""
    return all(
        abs(place(count.low) - place(repeated[name].low)) <= TOLERANCE_BANDS
        for name, count in released.items()
    )
