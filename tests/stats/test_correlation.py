import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.stats.correlation import p_value, pearson, spearman


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=40))
def test_both_correlations_agree_with_scipy(pairs):
    xs, ys = [x / 20 for x, _ in pairs], [y / 20 for _, y in pairs]
    if len(pairs) < 3 or len(set(xs)) == 1 or len(set(ys)) == 1:
        assert pearson(xs, ys) is spearman(xs, ys) is None
    else:
        assert pearson(xs, ys) == pytest.approx(tuple(stats.pearsonr(xs, ys)), abs=1e-6)
        assert spearman(xs, ys) == pytest.approx(tuple(stats.spearmanr(xs, ys)), abs=1e-6)


def test_islamicmmlus_rank_correlation_has_the_p_value_that_it_prints():
    assert f"{p_value(-0.53, 26):.3f}" == "0.005"
