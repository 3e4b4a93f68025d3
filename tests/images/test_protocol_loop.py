"""The images share the Python starter's protocol loop."""

import json
import runpy
import subprocess
import sys

import pytest

from harness import shipped

SHARING = runpy.run_path(str(shipped.IMAGES / "copy_serve.py"))


@pytest.mark.parametrize("copy", SHARING["COPIES"], ids=lambda copy: copy.parent.name)
def test_each_copy_is_the_starters_file(copy):
    assert copy.read_bytes() == SHARING["SOURCE"].read_bytes(), "Run `python images/copy_serve.py`."


@pytest.mark.parametrize(
    ("script", "name"), [("baseline/verifier.py", "baseline"), ("judge/judge.py", "elements")]
)
def test_an_image_runs_as_a_command_from_any_folder_and_gives_its_name(script, name, tmp_path):
    request = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocol": 1}})
    command = [sys.executable, "-B", shipped.IMAGES / script]
    greeting = json.loads(subprocess.check_output(command, input=request, text=True, cwd=tmp_path))["result"]
    assert (greeting["protocol"], greeting["name"]) == (1, name)
