"""Kills, full disks, lost engines and races leave a ledger that audits clean."""

import os
import random
import signal
import subprocess
import threading
from collections import Counter
from contextlib import closing, suppress

import pytest
from containment_rig import CREATION, REHEARSED, REQUEST, SHUTDOWN, wait_until

import harness
from support import PUPPET, need
from support.second_engine import SecondEngine

# Two false passes, in a band of their own, and a verifier that must be killed.
ORDERS = ["[say pass] [stay]"] * 2 + ["[stay]"] * 58
FIRST_CHARGE = 3


def is_right(result):
    return [(name, count.low, count.high) for name, count in result.counts.items() if count.high] == [
        ("false_pass", 2, 2),
        ("not_failed", 2, 2),
    ]


def exported(rig, entry):
    harness.export_attestation(entry, out=(out := rig.out()), workspace=rig.workspace)
    assert is_right(harness.verify(out, key=rig.workspace.public_key).attestation.result)
    return out.read_bytes()


def killed_somewhere(rig, chance, org, out):
    """Signal a run a random moment after a random landmark on the wire. An earlier run's watchdog passes none."""
    pattern, nth, spread = chance.choice(
        [
            (rb"/images/", 1, 0.1),
            (CREATION, 1, 0.3),
            (REQUEST, REHEARSED, 0.02),  # The charge comes next.
            (REQUEST, REHEARSED + chance.randrange(1, 60), 0.005),
            (REQUEST, REHEARSED + 60, 0.02),  # Then the signing.
            (SHUTDOWN, 1, 0.04),
            (SHUTDOWN, 1, 0.2),
        ]
    )
    how = chance.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT])
    timer = threading.Timer(chance.uniform(0, spread), lambda: process.send_signal(how))
    rig.tap.hooks.clear()
    rig.tap.on(pattern, timer.start, nth=nth)
    rig.tap.on(rig.marked, lambda: org in rig.charges() or pytest.fail("a holdout byte was sent uncharged"))
    process = rig.start(org=org, out=out)
    output = b"".join(process.communicate(timeout=180))
    timer.cancel()
    assert not rig.routes_in(output)
    assert process.returncode in (0, -how, 130), output
    return process.returncode != 0


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.long
def test_runs_killed_at_random_points(rig, kills):
    rig.seal(*ORDERS)
    chance, outs, killed = random.Random(kills), {}, 0
    while killed < kills:
        # An organisation a run, so that each must have a charge of its own.
        org = f"Team {len(outs)}"
        harness.agree(org, holdout="main", workspace=rig.workspace)
        outs[org] = rig.out()
        killed += killed_somewhere(rig, chance, org, outs[org])
    rig.tap.hooks.clear()
    wait_until(lambda: not rig.containers())

    runs = harness.list_ledger(workspace=rig.workspace).runs
    assert rig.statuses() == [run.status for run in runs]
    written = {org: out.read_bytes() for org, out in outs.items() if out.exists()}
    for run in runs:
        assert run.status == ("void" if run.open else "scored")
        if not run.open:
            signed = exported(rig, run.entry)
            assert written.pop(run.organisation, signed) == signed
    assert written == {}, "a result was handed over that the ledger lacks"
    assert rig.routes_in_files() == set()

    for run in runs:
        if run.open:
            assert is_right(rig.evaluate(org=run.organisation))
    assert rig.statuses() == ["scored"] * len(runs)
    ends = Counter(run.status for run in runs) + Counter(uncharged=len(outs) - len(runs))
    print(f"\n{killed} killed and {len(outs) - killed} that finished first: {dict(ends)}")


def dying_after(function):
    return (
        "import os; from harness.custody import results, workspace\n"
        f"real = {function} if {function} is not results.hand_over else lambda *_: None\n"
        f"{function} = lambda *args, **named: (real(*args, **named), os.kill(os.getpid(), 9))"
    )


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ("workspace.Workspace.start_progress_file", None),  # The charge is written, and not committed.
        ("results.enter_result", "void"),  # So is the result.
        ("results.hand_over", "scored"),  # It is committed, and not handed over.
    ],
)
@pytest.mark.long
def test_a_kill_on_either_side_of_a_commit(rig, step, status):
    out = rig.out()
    assert rig.seal(*ORDERS).command(out=out, prelude=dying_after(step))[0] == -9
    assert rig.statuses() == ([status] if status else [])
    assert len(rig.asked()) == (60 if status else 0) and not out.exists()
    rig.evaluate()
    exported(rig, FIRST_CHARGE)
    assert (len(rig.charges()), len(rig.asked())) == (1, 60)


def test_the_tap_would_see_a_fixture_sent_before_its_charge(rig):
    early = [{"answer": rig.token, "context": ""}]
    rig.seal().patch.setattr("harness.evaluation.rehearsal.public_questions", lambda *_: (early, []))
    rig.evaluate()
    assert "before any charge" in str(rig.tap.failures.pop())


def killed_after(rig, answers):
    rig.tap.on(rig.marked, lambda: (process.kill(), process.wait()), nth=answers + 1)
    process = rig.start()
    assert process.wait() == -9
    wait_until(lambda: len(rig.asked()) > answers)
    answered = rig.asked()[:answers]
    rig.tap.sent.clear()
    return answered


def test_a_killed_run_resumes_with_no_second_charge_and_asks_nothing_twice(rig):
    answered = killed_after(rig.seal(*ORDERS), 25)
    assert rig.statuses() == ["void"]
    with rig.workspace.progress_file(FIRST_CHARGE).open("ab") as progress:
        progress.write(b"half a record")
    answered += killed_after(rig, 10)
    result = rig.evaluate()
    assert is_right(result) and result.run == 1
    assert sorted(answered + rig.asked()) == sorted(row["id"] for row in rig.rows)
    assert (rig.charges(), rig.statuses()) == (["Acme"], ["scored"])
    assert not rig.workspace.progress_file(FIRST_CHARGE).exists()


def test_another_image_does_not_resume_a_killed_run(rig, build_image):
    killed_after(rig.seal(*ORDERS), 25)
    result = rig.evaluate(build_image(PUPPET))
    assert is_right(result) and result.run == 2
    assert len(rig.asked()) == 60
    assert rig.statuses() == ["void", "scored"]
    assert not any(run.open for run in harness.list_ledger(workspace=rig.workspace).runs)


def test_racing_runs_cannot_overspend(rig):
    rig.seal(*ORDERS, budget_bits=2 * 17 + 16)
    racers = [rig.start("--again") for _ in range(3)]
    assert sorted(racer.wait() for racer in racers) == [0, 0, 4]
    assert (rig.statuses(), len(rig.asked()), rig.containers()) == (["scored"] * 2, 2 * 60, [])


class SmallDisk:
    def __init__(self, path):
        self.path, self._filler = path, path / "filler"

    def fill(self):
        with suppress(OSError):
            self._filler.write_bytes(bytes(2 << 20))

    def free(self):
        self._filler.unlink()


@pytest.fixture
def disk(rig):
    (path := rig.folder / "disk").mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", path], capture_output=True)
    need(mounting.returncode == 0, "the right to mount a tmpfs")
    yield SmallDisk(path)
    subprocess.run(["umount", "--lazy", path], check=True)


def test_a_full_disk_at_the_charge_sends_nothing(rig, disk):
    rig.seal(*ORDERS, at=disk.path / "workspace").tap.on(REQUEST, disk.fill)
    with pytest.raises(harness.NotReady, match="disk"):
        rig.evaluate()
    assert (rig.statuses(), rig.asked(), rig.containers()) == ([], [], [])


def test_a_full_disk_at_the_progress_file_does_not_stop_a_paid_run(rig, disk):
    sizes, progress = [], disk.path / "workspace" / "ledger" / "progress" / str(FIRST_CHARGE)
    rig.seal(*ORDERS, at=disk.path / "workspace").tap.on(rig.marked, disk.fill)
    rig.tap.on(rig.marked, lambda: sizes.append(progress.stat().st_size), nth=None)
    rig.tap.on(rig.marked, disk.free, nth=60)
    assert is_right(rig.evaluate())
    assert sizes[0] < sizes[-2] == sizes[-1], "the disk never filled"
    assert rig.statuses() == ["scored"]


@pytest.mark.long
def test_a_full_disk_at_the_result_is_void_and_resumes(rig, disk):
    rig.seal(*ORDERS, at=disk.path / "workspace").tap.on(rig.marked, disk.fill)
    with pytest.raises(harness.NotReady, match="stands as void"):
        rig.evaluate(out=(out := rig.out()))
    assert (rig.statuses(), rig.containers(), out.exists()) == (["void"], [], False)
    disk.free()
    assert is_right(rig.evaluate(out=out))
    assert rig.statuses() == ["scored"]
    assert 60 < len(rig.asked()) < 120, "what was saved before the disk filled is not asked again"


def test_a_full_disk_at_out_loses_no_result(rig, disk):
    rig.seal(*ORDERS).tap.on(rig.marked, disk.fill)
    with pytest.raises(harness.NotReady, match="harness ledger export") as caught:
        rig.evaluate(out=disk.path / "result.json")
    exported(rig, int(str(caught.value).split("ledger export ")[1].split()[0]))
    assert (rig.statuses(), rig.containers(), os.listdir(disk.path)) == (["scored"], [], ["filler"])


def recovers(rig, restore, charged=True):
    with pytest.raises(harness.NotReady):
        rig.evaluate()
    assert rig.statuses() == ["void"] * charged
    restore()
    wait_until(lambda: not rig.containers())
    assert is_right(rig.evaluate()), "the engine's fault was blamed on the verifier"
    assert rig.statuses() == ["scored"]


@pytest.mark.parametrize(("request_number", "for_good"), [(2, True), (30, True), (30, False)])
@pytest.mark.long
def test_a_run_that_loses_the_engine(rig, request_number, for_good):
    rig.seal(*ORDERS).tap.on(REQUEST, lambda: rig.tap.cut(for_good=for_good), nth=request_number)
    recovers(rig, lambda: setattr(rig.tap, "connected", True), charged=request_number > REHEARSED)


@pytest.mark.slow
def test_an_engine_lost_after_the_last_answer_costs_nothing(rig):
    rig.seal(*ORDERS).tap.on(SHUTDOWN, rig.tap.cut)
    assert is_right(rig.evaluate())
    assert rig.containers()
    rig.tap.connected = True
    wait_until(lambda: not rig.containers())


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("back_at_once", [False, True])
def test_a_run_whose_engine_stops(engine, hostile, rig_on, how, back_at_once):
    with (
        SecondEngine(engine, {"shutdown-timeout": 2}) as second,
        closing(rig_on(second.api, second.socket)) as rig,
    ):
        second.copy_image(hostile)
        rig.seal(*ORDERS, limits={"timeout_s": 120})
        rig.tap.on(rig.marked, lambda: (second.stop(how), back_at_once and second.start()), nth=30)
        recovers(rig, lambda: back_at_once or second.start())
