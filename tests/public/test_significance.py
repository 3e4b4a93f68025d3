"""The statistics against independent implementations."""

import random

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.stats.contingency import crosstab, expected_freq

from harness import tasks
from harness.disclosure.bands import edges
from harness.disclosure.release import Count
from harness.public.significance import compare_releases, holm
from harness.stats.binomial import lower_limit, mcnemar, upper_limit
from harness.stats.bootstrap import mean_of_means
from harness.stats.kappa import cohens_kappa

sizes = st.integers(1, 60) | st.integers(1, 1_000_000)


@given(sizes.flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_clopper_pearson_agrees_with_scipy(count):
    expected = stats.binomtest(*count).proportion_ci(method="exact")
    assert (lower_limit(*count), upper_limit(*count)) == pytest.approx(tuple(expected), abs=1e-8)


@given(sizes, st.integers(-300, 300))
def test_mcnemar_agrees_with_scipy(only_a, gap):
    only_b = max(0, only_a + gap)
    assert mcnemar(only_a, only_b) == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue, rel=1e-6)


def test_mcnemar_finds_nothing_without_a_disagreement():
    assert mcnemar(0, 0) == 1


@pytest.mark.parametrize("shape", [(320, 70), (2000,), (40, 90, 150)])
@pytest.mark.parametrize("values", [(0, 1), (-1, -0.5, 0, 0, 0, 0.5, 1)])
def test_the_bootstrap_agrees_with_scipy(shape, values):
    rng = random.Random(len(shape))
    groups = [rng.choices(values, k=size) for size in shape]

    def statistic(*samples, axis=-1):
        return sum(numpy.mean(sample, axis=axis) for sample in samples) / len(samples)

    low, high = stats.bootstrap(
        groups, statistic, n_resamples=4000, method="percentile", random_state=1
    ).confidence_interval
    value, *limits = mean_of_means(groups)
    assert value == pytest.approx(statistic(*groups))
    # Three standard errors of the two resamplings. A 90% interval would be 8% of the width off.
    assert limits == pytest.approx([low, high], abs=0.07 * (high - low))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=60))
def test_kappa_agrees_with_scipys_contingency_tables(pairs):
    table = crosstab(*zip(*pairs, strict=True), levels=(range(4), range(4))).count
    agreed, chance = table.trace() / len(pairs), expected_freq(table).trace() / len(pairs)
    assert cohens_kappa(pairs) == (None if chance == 1 else pytest.approx((agreed - chance) / (1 - chance)))


def test_holms_adjustment():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


def release(false_pass, false_reject, size=60):
    counts = {"false_pass": false_pass, "false_reject": false_reject}
    return {name: Count(*edges(count, size), size) for name, count in counts.items()}


@settings(max_examples=40)
@given(st.integers(0, 60), st.integers(0, 60))
def test_the_worst_case_bounds_every_overlap_that_the_bands_allow(a, b):
    found = compare_releases(tasks.get("verdict"), release(a, 0), release(b, 0)).tests[0]
    for both in range(max(0, a + b - 60), min(a, b) + 1):
        assert mcnemar(a - both, b - both) <= found.p + 1e-12


@pytest.mark.parametrize(
    ("a", "b", "better"),
    [
        ((0, 0), (30, 0), "a"),
        ((0, 30), (0, 0), "b"),
        ((0, 30), (30, 0), "mixed"),
        ((10, 3), (12, 4), None),
        ((2, 0), (10, 0), "a"),  # p is 0.039.
    ],
)
def test_which_release_is_better(a, b, better):
    assert compare_releases(tasks.get("verdict"), release(*a), release(*b)).better == better


def test_a_difference_in_one_of_several_groups_is_adjusted_for_their_number():
    a, b = ({"wrong/quran": Count(*edges(n, 60), 60), "wrong/fiqh": Count(0, 0, 60)} for n in (2, 10))
    assert compare_releases(tasks.get("choice"), a, b).better is None
