"""What the tests share: real parts, the command line, and made-up fixtures."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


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
