"""Kraft's inequality for every price list, by listing the outcomes one at a time.

If the sum of 2^-price over a release's outcomes is at most 1, then B bits allow at most 2^B histories.
"""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pytest

from harness import tasks
from harness.disclosure import confirming
from harness.disclosure.comparison import FINDINGS, comparison_bits
from harness.disclosure.if_better import TryPrices
from harness.disclosure.moments import DEFAULT_DEADLINE_S, moments
from harness.disclosure.release import LEVELS, Chain, Plan, Tally
from harness.disclosure.rescoring import rescore_bits, within_reach
from harness.trust import policy

VERDICTS = {"verdict": {"fail": 320, "pass": 70, "warn": 30}, "fail_by_category": {"a": 290, "b": 30}}
SIZES = {
    "verdict": VERDICTS,
    "choice": {"track": {"a": 100, "b": 45, "c": 7}, "type": {"a/x": 60, "a/y": 40}, "school": {"s": 30}},
    "judged": {"type": {"1": 31, "2": 40}, "complexity": {"low": 71}, "premise": {"false": 30}},
}


@cache
def releases_of(chain, banded):
    """Every release that some exact tally of one chain gives."""
    plan = Plan((chain,), banded)
    tallies = [()]
    for _ in chain.names:
        tallies = [(*tally, n) for tally in tallies for n in range(tally[-1] if tally else 0, chain.size + 1)]
        if len(chain.names) > 2:  # One tally for each release is enough to go on from.
            tallies = list(
                {tuple(plan._count(n, chain.size) for n in t): t for t in reversed(tallies)}.values()
            )
    return {
        tuple(plan.release(Tally(dict(zip(chain.names, tally, strict=True)))).values()) for tally in tallies
    }


def endings_of(deadline_s, may_stop):
    ends = moments(deadline_s)
    return [*((end,) for end in ends), *(combinations(ends, 2) if may_stop else ())]


def kraft(*kinds):
    return sum(Fraction(outcomes, 2**bits) for outcomes, bits in kinds)


@pytest.mark.parametrize("deadline_s", [1, 64, DEFAULT_DEADLINE_S, 2**20])
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("name", "has_model"), [*product(SIZES, [False]), ("verdict", True)])
def test_the_prices_of_a_run_and_of_a_try(name, has_model, level, deadline_s):
    task = tasks.get(name)
    plan = policy.holdout_plan(task, SIZES[name], level, deadline_s, has_model=has_model)
    scored = 1
    for chain in plan.chains:
        scored *= len(releases_of(chain, plan.banded))
    endings = len(endings_of(deadline_s, has_model or task.judge is not None))
    with_counts, void, not_better = scored * endings, endings, endings
    assert Fraction(1, 2) < kraft((with_counts + void, plan.bits)) <= 1

    prices = TryPrices.of(plan)
    assert (
        Fraction(1, 2) < kraft((with_counts + void, prices.otherwise), (not_better, prices.not_better)) <= 1
    )
    assert prices.not_better < prices.otherwise


def test_the_prices_on_320_70_and_30_fixtures():
    plan = policy.holdout_plan(tasks.get("verdict"), VERDICTS, "standard", DEFAULT_DEADLINE_S)
    assert (plan.bits, TryPrices.of(plan)) == (27, TryPrices(not_better=6, otherwise=28))
    assert [comparison_bits(findings) for findings in (0, 1, 2, 6)] == [0, 2, 4, 10]


@pytest.mark.parametrize("findings", range(10))
def test_the_price_of_a_comparison(findings):
    outcomes = len(set(product(FINDINGS, repeat=findings)))
    assert Fraction(1, 2) < kraft((outcomes, comparison_bits(findings))) <= 1


@pytest.mark.parametrize("deadline_s", [1, 64, DEFAULT_DEADLINE_S, 2**20])
def test_the_price_of_a_confirmation(deadline_s):
    outcomes = len(set(product(confirming.OUTCOMES, endings_of(deadline_s, may_stop=False))))
    assert Fraction(1, 2) < kraft((outcomes, confirming.confirmation_bits(deadline_s))) <= 1


@pytest.mark.parametrize("changed", [0, 1, 4, 40])
@pytest.mark.parametrize("before", [(0, 0), (3, 9), (30, 30)])
def test_the_price_of_a_rescore(before, changed):
    plan = Plan((chain := Chain(("worst", "wrong"), 30),), banded=True)
    earlier = plan.release(Tally(dict(zip(chain.names, before, strict=True))))
    releases = (dict(zip(chain.names, each, strict=True)) for each in releases_of(chain, True))
    outcomes = sum(within_reach(plan, earlier, changed, counts) for counts in releases)
    assert Fraction(1, 2) < kraft((outcomes, rescore_bits(plan, earlier, changed))) <= 1


@pytest.mark.parametrize("cheat", [0, 1])
def test_a_budget_allows_no_more_histories_than_its_bits_can_number(cheat):
    """The team takes whichever kind of run allows the most histories. With tries a bit cheaper, the bound breaks."""
    plan = Plan((Chain(("worst", "wrong"), 30),), banded=True, endings=15)
    fair = TryPrices.of(plan)
    prices = TryPrices(fair.not_better - cheat, fair.otherwise - cheat)

    @cache
    def histories(bits):
        options = [1]
        if bits >= plan.bits:
            options.append(plan.outcomes * plan.endings * histories(bits - plan.bits))
        if bits >= prices.otherwise:
            dear, cheap = histories(bits - prices.otherwise), histories(bits - prices.not_better)
            options.append(plan.endings * (plan.outcomes * dear + cheap))
        if bits >= comparison_bits(2):
            options.append(len(FINDINGS) ** 2 * histories(bits - comparison_bits(2)))
        return max(options)

    assert all(histories(bits) <= 2**bits for bits in range(200)) != bool(cheat)
