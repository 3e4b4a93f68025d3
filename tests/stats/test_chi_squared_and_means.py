from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.stats.chi_squared import goodness_of_fit, survival
from harness.stats.means import mean_limits


@given(st.floats(0, 3000), st.integers(1, 60))
def test_the_chi_squared_tail_agrees_with_scipy(statistic, degrees):
    assert survival(statistic, degrees) == pytest.approx(
        stats.chi2.sf(statistic, degrees), rel=1e-9, abs=1e-290
    )


@given(st.lists(st.integers(0, 300), min_size=2, max_size=7).filter(any))
def test_goodness_of_fit_agrees_with_scipy(observed):
    ours = goodness_of_fit(observed, [sum(observed) / len(observed)] * len(observed))
    assert ours == pytest.approx(tuple(stats.chisquare(observed)))


def test_one_groups_limits_are_clopper_pearsons():
    assert mean_limits([(7, 7, 40)]) == pytest.approx(tuple(stats.binomtest(7, 40).proportion_ci()))


@pytest.mark.parametrize(
    "groups",
    [[(30, 0.02), (30, 0.97)], [(40, 0.5), (267, 0.1), (34, 0.7)], [(30, 0.05)] * 9, [(30, 0.98)] * 13],
)
def test_limits_cover_the_true_mean(groups):
    rng, truth, covered = Random(0), sum(p for _, p in groups) / len(groups), 0
    for _ in range(1000):
        drawn = [(sum(rng.random() < p for _ in range(n)), n) for n, p in groups]
        low, high = mean_limits([(k, k, n) for k, n in drawn])
        covered += low <= truth <= high
    assert covered >= 945
