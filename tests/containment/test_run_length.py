"""A run's length shows only as one of the moments that were paid for."""

import os
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from containment_rig import wait_until
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.disclosure.moments import moments
from harness.evaluation import run_clock
from harness.runner import stopwatch
from harness.sandbox import traces
from support import fixture_rows


class FakeTime:
    now, busy = 1000.0, 0.0

    def monotonic(self):
        return self.now

    def process_time(self):
        return self.busy

    def sleep(self, seconds):
        self.now += seconds


def ending(deadline, length, passed=0.0):
    """When a run of this length ends, by its own clock, and the last moment that it noted before that."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_clock, "time", fake := FakeTime())
        run = run_clock.Clock(deadline, passed)
        fake.now += min(length, run.asking_s - passed)
        noted = run.passed
        assert run.wait_for_moment() == pytest.approx(fake.now - 1000 + passed)
        return fake.now - 1000 + passed, noted


@given(st.floats(4, 2**20), st.floats(0, 2**20), st.floats(0, 2**20))
def test_a_run_ends_at_a_moment_and_a_resumed_one_at_no_earlier(deadline, first, second):
    ended, noted = ending(deadline, first)
    resumed, _ = ending(deadline, second, noted)
    for end in (ended, resumed):
        assert any(end == pytest.approx(moment) for moment in moments(deadline))
    assert resumed >= ended - 1e-6


def test_a_suspension_is_not_counted_against_the_deadline(monkeypatch):
    monkeypatch.setattr(run_clock, "time", fake := FakeTime())
    monkeypatch.setattr(stopwatch, "time", fake)
    run = run_clock.Clock(64)
    run.tick("candidate")
    fake.now += 0.125
    assert run.tick("candidate") == 0.125
    fake.now += 3600
    assert run.tick("candidate") == 0.125
    fake.now += 5
    assert run.tick("judge") == 5.125, "the time between two stages is the verifier's to choose"
    fake.now, fake.busy = fake.now + 4, fake.busy + 4
    assert run.tick("judge") == 9.125, "so is the time that its output takes to parse"


@pytest.mark.parametrize(("removal", "ends_at", "status"), [(100, 128, "scored"), (200, 256, "void")])
def test_a_slow_removal_ends_at_the_last_moment_and_a_slower_one_releases_nothing(
    rig, removal, ends_at, status
):
    rig.seal(deadline_s=64).patch.setattr(run_clock, "time", fake := FakeTime())
    rig.patch.setattr(traces, "clear", lambda *_: fake.sleep(removal))
    with (
        pytest.raises(harness.NotReady, match="long after the deadline")
        if status == "void"
        else nullcontext()
    ):
        rig.evaluate(out=(out := rig.out()))
    result = harness.verify(out, key=rig.workspace.public_key).attestation.result
    assert (fake.now - 1000, result.status, bool(result.counts)) == (ends_at, status, status == "scored")


def times(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_nothing_is_written_or_unlocked_between_the_containers_end_and_the_moment(rig):
    seen, out = SimpleNamespace(), rig.out()
    rig.seal().tap.on(rig.marked, lambda: (setattr(seen, "charged", time.time()), time.sleep(2.05)))

    def sleep(seconds):
        seen.due = time.time() + seconds
        seen.state = rig.containers(), len(rig.turns()), out.exists(), rig.charges()
        before = times(rig.folder)
        time.sleep(max(0, seen.due - time.time()))
        seen.unchanged = times(rig.folder) == before

    rig.patch.setattr(run_clock, "time", SimpleNamespace(monotonic=time.monotonic, sleep=sleep))
    rig.evaluate(out=out)
    assert seen.state == ([], 1, False, ["Acme"]) and seen.unchanged
    length = seen.due - seen.charged
    assert any(-0.1 <= moment - length < 0.5 for moment in (4, 8, 16, 32)), length
    written = [out, out.with_suffix(".json.tlog-proof"), rig.workspace.ledger_file]
    assert all(os.stat(path).st_mtime > seen.due - 0.02 for path in written)


def test_what_is_unanswered_at_the_deadline_scores_as_errors(rig, puppet):
    rig.seal(
        rows=[row | {"answer": row["answer"] + " [sleep 20]"} for row in fixture_rows(30, 30)], deadline_s=3
    )
    result = rig.evaluate(puppet)
    assert (result.status, result.counts["false_pass"].high, result.counts["false_reject"].high) == (
        "scored",
        30,
        30,
    )
    assert (result.disclosure.deadline_s, result.disclosure.bits) == (3, 15)
    [run] = harness.evidence("main", workspace=rig.workspace).runs
    assert run.faults == {"not-asked": 60} and not rig.containers()


@pytest.mark.parametrize("deadline", [0, 0.5, float("nan"), 2**21])
def test_a_deadline_out_of_range_is_refused(rig, deadline):
    with pytest.raises(harness.BadInput, match="deadline"):
        rig.seal(deadline_s=deadline)


def test_a_resumed_run_has_only_the_restarts_that_were_left(rig):
    # Every fixture crashes the verifier. Three restarts are allowed, and the kill comes during the second.
    rig.seal(*["[status]"] * 60).tap.on(rig.marked, lambda: (process.kill(), process.wait()), nth=3)
    process = rig.start()
    assert process.wait() == -9
    wait_until(lambda: not rig.containers())
    rig.tap.sent.clear()
    assert rig.evaluate().run == 1
    assert b"".join(rig.tap.sent).count(b'"method":"initialize"') == 2, (
        "one container to begin with, and the last restart"
    )
