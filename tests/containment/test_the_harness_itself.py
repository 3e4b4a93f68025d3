"""The process that holds the plaintext: its crashes, its choice of engine, and its death."""

import http.server
import os
import resource
import signal
import subprocess
import threading
import traceback

import pytest
from containment_rig import wait_until

import harness
from harness.evaluation import rehearsal
from harness.sandbox import cleanup
from support import program

# Each fault quotes what its frame holds: a fixture, or the private keys.
FAULTS = """
from harness.custody import results
from harness.evaluation import rehearsal
from harness.runner.session import Session
import sys

def in_opening(*_):
    caller = sys._getframe(3).f_locals
    raise ValueError(caller["holdout"]().fixtures, caller["ws"].keyring().to_bytes(None))

def in_asking(self, positions, questions, send=Session.send):
    if any(" #f" in questions(position)["answer"] for position in positions):
        raise KeyError([questions(position) for position in positions])
    send(self, positions, questions)

def in_signing(writer, *_):
    raise OSError(writer.keyring.to_bytes(None))
"""
PLACES = {
    "in_opening": "rehearsal.rehearse",
    "in_asking": "Session.send",
    "in_signing": "results.enter_result",
}


def secrets_in(rig, text):
    return bool(rig.routes_in(text)) or b"AGE-SECRET-KEY" in text


@pytest.mark.parametrize("fault", PLACES)
def test_case_19_a_forced_crash_prints_no_fixture_and_no_key(rig, fault):
    status, stdout, stderr = rig.seal().command("--json", prelude=f"{FAULTS}\n{PLACES[fault]} = {fault}")
    assert status == 3
    assert (b"unexpected ValueError" if fault == "in_opening" else b"stands as void") in stderr
    assert not secrets_in(rig, stdout + stderr) and b"Traceback" not in stderr
    assert rig.statuses() == ([] if fault == "in_opening" else ["void"])


@pytest.mark.parametrize("guarded", [True, False])
def test_case_19_an_error_from_the_library_carries_no_frames_for_a_crash_reporter(rig, guarded):
    faults = {}
    exec(FAULTS, faults)
    rig.seal().patch.setattr(rehearsal, "rehearse", faults["in_opening"])
    evaluate = harness.evaluate if guarded else harness.evaluate.__wrapped__
    with pytest.raises(harness.NotReady if guarded else ValueError) as caught:
        evaluate(rig.image, holdout="main", org="Acme", out=rig.out(), workspace=rig.workspace)
    report, error = "", caught.value
    while error:
        report += "".join(traceback.TracebackException.from_exception(error, capture_locals=True).format())
        error = error.__context__
    assert secrets_in(rig, report.encode()) != guarded


@pytest.mark.parametrize("forbidden", [True, False])
def test_the_harness_dumps_no_core_even_if_its_limit_is_raised(rig, forbidden, cores_are_files):
    def abort():
        hard = resource.prlimit(process.pid, resource.RLIMIT_CORE)[1]
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (hard, hard))
        process.send_signal(signal.SIGABRT)

    off = "from harness.custody import secrecy; secrecy.forbid_dumps = lambda: None"
    rig.seal().tap.on(rig.marked, abort, nth=5)
    process = rig.start(prelude="" if forbidden else off)
    assert process.wait() == -signal.SIGABRT
    assert bool(rig.routes_in_files()) != forbidden
    for core in rig.workspace.path.glob("core*"):
        core.unlink()


@pytest.fixture
def distant_engine():
    """It speaks HTTP on a loopback port, keeps what it is asked, and has no images."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path == "/_ping" else 404)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"tcp://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_remote_engine_is_refused_unless_it_is_asked_for(rig, distant_engine):
    address, asked = distant_engine
    rig.seal().patch.setenv("DOCKER_HOST", address)
    status, _, stderr = rig.command()
    assert (status, asked) == (4, [])
    assert b"--allow-remote-engine" in stderr
    status, _, stderr = rig.command("--allow-remote-engine")
    assert status == 2 and b"no image" in stderr and asked
    assert rig.charges() == []


def test_a_remote_engine_is_refused_when_a_context_names_it(rig, distant_engine):
    address, asked = distant_engine
    rig.seal().patch.delenv("DOCKER_HOST")
    rig.patch.setenv("DOCKER_CONFIG", str(rig.folder / "docker"))
    docker = program("docker")
    subprocess.run([docker, "context", "create", "far", "--docker", f"host={address}"], check=True)
    subprocess.run([docker, "context", "use", "far"], check=True)
    with pytest.raises(harness.Refused, match="not a local socket"):
        rig.evaluate()
    assert (asked, rig.charges()) == ([], [])


def held(rig, **options):
    """Start a run whose verifier will outlast its input, and hold it after its first fixture."""
    arrived, release = threading.Event(), threading.Event()
    rig.tap.on(rig.marked, lambda: (arrived.set(), release.wait(120)), nth=2)
    process = rig.start(**options)
    assert arrived.wait(90)
    return process, release


def test_case_17_a_live_runs_container_is_spared_and_a_killed_ones_goes_with_its_turn(rig):
    process, release = held(rig.seal(*["[stay]"] * 60))
    assert cleanup.sweep(rig.engine) == 0
    assert (len(rig.containers()), len(rig.turns())) == (1, 1)
    os.killpg(process.pid, signal.SIGKILL)
    release.set()
    wait_until(lambda: not rig.turns())
    assert (rig.statuses(), rig.containers()) == (["void"], [])


def test_case_17_without_the_watchdog_the_container_lives_until_the_next_run(rig):
    off = "import os; w = cleanup.Watchdog; w.__init__ = w.stand_down = lambda *_: None; w.pid = os.getpid()"
    doomed, release = held(rig.seal(*["[stay]"] * 60), prelude=off)
    doomed.kill()
    doomed.wait()
    release.set()
    [left] = rig.containers()
    with pytest.raises(OSError, match="timed out"):
        rig.engine.wait(left, timeout=1)
    cleared = []
    rig.patch.setattr("harness.sandbox.traces.clear", lambda *_: cleared.append(len(rig.asked())))
    before = len(rig.asked())
    rig.evaluate()
    assert not rig.containers()
    assert cleared[0] <= before + 1 and len(cleared) == 2, "the caches are cleared after each of the runs"
