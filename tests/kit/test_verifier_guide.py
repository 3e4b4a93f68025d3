"""docs/guides/team.md, with its commands run as they are written."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import shipped
from harness.kit.conformance.findings import TITLES
from harness.sandbox.archive import read_archive
from support import ROOT, program

GUIDE = (ROOT / "docs/guides/team.md").read_text(encoding="utf-8")
EXAMPLE = shipped.IMAGES / "quran-validator"


def blocks(heading, language):
    section = GUIDE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)


@pytest.fixture
def follow(engine):
    """Run commands from the guide. Its names get a suffix, so that no image of the reader's is replaced."""
    suffix = f"-{os.urandom(4).hex()}"
    names = ("my-verifier", "quran-check", "ijaza-check")

    def run(script, folder):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        script = re.sub("|".join(names), rf"\g<0>{suffix}", script)
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield run
    for name in names:
        if engine.images(name + suffix):
            engine.remove_image(name + suffix, noprune=True)


@pytest.mark.long
def test_the_five_minutes_end_in_an_archive_that_passed(follow, tmp_path):
    program("docker")
    [script] = blocks("Five minutes", "sh")
    assert f"Ready: {len(TITLES)} passed." in follow(script, tmp_path)
    [archive] = tmp_path.glob("*/image.tar")
    assert read_archive(archive).digest.removeprefix("sha256:") in (tmp_path / "first.json").read_text()


def test_the_guide_lists_every_check():
    section = GUIDE.split("\n## `harness check`\n")[1]
    assert re.findall(r"^\| `([a-z][\w-]+)` \| [A-Z]", section, re.M) == list(TITLES)


def test_the_guide_shows_the_example_as_it_ships():
    assert blocks("A worked example", "python") == [(EXAMPLE / "verifier.py").read_text()]


@pytest.mark.slow
def test_the_worked_example_gives_the_guides_figures(follow, tmp_path):
    fetch, score = blocks("A worked example", "sh")
    follow(fetch, tmp_path)
    [folder] = tmp_path.iterdir()
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    assert "The runs differ." in follow(f"python3 -m unittest\n{score}", folder)
    for package in ("quran-validator", "ijaza"):
        confusion = json.loads((tmp_path / f"{package}.json").read_text())["confusion"]
        passed, rejected = confusion["fail"]["pass"], confusion["pass"]["fail"]
        assert re.search(rf"\| Public \| `{package}` \| {passed}/[^|]+\| {rejected}/", GUIDE)
