import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.disclosure.bands import band, edges
from harness.disclosure.derived import differ, interval
from harness.disclosure.moments import DEFAULT_DEADLINE_S, endings, moments
from harness.disclosure.release import Chain, Count, Plan, default_organisation_bits
from harness.tasks.verdict import TASK, Answer, VerdictFixture
from harness.trust.policy import holdout_plan


def plan(failing, passing, warning, level="standard", categories=None):
    sizes = {
        "verdict": {"fail": failing, "pass": passing, "warn": warning},
        "fail_by_category": categories or {},
    }
    return holdout_plan(TASK, sizes, level, DEFAULT_DEADLINE_S)


@pytest.mark.parametrize(
    ("rows", "outcomes", "bits", "exact_bits", "organisation"),
    [
        ((109, 41, 0), 21_022, 19, 27, (38, 2)),
        ((152, 38, 10), 29_576, 20, 28, (60, 3)),
        ((320, 70, 30), 6_725_269, 27, 41, (108, 4)),
        ((7619, 1905, 476), 59_703_336_001, 41, 67, (205, 5)),
    ],
)
def test_the_published_table(rows, outcomes, bits, exact_bits, organisation):
    standard = plan(*rows)
    budget = default_organisation_bits(sum(rows), standard)
    assert (standard.outcomes, standard.bits, plan(*rows, "exact").bits) == (outcomes, bits, exact_bits)
    assert (budget, budget // standard.bits) == organisation


@given(st.floats(1, 2**20))
def test_moments_double_up_to_the_deadline(deadline):
    found = moments(deadline)
    assert (found[0], found[-2]) == (1 / 8, deadline) and found[-1] >= 2 * deadline
    assert all(earlier < later <= 2 * earlier for earlier, later in itertools.pairwise(found[:-1]))
    stops = [(first,) for first in found] + list(itertools.combinations(found, 2))
    assert (endings(deadline, judged=False), endings(deadline, judged=True)) == (len(found), len(stops))


def test_the_default_deadline_has_nineteen_moments():
    assert len(moments(DEFAULT_DEADLINE_S)) == 19


def test_the_first_bands():
    assert sorted({edges(count, 30) for count in range(31)}) == [
        *[(0, 0), (1, 1), (2, 2), (3, 4), (5, 6), (7, 9), (10, 12), (13, 16), (17, 20), (21, 25), (26, 30)]
    ]


@given(st.integers(1, 10**7), st.data())
def test_bands_partition_the_counts(size, data):
    count = data.draw(st.integers(0, size))
    low, high = edges(count, size)
    assert band(count) == math.ceil(2 * math.sqrt(count))
    assert low <= count <= high <= size
    assert edges(low, size) == edges(high, size) == (low, high)
    assert high == size or edges(high + 1, size)[0] == high + 1


@pytest.mark.parametrize("banded", [True, False])
@pytest.mark.parametrize("rows", [(1, 1, 1), (3, 2, 1), (5, 1, 0), (2, 2, 2)])
def test_every_possible_reply_to_a_tiny_set_stays_within_the_stated_outcomes(rows, banded):
    """Through the real scoring: each fixture gets each verdict, and an error."""
    expected = [verdict for verdict, n in zip(("fail", "pass", "warn"), rows, strict=True) for _ in range(n)]
    fixtures = [VerdictFixture(answer="text", expected_verdict=verdict) for verdict in expected]
    stated = Plan(tuple(c for c in TASK.chains(TASK.sizes(fixtures), "standard") if c.size), banded)
    replies = itertools.product([Answer("pass"), Answer("warn"), Answer("fail"), None], repeat=len(fixtures))
    seen = {tuple(stated.release(TASK.tally(fixtures, answers)).values()) for answers in replies}
    assert len(seen) + 1 == stated.outcomes <= 2**stated.bits


@pytest.mark.parametrize("level", ["standard", "detailed", "exact"])
def test_every_tally_of_the_smallest_holdout_stays_within_the_stated_bits(level):
    stated = plan(31, 30, 29, level, {"large": 30, "small": 1})
    fail_row = [
        {"false_pass": worst, "not_failed": wrong, "false_pass/large": large}
        for wrong in range(32)
        for worst in range(wrong + 1)
        for large in {min(worst, 30), max(worst - 1, 0)}
    ]
    pass_row = [
        {"false_reject": worst, "not_passed": wrong} for wrong in range(31) for worst in range(wrong + 1)
    ]

    def releases(row, rest):
        return {tuple(stated.release(tally | rest).values()) for tally in row}

    # The rows are released independently, so their outcomes multiply.
    seen = len(releases(fail_row, pass_row[0])) * len(releases(pass_row, fail_row[0])) + 1
    assert seen <= stated.outcomes <= 2**stated.bits
    assert seen == stated.outcomes or level == "detailed"


def test_a_small_group_is_left_out_by_its_size_alone():
    names = {
        name for chain in plan(60, 30, 29, "detailed", {"a": 31, "b": 29}).chains for name in chain.names
    }
    assert names == {"false_pass", "not_failed", "false_reject", "not_passed", "false_pass/a"}


def test_a_tally_that_breaks_its_chain_is_never_released():
    with pytest.raises(ValueError):
        Plan((Chain(("inner", "outer"), 40),), banded=True).release({"inner": 30, "outer": 2})


def test_a_bands_interval_runs_from_its_low_edge_to_its_high_edge():
    found = interval(Count(26, 30, 320))
    assert found.low == pytest.approx(stats.binomtest(26, 320).proportion_ci().low, abs=1e-6)
    assert found.high == pytest.approx(stats.binomtest(30, 320).proportion_ci().high, abs=1e-6)


@given(st.integers(0, 60), st.integers(0, 60))
def test_bands_that_differ_would_differ_under_any_pairing(first, second):
    a, b = (Count(*edges(count, 200), 200) for count in (first, second))
    assert differ(a, b) == differ(b, a)
    worse, better = max(a.low, b.low), min(a.high, b.high)
    assert differ(a, b) == (worse > better and 2 * stats.binom.cdf(better, worse + better, 0.5) < 0.05)
    if differ(a, b):
        for shared in range(min(first, second) + 1):
            assert 2 * stats.binom.cdf(min(first, second) - shared, first + second - 2 * shared, 0.5) < 0.05


def test_always_warning_is_not_ranked():
    stated = plan(320, 70, 30)
    tally = dict.fromkeys(["false_pass", "false_reject", "missed", "not_warned"], 0)
    assert TASK.standing(stated.release(tally | {"not_failed": 320, "not_passed": 70}), TASK.gates).unranked
    assert not TASK.standing(
        stated.release(tally | {"not_failed": 156, "not_passed": 16}), TASK.gates
    ).unranked
    # 17 of 70 is under the gate, but the top of its band is not.
    assert TASK.standing(stated.release(tally | {"not_failed": 0, "not_passed": 17}), TASK.gates).unranked
