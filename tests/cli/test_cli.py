import re
import subprocess
import sys

import pytest
import typer

from harness.cli import ROLES, build_app
from support import PUPPET_COMMAND, ROOT, cli, cli_json

ATTESTATIONS = ROOT / "tests" / "vectors" / "attestations"


def test_the_help_and_the_table_of_roles_name_every_command():
    real = set(typer.main.get_command(build_app("")).commands)
    assert set(re.findall(r"^ {4}([a-z]+) {2}", cli("--help").stdout, re.M)) == real
    assert {command for commands in ROLES.values() for command in commands} == real


def test_a_mistyped_command_is_bad_usage_with_a_suggestion():
    assert "evaluate" in cli("evalute", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"msgspec", "cryptography", "docker", "rich", "pydantic"}),
        (
            ["verify", ATTESTATIONS / "good-pilot.json", "--key", ATTESTATIONS / "key.pub"],
            {"docker", "pyrage", "sqlite3", "jinja2", "rich", "pydantic"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "harness", *arguments]
    imported = set(
        re.findall(
            r"\| +(\w+)$", subprocess.run(command, capture_output=True, text=True, check=True).stderr, re.M
        )
    )
    assert "typer" in imported
    assert not imported & unwanted


def test_bad_usage_under_json_still_prints_one_object():
    assert "error" in cli_json("verify", status=2)


def test_verify_says_that_a_run_record_is_unsigned(tmp_path):
    cli("run", "--command", PUPPET_COMMAND, "--out", tmp_path / "run.json")
    assert (
        "not signed"
        in cli("verify", tmp_path / "run.json", "--key", ATTESTATIONS / "key.pub", status=1).stderr
    )
