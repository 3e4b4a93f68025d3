"""A verifier copies a marked fixture everywhere that it can, and the marker turns up nowhere."""

import signal
import subprocess
import sys
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest
from containment_rig import REMOVAL, SHUTDOWN

import harness
from harness.custody import evidence
from harness.evaluation import progress
from harness.public.transcript import Transcript
from harness.runner.pool import Pool
from harness.sandbox import hardening
from support import need, program
from support.own_engine import KIND, not_on
from support.second_engine import SecondEngine

COPIES = "[stdout] [stderr] [flags] [volume] [layer] [scratch]"
pytestmark = pytest.mark.usefixtures("data_root")


def watch(rig):
    """Look while each container still exists, and once more when the function returned is called."""
    found = set()

    def look(output=b""):
        found.update(("files", route) for route in rig.routes_in_files())
        found.update(("engine", route) for route in rig.routes_in_engine())
        found.update(("output", route) for route in rig.routes_in(output))
        return found

    # The run waits for this look. The others can race with the signing, which removes the progress file.
    rig.tap.on(rig.marked, look, nth=len(rig.rows))
    rig.tap.on(SHUTDOWN, look, nth=None)
    rig.tap.on(REMOVAL, look, nth=None)
    return look


def leaks(rig, capfd, *orders):
    look = watch(rig.seal(*orders))
    rig.evaluate()
    return look("".join(capfd.readouterr()).encode())


def keep_listening(rig):
    """As on a public run: there is a listener, and it shows what it hears."""
    rig.patch.setattr(Pool, "listener", property(lambda _: Transcript(), lambda *_: None), False)
    rig.patch.setattr(Transcript, "stderr", lambda _, data: sys.stderr.write(data.decode()))


def save_in_clear(rig):
    rig.patch.setattr(progress.Progress, "save", lambda self, data: self._stream.write(data))
    rig.patch.setattr(evidence, "encrypt", lambda plaintext, _: plaintext)


def allow_mounts(rig):
    rig.patch.setattr(hardening, "mounts_on_disk", lambda _: [])


@pytest.mark.parametrize(
    "options", ["", *(pytest.param(options, marks=pytest.mark.slow) for options in ("--jobs 3", "--isolate"))]
)
def test_the_marker_is_nowhere_during_or_after_a_run(rig, options, cores_are_files):
    look = watch(rig.seal(f"{COPIES} [health 0.7] [core]", *["[error]", "[status]"] * 2))
    status, stdout, stderr = rig.command(*options.split())
    assert (status, rig.statuses()) == (0, ["scored"])
    assert look(stdout + stderr) == set()
    said = b"".join(rig.tap.heard.values())
    assert rig.routes_in(said) == {"stdout", "stderr", "flags", "error"}, "the verifier did not even try"
    assert not rig.containers()


@pytest.mark.long
def test_nor_on_a_judged_holdout_whose_references_reach_the_judge_alone(rig):
    rig.seal_judged(candidate=[COPIES, "[error]", "[status]"], judge=["", "", "", COPIES])
    look = watch(rig)
    rig.tap.on(rb"secret f\d", look, nth=20)
    status, stdout, stderr = rig.command()
    assert (status, rig.statuses()) == (0, ["scored"])
    assert look(stdout + stderr) == set()
    requests = b"".join(rig.tap.sent).splitlines()
    assert {b'"method":"grade"' in line for line in requests if b"secret f" in line} == {True}
    judge = b"".join(said for said in rig.tap.heard.values() if b"secret f" in said)
    assert rig.routes_in(judge) >= {"stdout", "stderr", "flags"}, "the judge did not even try"
    assert not rig.containers()


@pytest.mark.long
def test_a_judge_that_fails_with_a_reference_in_its_words_is_not_quoted(rig):
    look = watch(rig.seal_judged(judge=["[stdout] [stderr] [error]", "[status]"]))
    status, stdout, stderr = rig.command()
    assert (status, rig.statuses()) == (3, ["void"])
    assert b"The judge failed" in stderr and look(stdout + stderr) == set()


def test_with_a_listener_a_judge_reaches_the_output_and_without_encryption_an_answer_the_workspace(
    rig, capfd
):
    keep_listening(rig)
    save_in_clear(rig)
    look = watch(rig.seal_judged(judge=["[stderr]"]))
    rig.evaluate()
    assert look("".join(capfd.readouterr()).encode()) == {("output", "stderr"), ("files", "answer")}


def test_the_marker_is_nowhere_after_a_kill(rig):
    look = watch(rig.seal(*[COPIES] * 30))
    rig.tap.on(rig.marked, lambda: (process.send_signal(signal.SIGKILL), look()), nth=50)
    process = rig.start()
    assert look(b"".join(process.communicate())) == set()
    assert rig.workspace.progress_file(3).stat().st_size > 2000


def test_case_20_the_engine_logs_nothing(rig, capfd):
    assert leaks(rig, capfd, "[stdout] [stderr] [flags]", "[error]") == set()


def test_with_a_log_driver_the_console_reaches_the_disk(rig, capfd):
    rig.switch_off("logs", instead={"HostConfig": {"LogConfig": {"Type": "json-file"}}})
    found = leaks(rig, capfd, COPIES, "[error]")
    assert found == {("engine", route) for route in ("stdout", "stderr", "flags", "error")}


def test_with_a_listener_the_console_reaches_the_output(rig, capfd):
    keep_listening(rig)
    assert leaks(rig, capfd, COPIES) == {("output", "stdout"), ("output", "stderr")}


def test_without_encryption_flags_reach_the_workspace_and_nothing_else_does(rig, capfd):
    save_in_clear(rig)
    assert leaks(rig, capfd, COPIES, "[error]", "[status]") == {("files", "flags")}


def test_without_either_error_replies_and_the_exit_status_reach_the_workspace(rig, capfd):
    keep_listening(rig)
    save_in_clear(rig)
    # Two of each, as the progress file is gone before the run's last record can be seen.
    assert leaks(rig, capfd, *["[error]", "[status]"] * 2) == {("files", "error"), ("files", "status")}


def test_without_a_tmpfs_a_volume_reaches_the_disk_and_without_a_limit_so_does_a_core(
    rig, capfd, cores_are_files
):
    allow_mounts(rig)
    rig.switch_off("volumes", "core_dumps")
    routes = ["volume", "spelling"] + ["core"] * (KIND != "gvisor")  # gVisor dumps no core.
    assert leaks(rig, capfd, f"{COPIES} [core]") >= {("engine", route) for route in routes}


def test_a_volume_on_disk_is_refused_when_the_profile_is_read_back(rig):
    rig.seal().switch_off("volumes")
    with pytest.raises(harness.NotReady, match="a mount at /data"):
        rig.evaluate()
    assert (rig.charges(), rig.asked(), rig.containers()) == ([], [], [])


@not_on("gvisor", why="there the file does not reach the disk while the test looks")
def test_with_a_writable_root_a_file_reaches_the_disk(rig, capfd):
    rig.switch_off("read_only")
    assert leaks(rig, capfd, COPIES) == {("engine", "layer")}


@not_on("docker-28", why="it keeps the output in memory until the container's state changes")
@not_on("podman", why="it runs health checks through systemd")
def test_with_a_health_check_its_output_reaches_the_disk(rig, capfd):
    rig.switch_off("health_check")
    assert leaks(rig, capfd, "[health 25]") == {("engine", "health")}


def test_the_progress_file_does_not_show_the_length_of_each_answer(rig):
    """Else a verifier could spell out fixtures in those lengths, to be read with no key."""
    seen = []
    rig.seal(*(f"[lengths {letter}]" for letter in "secret"))
    rig.tap.on(rig.marked, lambda: seen.append(rig.workspace.progress_file(3).read_bytes()), nth=None)
    rig.evaluate()
    records = [after[len(before) :] for before, after in pairwise(seen)]
    assert len(set(map(len, records))) > 4
    for record in records:
        assert not any(length.to_bytes(4) in record[:32] for length in range(len(record) + 1))


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["runc", "runsc"])
def test_only_gvisor_keeps_a_process_name_out_of_the_kernel_log(
    engine, hostile, rig_on, runtime, cores_are_files
):
    """A known limit of runc, which no setting of a container closes."""
    need(Path("/proc/sys/debug/exception-trace").read_text() == "1\n", "a kernel that logs faults")
    runtimes = {"runsc": {"path": program("runsc"), "runtimeArgs": ["--network=none"]}}
    with (
        SecondEngine(engine, {"runtimes": runtimes}) as second,
        closing(rig_on(second.api, second.socket)) as rig,
    ):
        second.copy_image(hostile)
        rig.seal("[name]", limits={"memory_mb": 512, "processes": 512}, runtime=runtime)
        result = rig.evaluate()
    assert result.counts["not_failed"].high == 0
    log = subprocess.run([program("dmesg")], capture_output=True, check=True).stdout
    assert (rig.marked[:15] in log) == (runtime == "runc")
