"""What the tests share: real parts, the command line, and made-up fixtures."""

import hashlib
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness.custody.results import enter_result
from harness.trust import policy
from harness.trust.bundle import Subject
from harness.trust.statements import today

ROOT = Path(__file__).parents[2]
running = None
"""The test that is running."""


def need(present, what):
    """A missing part fails its tests in CI, and skips them loudly elsewhere."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"MISSING: {what}")
    return present


def program(name):
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin")])
    return need(shutil.which(name, path=path), f"the program {name}")


def shared_data(relative):
    """Outside data that lies beside the checkout and is no part of it."""
    assert running.get_closest_marker("outside_data"), "mark this test `outside_data`"
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"the outside data {relative} is not beside the checkout")
    return path


HARNESS = [sys.executable, "-m", "harness"]


def cli(*args, status=0, cwd=None, env=None, timeout=120):
    """Run the command line as a user would. `status=None` accepts any exit status."""
    done = subprocess.run(
        [*HARNESS, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback (most recent call last)" not in done.stderr or args[0] in ("run", "check", "evaluate")
    return done


def cli_json(*args, **options):
    return json.loads(cli(*args, "--json", **options).stdout)


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


PUPPET = Path(__file__).parent / "puppet"
PUPPET_COMMAND = shlex.join([sys.executable, "-S", str(PUPPET / "puppet.py")])


def fixture_row(number, expected, orders=None):
    """A made-up fixture, unlike any other. The puppet gets it right unless `orders` say otherwise."""
    words = " ".join(f"w{word:x}" for word in random.Random(number).sample(range(1 << 20), 12))
    return {
        "id": f"f{number}",
        "answer": f"{words} {orders or f'[say {expected}]'}",
        "context": "What does the source say?",
        "expected_verdict": expected,
        "expected_flags": [],
        "category": "policy",
    }


def fixture_rows(failing=40, passing=40, warning=0, false_passes=0, start=0):
    """Rows for a holdout, of which the puppet passes the first `false_passes` wrongly."""
    expected = ["fail"] * failing + ["pass"] * passing + ["warn"] * warning
    return [
        fixture_row(start + at, verdict, "[say pass]" if at < false_passes else None)
        for at, verdict in enumerate(expected)
    ]


def make_workspace(folder, rows=None, *, name="main", org="Acme", budget_bits=None, **rules):
    """A custodian's workspace with keys (no passphrase), one holdout and one agreement."""
    folder.mkdir(parents=True, exist_ok=True)
    workspace = harness.Workspace(folder)
    harness.init("Test custodian", locked=False, workspace=workspace)
    source = write_jsonl(folder / "plaintext.jsonl", rows or fixture_rows())
    rules = harness.Rules(**{"budget_bits": 1_000_000, **rules})
    harness.seal(source, name=name, rules=rules, workspace=workspace)
    source.unlink()
    harness.agree(org, holdout=name, budget_bits=budget_bits or 100_000, workspace=workspace)
    return workspace


def enter_run(
    workspace, counts=(), *, holdout="main", org="Acme", level="standard", image="acme:1", status="scored"
):
    """Charge and sign a result with these exact `counts` and no container, and return its attestation.

    `status` "void" closes the run as void, and None leaves it unfinished.
    """
    subject = Subject.of(image, hashlib.sha256(image.encode()).hexdigest())
    with workspace.ledger() as ledger, ledger.write(workspace.keyring()) as writer:
        target = writer.history.holdout(holdout)
        profile = policy.profile_for(target.manifest.policy, isolate=False, runtime=None, gpus=None)
        position = writer.append(
            target.next_charge(org, level, subject, profile, today(), harness.__version__)
        )
        if status:
            release = policy.plan_for(target.manifest, level).release(Counter(dict(counts)))
            return enter_result(
                writer, writer.history.runs[position], release if status == "scored" else None
            )[1]
