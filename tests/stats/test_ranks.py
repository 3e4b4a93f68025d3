"""Ranges of ranks, and the worst-case test that they rest on."""

from itertools import combinations, permutations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.disclosure.bands import edges
from harness.disclosure.release import Count
from harness.public.significance import Mistakes, holm
from harness.stats.paired import Split, paired_p
from harness.stats.ranks import Order

SEEDED = settings(max_examples=60, derandomize=True, deadline=None)


def banded(counts, sizes):
    return Mistakes(Count(*edges(int(count), size), size) for count, size in zip(counts, sizes, strict=True))


@SEEDED
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=8))
def test_a_range_is_every_place_in_the_orders_that_fit(pairs):
    order = Order(5)
    order.add(pairs)
    kept = [(a, b) for a, b in pairs if order.is_ahead(a, b)]
    assert all(a == b or order.is_ahead(b, a) for a, b in set(pairs) - set(kept))
    fitting = [places for places in permutations(range(1, 6)) if all(places[a] < places[b] for a, b in kept)]
    for at, places in enumerate(zip(*fitting, strict=True)):
        assert (order.range_of(at).best, order.range_of(at).worst) == (min(places), max(places))


@SEEDED
@given(st.lists(st.integers(0, 60), max_size=9), st.sampled_from([[100], [60, 200]]))
def test_testing_equal_results_once_is_holms_method_on_every_pair(mistakes, sizes):
    results = [banded([count] * len(sizes), sizes) for count in mistakes]
    pairs = [sorted(pair, key=mistakes.__getitem__) for pair in combinations(range(len(results)), 2)]
    adjusted = holm([results[a].p_fewer(results[b]) for a, b in pairs])
    order = Order.tested(results, Mistakes.p_fewer)
    assert [order.is_ahead(*pair) for pair in pairs] == [p < 0.05 for p in adjusted]
    assert not any(order.is_ahead(b, a) for a, b in pairs)


@settings(SEEDED, max_examples=300)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 0.5), st.integers(30, 90)), min_size=1, max_size=3))
def test_bands_show_no_difference_that_the_least_favourable_answers_would_not(groups):
    counts = [(int(rate * size), min(size, int((rate + more) * size)), size) for rate, more, size in groups]
    a, b, sizes = zip(*counts, strict=True)
    if banded(a, sizes).p_fewer(banded(b, sizes)) < 0.05:
        shared = [max(0, x + y - size) for x, y, size in counts]
        splits = [Split(x - both, y - both, size) for (x, y, size), both in zip(counts, shared, strict=True)]
        assert paired_p(splits) < 0.05


def test_the_ranges_hold_every_true_rank_at_least_95_times_in_100():
    rng, rates = np.random.default_rng(0), [0.02, 0.09, 0.1, 0.11, 0.12, 0.3]
    held = narrowed = 0
    for _ in range(200):
        order = Order.tested([banded([rng.binomial(320, rate)], [320]) for rate in rates], Mistakes.p_fewer)
        ranges = list(map(order.range_of, range(len(rates))))
        held += all(found.best <= rank <= found.worst for rank, found in enumerate(ranges, 1))
        narrowed += ranges[-1].best == len(rates)
    assert held >= 190 and narrowed >= 150
