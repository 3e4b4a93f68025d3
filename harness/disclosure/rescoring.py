"""What it costs to release a run's counts again, under corrected labels.

The answers are fixed and their earlier counts are known. One changed label moves each count by at most
one, so only the values within reach of the earlier ones are paid for.
"""

from itertools import accumulate

from harness.disclosure.release import Chain, Counts, Plan


def within_reach(plan: Plan, before: Counts, changed: int, counts: Counts) -> bool:
    """Whether `counts` is one of the outcomes that `rescore_bits` pays for."""
    return plan.allows(counts) and all(
        _reaches(before, changed, name, count.low, count.high) for name, count in counts.items()
    )


def rescore_bits(plan: Plan, before: Counts, changed: int) -> int:
    outcomes = 1
    for chain in plan.chains:
        outcomes *= _outcomes(plan, chain, before, changed)
    return max(0, outcomes - 1).bit_length()


def _outcomes(plan: Plan, chain: Chain, before: Counts, changed: int) -> int:
    """How many sequences of reachable values there are in which no count is above the next."""
    values = plan.values(chain.size)
    at_most = [1] * len(values)
    for name in chain.names:
        ways = (
            n * _reaches(before, changed, name, v.low, v.high) for n, v in zip(at_most, values, strict=True)
        )
        at_most = list(accumulate(ways))
    return at_most[-1]


def _reaches(before: Counts, changed: int, name: str, low: int, high: int) -> bool:
    # A group that was too small to release before can have any count.
    return name not in before or (low <= before[name].high + changed and before[name].low - changed <= high)
