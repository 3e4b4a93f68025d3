"""The package as users get it, outside the checkout."""

import subprocess
import sys
import zipfile

import pytest

from support import ROOT, program


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT, cwd=folder)
    [built] = folder.glob("*.whl")
    return built


def test_the_wheel_ships_what_git_tracks_and_no_other_key(wheel):
    folders = (
        "images",
        "fixtures_public",
        "holdout_encrypted/sample",
        "keys/sample.identity",
        "keys/sample.pub",
    )
    tracked = set(run(program("git"), "ls-files", *folders, cwd=ROOT).split())
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.removeprefix("harness/_shipped/") for name in names if "/_shipped/" in name} == tracked


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(source, wheel, engine, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", wheel if source == "wheel" else f"git+{ROOT.as_uri()}", cwd=tmp_path)
    assert "Audit passed" in run("venv/bin/harness", "demo", "--out", "demo", cwd=tmp_path)
    assert (tmp_path / "demo" / "site" / "index.html").exists()
