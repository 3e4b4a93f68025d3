"""What `harness new` writes: it passes its own test, guards the protocol, builds, and passes `check`."""

import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.public.transcript import Transcript
from harness.sandbox import base_image
from support import cli, cli_json, fixture_row, need, program, write_jsonl

LANGUAGES = ["python", "node", "go"]
slow = pytest.mark.slow

# Each prints with no newline, by every route that its language has, and fails on one answer.
NOISY = {
    "python": {
        "verifier.py": """
import ctypes, os, subprocess, sys
print("banner", end="")
def verify(answer, context):
    sys.__stdout__.write("dunder"); sys.__stdout__.flush()
    ctypes.CDLL(None).write(1, b"native", 6)
    subprocess.run([sys.executable, "-S", "-c", "import sys; print('child', sys.stdin.read(), end='')"])
    return {"verdict": "pass"} if "[boom]" not in answer else 1 / 0
"""
    },
    "node": {
        "verifier.mjs": """
import { writeSync } from "node:fs";
process.stdout.write("banner");
export function verify({ answer }) {
  writeSync(1, "native");
  Promise.reject(new Error("nobody waits for this"));
  if (answer.includes("[boom]")) throw new Error("boom");
  return { verdict: "pass" };
}
"""
    },
    "go": {
        "library/library.go": 'package library\nimport "fmt"\nfunc init() { fmt.Print("banner") }\n',
        "verifier.go": """package main
import ("strings"; "syscall"; _ "candidate/library")
const Method = "verify"
type Request struct{ Answer string }
func Load() {}
func Respond(request Request) (map[string]string, error) {
    syscall.Write(1, []byte("native"))
    if strings.Contains(request.Answer, "[boom]") { panic("boom") }
    return map[string]string{"verdict": "pass"}, nil
}
""",
    },
}


def local_command(folder, lang):
    if lang == "go":
        subprocess.run([program("go"), "build", "-o", "candidate", "."], cwd=folder, check=True)
        return shlex.quote(str(folder / "candidate"))
    if lang == "node":
        return shlex.join([program("node"), str(folder / "serve.mjs")])
    return shlex.join([sys.executable, str(folder / "serve.py")])


def own_test_passes(folder, lang):
    arguments = {"python": ["-m", "unittest"], "node": ["--test"], "go": ["test", "-vet=off"]}[lang]
    runner = sys.executable if lang == "python" else program(lang)
    return subprocess.run([runner, *arguments], cwd=folder, timeout=120).returncode == 0


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def http_starter(folder, lang):
    """On a port that is free here, since outside a container the service shares this machine's."""
    harness.new(folder, lang=lang, http=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    for path in folder.rglob("*"):
        if path.is_file():
            path.write_text(path.read_text().replace("8000", str(port)))


def run_on(orders, command, folder, **options):
    rows = [fixture_row(at, "pass", order) for at, order in enumerate(orders)]
    done = harness.run(command=command, fixtures=write_jsonl(folder / "set.jsonl", rows), **options)
    return [outcome.fault for outcome in done.evaluation.outcomes["candidate"]]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_a_starter_passes_its_own_test_which_can_fail(tmp_path, lang):
    made = harness.new(tmp_path, lang=lang)
    assert own_test_passes(tmp_path, lang)
    replace(made.source, "114", "200")
    assert not own_test_passes(tmp_path, lang)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_prints_go_to_stderr_and_an_exception_costs_one_fixture(tmp_path, lang):
    harness.new(tmp_path, lang=lang)
    for name, source in NOISY[lang].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    heard = Transcript()
    faults = run_on(["a", "[boom]", "b"], local_command(tmp_path, lang), tmp_path, listener=heard)
    assert faults == [None, "error-reply", None]
    assert heard.said.count(b"banner") == 1
    assert heard.said.count(b"native") == 3
    assert b"[stdout" not in heard.said


@pytest.mark.parametrize("task", ["choice", "judged"])
@pytest.mark.parametrize("lang", ["python", pytest.param("node", marks=slow), pytest.param("go", marks=slow)])
def test_a_candidate_for_another_task_works(tmp_path, lang, task):
    harness.new(tmp_path, lang=lang, task=task)
    assert own_test_passes(tmp_path, lang)
    assert harness.check(command=local_command(tmp_path, lang), task=task).passed


@pytest.mark.parametrize(
    ("lang", "http"),
    [
        ("node", False),  # The guide's own test builds the plain Python one.
        ("go", False),
        ("python", True),
        pytest.param("node", True, marks=slow),
        pytest.param("go", True, marks=slow),
    ],
)
@pytest.mark.long
def test_a_starter_builds_and_passes_check_in_the_sandbox(tmp_path, build_image, lang, http):
    if lang != "python":
        program(lang)
    harness.new(tmp_path / "mine", lang=lang, http=http)
    done = harness.check(build_image(tmp_path / "mine"))
    assert {each.status for each in done.checks} == {"pass"}, done


@slow
@pytest.mark.parametrize(("lang", "official"), [("python", "python"), ("node", "node"), ("go", "golang")])
def test_a_starter_builds_with_plain_docker_from_files_that_only_their_owner_can_read(
    engine, tmp_path, tag, lang, official
):
    harness.new(tmp_path, lang=lang)
    for path in tmp_path.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    base = f"BASE={base_image.STAND_INS[official](engine)}"
    # The classic builder never asks a registry about an image that the engine has.
    classic = os.environ | {"DOCKER_BUILDKIT": "0"}
    subprocess.run(
        [program("docker"), "build", "--build-arg", base, "-t", tag, tmp_path], env=classic, check=True
    )
    assert harness.check(tag).passed


@pytest.mark.parametrize("lang", ["python", pytest.param("node", marks=slow), pytest.param("go", marks=slow)])
def test_an_http_starter_passes_its_own_test(tmp_path, lang):
    http_starter(tmp_path, lang)
    assert own_test_passes(tmp_path, lang)


def test_a_service_that_dies_is_started_again(tmp_path):
    http_starter(tmp_path, "python")
    dying = '        if "[boom]" in answer:\n            raise SystemExit(3)\n        fabricated ='
    replace(tmp_path / "service.py", "        fabricated =", dying)
    assert run_on(["a", "[boom]", "b"], local_command(tmp_path, "python"), tmp_path) == [None, "crash", None]


def test_a_service_that_binds_localhost_is_told_why_it_cannot(tmp_path, starter_image):
    harness.new(tmp_path, http=True)
    service = (tmp_path / "service.py").read_text().replace("127.0.0.1", "localhost")
    done = harness.check(
        starter_image((tmp_path / "verifier.py").read_text(), {"app/service.py": service.encode()})
    )
    [failure] = [each for each in done.checks if each.status == "fail"]
    assert "127.0.0.1" in failure.fix


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "verifier.py").write_text("mine")
    assert "is not empty" in cli("new", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("options", [{"lang": "rust"}, {"task": "essay"}, {"task": "choice", "http": True}])
def test_a_starter_that_does_not_exist_leaves_no_folder(tmp_path, options):
    with pytest.raises(harness.BadInput):
        harness.new(tmp_path / "mine", **options)
    assert not (tmp_path / "mine").exists()


def test_any_folders_name_gives_a_usable_tag(tmp_path):
    assert cli_json("new", tmp_path / "My Verifier (2)")["tag"] == "my-verifier-2"
    assert harness.new(tmp_path / "مدقق").tag == "verifier"


def test_a_failed_build_shows_what_the_step_printed(tmp_path, tag):
    steps = 'RUN ["python3", "-c", "raise SystemExit(\'line \' + \'seven\')"]'
    (tmp_path / "Dockerfile").write_text(f"ARG BASE=python:3.12-slim\nFROM ${{BASE}}\n{steps}\n")
    with pytest.raises(harness.BadInput, match="line seven"):
        harness.build(tmp_path, tag)


def test_a_missing_base_or_toolchain_is_named_and_not_pulled(engine, tmp_path, tag, monkeypatch):
    monkeypatch.setattr(
        "harness.sandbox.build._run_builder", lambda *_: pytest.fail("The engine would pull.")
    )
    harness.new(tmp_path, lang="go")
    with pytest.raises(harness.BadInput, match="no image called"):
        harness.build(tmp_path, tag, base=f"{tag}-absent")
    with pytest.raises(harness.BadInput, match="lower case"):
        harness.build(tmp_path, "My Verifier")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(harness.NotReady, match="no working `go`"):
        base_image.go_base(engine)


OTHER_PYTHONS = [
    Path("/usr/bin/python3"),
    *sorted(Path.home().glob(".pyenv/versions/3.1[2-9].*/bin/python3")),
]
USES_THE_LIBRARY = """
import ctypes, decimal, hashlib, json, lzma, multiprocessing, platform, sqlite3, ssl, sysconfig, unicodedata, zlib
print("running", platform.python_version(), sysconfig.get_config_var("SOABI"))
def verify(answer, context): return {"verdict": "pass"}
"""


@slow
@pytest.mark.parametrize("python", OTHER_PYTHONS, ids=str)
def test_the_base_can_be_made_from_another_python(python, tmp_path, tag):
    """From a venv of that Python, with the harness installed from its wheel."""
    need(python.exists(), python)
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    inside = tmp_path / "venv/bin/python"
    install = ["install", "-q", "--no-compile", Path(harness.__file__).parents[1]]
    subprocess.run([sys.executable, "-m", "pip", "--python", inside, *install], check=True)

    def its_harness(*arguments):
        done = subprocess.run(
            [inside, "-m", "harness", *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done
        return done

    its_harness("new", "mine")
    assert (tmp_path / "mine/.dockerignore").exists()
    (tmp_path / "mine/verifier.py").write_text(USES_THE_LIBRARY)
    # A default that no engine has, so that the base is made even where python:3.12-slim was pulled.
    replace(tmp_path / "mine/Dockerfile", "3.12-slim", "absent")
    its_harness("build", "mine", "-t", tag)
    version = subprocess.check_output([python, "-V"], text=True).split()[1]
    assert f"running {version} " in its_harness("check", tag).stderr
