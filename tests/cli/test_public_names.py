"""The names that `import harness` gives."""

import inspect
import os
import subprocess
import sys
import typing
import zipfile

import pytest

import harness
from support import ROOT

PUBLIC = {name: getattr(harness, name) for name in harness.__all__}


def test_the_documented_names_are_public():
    documented = (
        "GateFailed HarnessError Placement Rules Workspace agree compare evaluate init read_record run"
    )
    assert (
        {*documented.split(), "score", "seal", "verify", "write_report"} <= set(PUBLIC) <= set(dir(harness))
    )
    assert not hasattr(harness, "evalute")


def classes_in(hint):
    if isinstance(hint, type):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(part)


def test_every_class_that_a_public_function_takes_or_returns_is_public():
    used = {
        found
        for function in filter(inspect.isfunction, PUBLIC.values())
        for hint in typing.get_type_hints(function, localns=PUBLIC).values()
        for found in classes_in(hint)
        if found.__module__.startswith("harness.")
    }
    assert harness.Workspace in used
    assert used - set(PUBLIC.values()) == set()


@pytest.mark.slow
def test_the_wheel_gives_the_names_to_python_and_their_types_to_mypy(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    installed = tmp_path / "installed"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        ).stdout

    assert python("-c", "import harness; harness.verify; print(harness.__file__)").startswith(str(installed))
    program = f"from harness import {', '.join(PUBLIC)}\nimport harness\nx: int = verify('a', key='b')\nharness.evalute"
    errors = [
        line for line in python("-m", "mypy", "--strict", "-c", program).splitlines() if "error:" in line
    ]
    assert len(errors) == 2, errors
    assert 'has type "Verification"' in errors[0]
    assert "evalute" in errors[1]
