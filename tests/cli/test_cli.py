"""The command line as a whole: its help, completion, shared options and failures."""

import json
import logging
import os
import re
import shlex
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

import harness
from harness.cli import application
from harness.cli.output import show_logged_notices
from support import HARNESS, PUPPET_COMMAND, ROOT, cli, program

ATTESTATIONS = ROOT / "tests" / "vectors" / "attestations"
VERIFY = ["verify", ATTESTATIONS / "good-pilot.json", "--key", ATTESTATIONS / "key.pub"]


def invoke(*arguments, status=0):
    done = CliRunner().invoke(application(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def walk(command, path=()):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from walk(inner, (*path, name))


COMMANDS = dict(walk(typer.main.get_command(application())))


def test_the_help_lists_every_command_once_under_a_heading():
    listed = invoke("--help").stdout.partition("\nTo begin:\n")[2]
    assert sorted(re.findall(r"^  ([a-z]+)  +\S", listed, re.M)) == sorted(COMMANDS[()].commands)
    assert re.search(r"\nFor auditors:\n  verify +Check an attestation, and say what it proves.\n", listed)


def test_every_command_and_option_has_a_help_sentence():
    for path, command in COMMANDS.items():
        for part in (command, *command.params):
            assert re.fullmatch(r"[A-Z].+\.", part.help or "", re.S), (path, part.name)


def test_a_mistyped_command_is_bad_usage_with_a_suggestion():
    assert "evaluate" in invoke("evalute", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"cryptography", "docker", "rich", "pydantic", "harness.api", "harness.models"}),
        ([*VERIFY, "--json"], {"docker", "pyrage", "sqlite3", "jinja2", "rich"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "harness", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +([\w.]+)$", log, re.M))
    assert "typer" in imported
    assert not imported & unwanted


def test_bash_completes_commands_and_options(tmp_path):
    launcher = tmp_path / "harness"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(HARNESS)} "$@"\n')
    launcher.chmod(0o755)
    script = """
        harness --install-completion >&2
        source ~/.bashrc
        completer=$(complete -p harness | sed 's/.*-F //; s/ .*//')
        tab() { COMP_WORDS=(harness "$@"); COMP_CWORD=$#; $completer harness; echo "${COMPREPLY[*]}"; }
        tab ev
        tab --version --workspace there fixtures s
        tab evaluate image --me --ho
        tab run --memory lots --sc
    """
    environment = os.environ | {"HOME": str(tmp_path), "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([program("bash"), "-ec", script], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["evaluate evidence", "split", "--holdout", "--scratch"], done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify --json", "Missing argument"),
        ("verify --colour --json", "--colour"),
        ("verify --json file --key", "--key"),
        ("evalute --json", "evalute"),
        ("--json verify", "--json"),
        ("-- --colour --json", None),
        ("run -xy --json", "-x"),
        ("run --memory lots --json", "512m"),
        ("run --show -1 --json", "--show"),
        ("fixtures --json", "--json"),
        ("ledger --json void one", "ENTRY"),
        ("score answers.csv --column choice --json", "FIELD=HEADER"),
        ("seal --name main --json", "No file"),
        ("verify", None),
        ("verify -- --json", None),
    ],
)
def test_bad_usage_prints_one_object_if_json_was_asked_for(line, cause):
    done = invoke(*line.split(), status=2)
    assert "Error: " in done.stderr
    if cause:
        printed = json.loads(done.stdout)
        assert set(printed) == {"error", "next_step"}
        assert cause in printed["error"]
    else:
        assert not done.stdout


@pytest.mark.parametrize("command", ["doctor", "run"])
@pytest.mark.parametrize(
    ("error", "status"),
    [
        (harness.Refused("No."), 4),
        (KeyError("a secret"), 3),
        (EOFError("a secret"), 3),
        (typer.Abort(), 1),
        (KeyboardInterrupt(), 130),
    ],
)
def test_any_failure_is_one_object_that_holds_no_secret(monkeypatch, command, error, status):
    def broken(*_, **__):
        raise error

    monkeypatch.setattr(harness, command, broken)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # `run` would take over pytest's signals.
    done = invoke(command, "--json", status=status)
    assert set(json.loads(done.stdout)) == {"error", "next_step"}
    assert "secret" not in done.output
    assert not invoke(command, status=status).stdout


def test_a_failed_verification_says_so_in_its_object(tmp_path):
    invoke("init", "--no-passphrase", "--workspace", tmp_path)
    done = invoke(*VERIFY[:3], tmp_path / "keys" / "signing.pub", "--json", status=1)
    assert json.loads(done.stdout)["verified"] is False


def test_a_full_disk_under_json_prints_no_traceback():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*HARNESS, *VERIFY, "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode
    assert "No space left" in done.stderr
    assert "Traceback" not in done.stderr


def test_every_command_accepts_a_workspace():
    for path, command in COMMANDS.items():
        assert any("--workspace" in option.opts for option in command.params), path
    invoke(*VERIFY, "--workspace", "unused")


@pytest.mark.parametrize(
    "line",
    [
        "--workspace right ledger void 1",
        "ledger --workspace right void 1",
        "ledger void 1 --workspace right",
        "--workspace wrong ledger --workspace right void 1",
        "--workspace wrong ledger void --workspace right 1",
    ],
)
def test_the_last_workspace_on_the_line_wins_and_the_environment_is_left_alone(monkeypatch, line):
    seen = []
    monkeypatch.setenv("HARNESS_WORKSPACE", "usual")
    monkeypatch.setattr(harness, "void_run", lambda _, workspace, **__: seen.append(str(workspace.path)))
    invoke(*line.split())
    invoke("ledger", "void", 1)
    assert seen == ["right", "usual"]


def test_a_list_of_options_reaches_the_library(monkeypatch):
    seen = {}

    def attest(image, **options):
        seen.update(options)
        raise harness.Refused("That is far enough.")

    monkeypatch.setattr(harness, "attest", attest)
    line = "attest image --org A --out a.json --memory 1g --scratch 64 --jobs 3 --isolate --column id=key"
    invoke(*line.split(), status=4)
    assert seen["limits"] == harness.Limits(memory_mb=1024, tmp_mb=64, shm_mb=64)
    assert seen["placement"] == harness.Placement(jobs=3, isolate=True)
    assert seen["columns"] == {"id": ["key"]}


def test_a_logged_notice_is_printed_as_text_with_no_traceback(monkeypatch, capsys):
    for setting in ("handlers", "propagate"):
        monkeypatch.setattr(
            logging.getLogger("harness"), setting, getattr(logging.getLogger("harness"), setting)
        )
    show_logged_notices()
    logging.getLogger("harness.files").warning("Waiting for %s.", "\x1b[2J", exc_info=KeyError("a secret"))
    assert capsys.readouterr() == ("", "Waiting for \\x1b[2J.\n")


def test_verify_says_that_a_run_record_is_unsigned(tmp_path):
    cli("run", "--command", PUPPET_COMMAND, "--out", tmp_path / "run.json")
    assert "not signed" in invoke("verify", tmp_path / "run.json", *VERIFY[2:], status=1).stderr
