"""The Python guide's examples, run as they are written. test_guides.py runs the first, which needs an engine."""

import re
import subprocess
import sys

import pytest
from test_guides import blocks


@pytest.mark.long
def test_every_example_runs_and_prints_what_its_comments_say(tmp_path):
    code = "\n".join(blocks("guides/python.md", "python")[1:])
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [promised] = re.findall(r"^# (<.*>)$", code, re.M)
    assert promised in done.stdout.splitlines()
    assert all((tmp_path / name).stat().st_size for name in ("mine.html", "choose.html"))
