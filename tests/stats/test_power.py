"""The power of the paired test, against scipy and against simulated verifiers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from harness.stats.power import detectable_difference, fixtures_needed, power


def scipy_power(fixtures, worse, better, shared, alpha):
    only_better, only_worse = better * (1 - shared), worse - better * shared
    differing = np.arange(fixtures + 1)
    losses = binom.ppf(alpha / 2, differing, 0.5) - 1  # The most whose two-sided p is under alpha.
    found = binom.cdf(losses, differing, only_better / (only_better + only_worse))
    return float(binom.pmf(differing, fixtures, only_better + only_worse) @ found)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(1, 4000),
    st.floats(0.02, 0.5),
    st.floats(0.3, 0.98),
    st.floats(0, 0.95),
    st.sampled_from([0.05, 0.05 / 3, 0.05 / 45]),
)
def test_power_is_scipys(fixtures, worse, ratio, shared, alpha):
    case = fixtures, worse, worse * ratio, shared, alpha
    exact = fixtures * (worse + worse * ratio * (1 - 2 * shared)) <= 300
    assert power(*case) == pytest.approx(scipy_power(*case), abs=1e-6 if exact else 0.015)


def test_the_answers_are_the_least_that_reach_the_power():
    needed, fall = fixtures_needed(0.1, 0.05, 0.7, 0.8), detectable_difference(320, 0.1, 0.7, 0.8)
    assert scipy_power(needed - 1, 0.1, 0.05, 0.7, 0.05) < 0.8 <= scipy_power(needed, 0.1, 0.05, 0.7, 0.05)
    assert (
        scipy_power(320, 0.1, 0.101 - fall, 0.7, 0.05) < 0.8 <= scipy_power(320, 0.1, 0.1 - fall, 0.7, 0.05)
    )


def test_the_extremes():
    assert detectable_difference(30, 0.1, 0.7, 0.8) is None
    assert fixtures_needed(0.1, 0.1, 0.7, 0.8) is None
    # Six fixtures that all go one way are the fewest with p under 5%.
    assert fixtures_needed(1, 0, 0.7, 0.8) == 6
    assert power(0, 0.1, 0.05, 0.7) == power(100, 0, 0, 0.7) == 0
    assert power(400, 0.95, 0.9, 0) == power(400, 0.95, 0.9, 0.5) < 1
