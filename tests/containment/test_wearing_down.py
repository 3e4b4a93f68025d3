"""A verifier can't make the harness fail, hang or grow: a failure that it chose would be a signal."""

import tracemalloc

import pytest
from containment_rig import LIMITS

from harness.runner import wire

MIB = 1 << 20
GARBLES = ("nested", "deep", "surrogate", "bytes", "key", "number", "controls", "many", "null", "list")


def wrong(result):
    count = result.counts["not_failed"]
    return result.status, count.low, count.high


def with_peak_memory(rig):
    tracemalloc.start()
    try:
        return rig.evaluate(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("capped", [True, False])
@pytest.mark.long
def test_case_04_a_long_line_is_cut_at_the_limit_with_flat_memory(rig, capped):
    if not capped:
        rig.patch.setattr(wire, "MAX_LINE", 1 << 40)
    result, peak = with_peak_memory(rig.seal("[line 48]"))
    assert wrong(result) == ("scored", 0, 0)
    assert (peak < 24 * MIB) == capped


def test_case_05_ten_mib_of_stderr_for_a_request(rig):
    result, peak = with_peak_memory(rig.seal("[chatter 10]", "[chatter 10]", "[chatter 30]"))
    assert wrong(result) == ("scored", 0, 0)
    assert peak < 24 * MIB


def test_case_08_a_verifier_that_ignores_the_end_is_killed_and_its_score_stands(rig):
    assert wrong(rig.seal("[stay]", "[say pass]").evaluate()) == ("scored", 1, 1)
    assert not rig.containers()


@pytest.mark.parametrize(
    "kind", ["line", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("lines", "replies", "stderr"))]
)
def test_case_04_printing_without_end_costs_one_fixture(rig, kind):
    result, peak = with_peak_memory(rig.seal(f"[flood {kind}]", limits={"timeout_s": 2.5}))
    assert wrong(result) == ("scored", 1, 1)
    assert peak < 24 * MIB
    assert not rig.containers()


def test_running_out_of_memory_costs_one_fixture(rig):
    assert wrong(rig.seal(f"[hoard {LIMITS['memory_mb'] + 64}]").evaluate()) == ("scored", 1, 1)


def test_replies_made_to_choke_a_parser_cost_only_their_own_fixtures(rig):
    status, low, _ = wrong(rig.seal(*(f"[garble {kind}]" for kind in GARBLES)).evaluate())
    assert (status, rig.statuses()) == ("scored", ["scored"])
    assert 3 <= low <= len(GARBLES)


def test_crashing_on_everything_is_scored_like_any_other_run(rig):
    result = rig.seal(*["[status]"] * 60).evaluate()
    assert (result.status, result.counts["false_pass"].high) == ("scored", 30)
    assert len(rig.asked()) == 4, "the first container, and three restarts"
