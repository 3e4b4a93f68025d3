"""The overfitting benchmark in brief: the cheap releases must not buy a team more than four standard runs do."""

from functools import cache

import pytest

from support import ROOT

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("overfitting")]
TRIALS = 40


@pytest.fixture(scope="module")
def gain():
    """The mean gain of a case of the benchmark, in points, and its standard error."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks" / "overfitting")
        import measure
        import strategies

        patch.setattr(strategies, "CANDIDATES", 4)
        cases = {name: rest for name, *rest in measure.cases()}

        @cache
        def measured(name, cheaper=1):
            holdout = measure.Holdout()
            holdout.budget *= cheaper
            found = measure.gains(holdout, *cases[name], TRIALS)
            return found.mean(), found.std() / TRIALS**0.5

        yield measured


def gains_more(gain, *case):
    (mean, error), (standard, its_error) = gain(*case), gain("probes with boosting: standard")
    return mean - standard > 2 * (error**2 + its_error**2) ** 0.5


def test_probes_do_overfit_four_standard_runs(gain):
    assert 4.5 < gain("probes with boosting: standard")[0] < 6.5


@pytest.mark.parametrize(
    "case",
    [
        "hill climbing: if-better",
        "probes with boosting: if-better",
        "probes with boosting: comparisons",
        "starting badly, for full releases: if-better",
        "starting badly, for cheap answers: if-better",
    ],
)
def test_tries_and_comparisons_gain_no_more(gain, case):
    assert not gains_more(gain, case)


def test_releases_at_half_the_price_would_be_caught(gain):
    assert gains_more(gain, "probes with boosting: if-better", 2)
