"""Each import contract fails on the violation that it is there to stop."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support import ROOT

CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
VIOLATIONS = [
    ("layers", "custody/keys.py", "from harness.api.run import run"),
    ("no-labels", "sandbox/container.py", "from harness.tasks.base import Fixture"),
    ("no-io", "disclosure/release.py", "from harness import files"),
    ("no-io", "trust/attestation.py", "import os"),
    ("no-private-keys", "verification.py", "from harness.custody.workspace import Workspace"),
    ("no-local-command", "api/evaluate.py", "from harness.public.local_command import launch_command"),
    ("no-local-command", "evaluation/sequence.py", "from harness.public import local_command"),
    ("no-local-command", "api/evaluate.py", "from harness.api.run import run"),
    ("no-endpoint", "runner/chat.py", "from harness.adapters.endpoint import Endpoint"),
    ("no-endpoint", "evaluation/launch.py", "from harness.public.hosted_model import HostedEndpoint"),
    ("no-other-route", "evaluation/launch.py", "import subprocess"),
    ("no-other-route", "api/evaluate.py", "from harness import run"),
    ("no-scientific-stack", "stats/binomial.py", "import scipy.stats"),
]


def test_every_contract_has_a_violation():
    assert {contract["id"] for contract in CONTRACTS} == {contract for contract, _, _ in VIOLATIONS}


@pytest.mark.parametrize(("contract", "module", "line"), VIOLATIONS)
@pytest.mark.long
def test_a_contract_fails_on_its_violation(tmp_path, contract, module, line):
    shutil.copytree(ROOT / "harness", tmp_path / "harness", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    with open(tmp_path / "harness" / module, "a") as source:
        source.write(f"\n\ndef violation():\n    {line}\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--contract", contract]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "0 kept, 1 broken" in done.stdout, done.stdout + done.stderr
    assert f"harness.{module.removesuffix('.py').replace('/', '.')} ->" in done.stdout
