"""Each check, against a verifier that fails it."""

import shlex
import sys
from pathlib import Path

import pytest

import harness
from harness import shipped
from harness.kit.conformance import probe
from harness.kit.conformance.findings import TITLES
from harness.public.unreachable_files import name_missed_file
from support import cli, cli_json, make_workspace

FLAWED = Path(__file__).with_name("flawed.py")
PASSES = "def verify(answer, context): return {'verdict': 'pass'}"
WEIGHTS = {"root/.cache/": b"", "root/.cache/torch/": b"", "root/.cache/torch/model.pt": b"weights"}


def command(flaw=""):
    return shlex.join([sys.executable, "-S", str(FLAWED), flaw])


def faults(done, status="fail"):
    return {each.name: f"{each.cause} {each.fix}" for each in done.checks if each.status == status}


@pytest.mark.parametrize(
    ("flaw", "name", "words"),
    [
        ("downloads", "start", "There is no network"),
        ("wrong-id", "ids", '"id": 1001'),
        ("string-id", "ids", '"id": "0"'),
        ("twice", "ids", "Reply once"),
        ("one-shot", "stays-up", "in a loop"),
        ("capitals", "replies", "lower case"),
        ("plain-arabic", "arabic", "UTF-8"),
        ("splitlines", "separators", "Split lines"),
        ("needs-context", "empty-context", "optional"),
        ("short-lines", "large", "any length"),
        ("random", "repeatable", "Seed"),
        ("remembers", "order", "shuffled"),
        ("one-per-read", "in-flight", "Sent 8 requests at once, it exited"),
        ("crossed", "in-flight", "changed an answer"),
        ("banner", "stdout", "Loading model"),
        ("dots", "stdout", "It printed: ."),
        ("progress", "stdout", "Scoring 100%"),
    ],
)
def test_a_flaw_fails_its_own_check_and_no_other(flaw, name, words, monkeypatch):
    monkeypatch.setattr("harness.kit.conformance.protocol.FEWEST", 40)
    done = harness.check(command=command(flaw))
    assert not done.passed
    assert list(faults(done)) == [name]
    assert words in faults(done)[name]


@pytest.mark.parametrize("flaw", ["slips-late", "slips-once"])
def test_case_39_a_rare_slip_is_blamed_on_neither_concurrency_nor_order(flaw, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("harness.kit.conformance.protocol.FEWEST", 36)
    monkeypatch.setattr("harness.kit.conformance.protocol.MOST", 36)
    monkeypatch.setattr(probe, "SILENCE_S", 30)
    found = faults(harness.check(command=command(flaw)))
    assert list(found) == ["repeatable"]
    assert "not repeatable" in found["repeatable"]


OFFLINE = "ConnectionError: [Errno -3] Temporary failure in name resolution"


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("ModuleNotFoundError: No module named 'torch'", "package is missing"),
        ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'", "package is missing"),
        ("ImportError: libgomp.so.1: cannot open shared object file: No such file", "library is missing"),
        (f"PermissionError: [Errno 13] Permission denied: '/root/m.pt'\n{OFFLINE}", "uid 65534"),
        (f"FileNotFoundError: '/tmp/hub/config.json'\n{OFFLINE}", "start empty"),
        (f"UserWarning: No module named 'flash_attn'\n{OFFLINE}", "no network"),
        ("FileNotFoundError: '/app/tmp/x'", "Read its stderr"),
    ],
)
def test_case_36_check_and_run_name_the_cause_in_a_log(log, words):
    dies = shlex.join([sys.executable, "-S", "-c", "import sys; sys.exit(sys.argv[1])", log])
    assert words in faults(harness.check(command=dies))["start"]
    with pytest.raises(harness.CheckFailed, match=words):
        harness.run(command=dies)


@pytest.mark.parametrize(
    ("log", "entries", "words"),
    [
        (OFFLINE, {"tmp/": (b"", 0o1777, 0), "tmp/hub/model.bin": b"x"}, "hides /tmp/hub/model.bin"),
        (OFFLINE, {"root/": (b"", 0o700, 0), **WEIGHTS}, "/root belongs to uid 0"),
        # safetensors reports every failure to open a file like this.
        ('FileNotFoundError: No such file: "/app/m.bin"', {"app/m.bin": (b"x", 0o600, 0)}, "has mode 600"),
    ],
)
@pytest.mark.long
def test_case_36_a_file_out_of_reach_is_named_though_the_log_says_otherwise(
    starter_image, log, entries, words
):
    image = starter_image(f"raise SystemExit({log!r})", entries)
    with pytest.raises(harness.CheckFailed, match=words):
        name_missed_file(harness.CheckFailed(log), image)
    start = faults(harness.check(image))["start"]
    assert words in start
    assert "no network" not in start


@pytest.mark.parametrize("flaw", ["no-flush", "flushes-greeting-only"])
def test_a_reply_held_back_is_named_without_waiting_for_the_deadline(flaw, monkeypatch):
    monkeypatch.setattr(probe, "SILENCE_S", 0.3)
    done = harness.check(command=command(flaw), limits=harness.Limits(timeout_s=86_400, startup_s=86_400))
    assert list(faults(done)) == ["flush"]


def test_a_missing_newline_is_named(monkeypatch):
    monkeypatch.setattr(probe, "SILENCE_S", 0.3)
    assert "newline" in faults(harness.check(command=command("no-newline")))["flush"]


def test_a_slow_start_is_not_taken_for_a_missing_flush(monkeypatch):
    monkeypatch.setattr(probe, "SILENCE_S", 0.3)
    assert harness.check(command=command("slow-start")).passed


def test_using_over_half_of_a_deadline_is_a_warning(monkeypatch):
    monkeypatch.setattr("harness.kit.conformance.protocol.SPARE", 0.999_999)
    done = harness.check(command=command())
    assert done.passed
    assert "s allowed" in faults(done, "warn")["deadlines"]


@pytest.mark.slow
@pytest.mark.parametrize(("flaw", "status"), [("slow-on-words", "warn"), ("drops-long-lines", "fail")])
def test_being_slow_on_a_large_request_is_told_from_being_stuck(flaw, status):
    done = harness.check(command=command(flaw), limits=harness.Limits(timeout_s=4))
    assert "timed out" in faults(done, status)["large"]
    assert done.passed == (status == "warn")


def test_carrying_on_after_a_failed_download_is_a_warning():
    done = harness.check(command=command("falls-back"))
    assert done.passed
    assert "Network is unreachable" in faults(done, "warn")["log"]


def test_the_choice_starter_takes_a_passage_and_one_that_does_not_is_warned(tmp_path):
    source = harness.new(tmp_path, task="choice").source
    serve = shlex.join([sys.executable, "-B", str(tmp_path / "serve.py")])
    assert faults(harness.check(command=serve, task="choice"), "warn") == {}
    source.write_text("def choose(question, options): return {'choice': 'A'}")
    assert (
        "optional `passage`" in faults(harness.check(command=serve, task="choice"), "warn")["empty-context"]
    )


def test_the_order_of_flags_is_no_change_of_answer():
    assert harness.check(command=command("shuffled-flags")).passed


def test_a_judge_is_checked_with_a_judges_questions():
    judge = shlex.join([sys.executable, str(shipped.IMAGES / "judge/judge.py")])
    assert set(faults(harness.check(command=judge, task="judge"))) == {"trial"}
    assert "--task" in faults(harness.check(command=judge, task="choice"))["replies"]


def test_the_command_line_shows_cause_and_fix_and_exits_1():
    done = cli("check", "--command", command("banner"), status=1)
    assert "FAIL  Only replies go to stdout" in done.stdout
    assert "Cause: It printed: Loading model" in done.stdout
    assert "Fix:   Send logs to stderr" in done.stdout
    assert "Loading model" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_json_lists_every_check():
    result = cli_json("check", "--command", command())
    assert result["passed"]
    assert [each["name"] for each in result["checks"]] == list(TITLES)


@pytest.mark.parametrize("arguments", [{}, {"image": "a", "command": "b"}, {"command": "b", "like": FLAWED}])
def test_bad_input_is_not_a_failed_check(arguments):
    with pytest.raises(harness.BadInput):
        harness.check(**arguments)


def test_files_under_a_volume_or_tmp_are_named(starter_image):
    entries = {"data/": b"", "data/index.bin": b"x", "tmp/": (b"", 0o1777, 0), "tmp/model.onnx": b"x"}
    found = faults(harness.check(starter_image(PASSES, entries, Volumes={"/data": {}})))
    assert list(found) == ["masked-files"]
    assert "/data/index.bin" in found["masked-files"]
    assert "/tmp/model.onnx" in found["masked-files"]


def test_what_building_leaves_behind_is_no_fault(starter_image):
    entries = {
        "root/": (b"", 0o700, 0),
        "root/.cache/pip/http/wheel": b"x",
        "tmp/": (b"", 0o1777, 0),
        "tmp/node-compile-cache/v22": b"x",
        "empty/": b"",
        "loop": "loop",
    }
    nowhere = ["HF_HOME=/app/serve.py/hub", "TORCH_HOME=/loop/hub", "NLTK_DATA=/absent"]
    assert harness.check(starter_image(PASSES, entries, Volumes={"/empty": {}}, Env=nowhere)).passed


@pytest.mark.parametrize(
    ("entries", "settings", "words"),
    [
        ({"root/": (b"", 0o700, 0), **WEIGHTS}, {}, "/root belongs to uid 0 and has mode 700"),
        ({"root/": b"", **WEIGHTS}, {"User": "65534"}, "ENV HOME=/root"),
        ({"models/": b"", "models/blob": (b"x", 0o600, 0)}, {"Env": ["HF_HOME=/models"]}, "/models/blob"),
    ],
)
@pytest.mark.long
def test_a_cache_out_of_reach_is_named(starter_image, entries, settings, words):
    found = faults(harness.check(starter_image("raise SystemExit", entries, **settings)))
    assert words in found["caches"]


def test_a_command_that_is_not_in_the_image_is_named(make_image):
    found = faults(harness.check(make_image({"absent": b""}, ["python9", "serve.py"])))
    assert "python9" in found["start"]
    assert "Name a program that is in the image" in found["start"]


def test_case_18_check_and_run_reproduce_the_sandbox_with_full_logs(starter_image, tmp_path):
    image = starter_image("for n in range(3000): print('loading part', n)\nopen('/app/cache.db', 'w')")
    checked, ran = cli("check", image, status=1), cli("run", image, status=1)
    assert "after logging: OSError: [Errno 30]" in checked.stdout
    assert "Fix:   Write only under /tmp" in checked.stdout
    assert all(f"loading part {n}\n" in checked.stderr for n in range(3000))
    for done in (checked, ran):
        assert "Read-only file system: '/app/cache.db'" in done.stderr


@pytest.mark.long
def test_case_15_shared_memory_is_large_and_the_same_in_rehearsal(starter_image, tmp_path):
    source = """
import os
disk = os.statvfs("/dev/shm")
print("shm MiB", disk.f_blocks * disk.f_frsize >> 20)
with open("/dev/shm/tensor", "wb") as file:
    os.posix_fallocate(file.fileno(), 0, 512 << 20)
"""
    image = starter_image(source + PASSES)
    usual = harness.check(image)
    assert usual.passed
    assert f"shm MiB {usual.sandbox.limits.shm_mb}\n" in usual.log

    workspace = make_workspace(tmp_path, limits={"shm_mb": 64})
    manifest = tmp_path / "holdout_encrypted/main/manifest.json"
    small = cli_json("check", image, "--like", manifest, status=1)
    assert small["sandbox"]["limits"]["shm_mb"] == 64
    assert "shm MiB 64\n" in small["log"]
    assert "Write less" in small["checks"][2]["fix"]
    with pytest.raises(harness.CheckFailed, match="did not start"):
        harness.evaluate(image, holdout="main", org="Acme", out=tmp_path / "a.json", workspace=workspace)
