"""What a signed comparison may say of two runs, and how many bits that is."""

from collections.abc import Sequence
from typing import Literal, get_args

from harness.stats.binomial import ALPHA
from harness.stats.paired import Split, excess, paired_p

Finding = Literal["better", "worse", "unclear"]
"""Of the first run beside the second, on one measure."""
FINDINGS: tuple[Finding, ...] = get_args(Finding)
REVERSED: dict[Finding, Finding] = {"better": "worse", "worse": "better", "unclear": "unclear"}


def finding(splits: Sequence[Split], among: int = 1) -> Finding:
    """The exact paired test on one measure's mistakes, corrected for being one of `among` pairs.

    The correction is Bonferroni's. Unlike Holm's, it lets a finding depend on its own two runs alone, so a
    later comparison can repeat it unchanged.
    """
    if paired_p(splits) >= ALPHA / among:
        return "unclear"
    return "better" if excess(splits) < 0 else "worse"


def comparison_bits(findings: int) -> int:
    """The price of so many new findings. It is fixed before any evidence is read."""
    outcomes: int = len(FINDINGS) ** findings
    return (outcomes - 1).bit_length()
