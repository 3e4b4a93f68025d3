"""The workflow in the guide to results, run step by step in a clone of a fresh starter."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import harness
from harness.sandbox import base_image
from support import ROOT, program

# It looks the answer up, so that it meets the recipe's gates. It works only if vendor/ reaches the clone.
VERIFIER = "from lookup import VERDICTS\ndef verify(answer, context): return {'verdict': VERDICTS[answer]}\n"


def git(*arguments, cwd):
    identity = ["-c", "user.name=A team", "-c", "user.email=team@example.invalid", "-c", "core.excludesFile="]
    return subprocess.check_output([program("git"), *identity, *arguments], cwd=cwd, text=True)


@pytest.mark.parametrize("lang", ["python", "node", "go"])
def test_git_keeps_what_a_clone_needs_and_drops_the_archive_and_secrets(tmp_path, lang):
    made = harness.new(tmp_path, lang=lang)
    (tmp_path / "vendor").mkdir()
    for name in ("vendor/holdout_harness-1-py3-none-any.whl", "image.tar", "image.tar.gz", ".env"):
        (tmp_path / name).write_text("x")
    git("init", "-q", cwd=tmp_path)
    git("add", ".", cwd=tmp_path)
    assert set(git("ls-files", cwd=tmp_path).split()) == {
        *made.files,
        "vendor/holdout_harness-1-py3-none-any.whl",
    }


@pytest.mark.slow
def test_the_recipe_passes_in_a_clone(engine, tmp_path, tag):
    [workflow] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/results.md").read_text(), re.S)
    steps = [step for step in re.findall(r"\brun: (.*)", workflow) if step != "npm ci"]
    repository, clone, venv = tmp_path / "repository", tmp_path / "clone", tmp_path / "venv"
    harness.new(repository).source.write_text(VERIFIER)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", repository / "vendor"],
        cwd=ROOT,
        check=True,
    )
    rows = map(json.loads, (ROOT / "fixtures_public/verdict.jsonl").read_bytes().splitlines())
    verdicts = {row["answer"]: row["expected_verdict"] for row in rows}
    (repository / "vendor/lookup.py").write_text(f"VERDICTS = {verdicts!a}")
    for command in ("init -q", "add .", "commit -qm Start", f"clone -q . {shlex.quote(str(clone))}"):
        git(*shlex.split(command), cwd=repository)

    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    path = os.pathsep.join(
        [str(venv / "bin"), *(os.path.dirname(program(name)) for name in ("docker", "jq"))]
    )
    # A runner would pull the base image. The classic builder asks no registry about one that the engine has.
    build = f"docker build --build-arg BASE={base_image.python_base(engine)}"
    environment = os.environ | {
        "PATH": path,
        "DOCKER_BUILDKIT": "0",
        "PIP_CONSTRAINT": str(ROOT / "constraints.txt"),
    }
    for step in steps:
        step = re.sub(r"\bverifier\b", tag, step.replace("docker build", build))
        done = subprocess.run(
            ["/bin/bash", "-ec", step], cwd=clone, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{step}\n{done.stdout}\n{done.stderr}"
    assert all((clone / name).exists() for name in ("run.json", "junit.xml", "report.html"))
