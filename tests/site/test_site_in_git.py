"""A published folder still audits after git has carried it to a machine that converts line endings."""

import os
import subprocess

import pytest

import harness
from support import enter_run, make_workspace, program


def through_git(site, clone):
    settings = ["-c", "core.autocrlf=true", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Publish"], ["clone", site, clone]):
        subprocess.run(
            [program("git"), *settings, *command], cwd=site, env=environment, check=True, capture_output=True
        )
    return clone


@pytest.mark.parametrize("theirs", [None, b"* text=auto eol=crlf\r\n*.txt text"])
def test_the_site_survives_git_and_the_users_rules_stay(tmp_path, theirs):
    ws, site = make_workspace(tmp_path / "ws"), tmp_path / "site"
    rules = site / ".gitattributes"
    enter_run(ws)
    if theirs:
        site.mkdir()
        rules.write_bytes(theirs)
    harness.publish(site, workspace=ws)
    first = rules.read_bytes()
    harness.publish(site, workspace=ws)
    assert rules.read_bytes() == first and first.startswith(theirs or b"#")
    not_compared = harness.audit(site, key=ws.public_key).compared.not_compared
    assert not_compared == ([".gitattributes"] if theirs else [])
    (site / "notes.txt").write_bytes(b"mine\n")
    clone = through_git(site, tmp_path / "clone")
    harness.audit(clone, key=ws.public_key)
    assert (clone / "notes.txt").read_bytes() == (b"mine\r\n" if theirs else b"mine\n")

    rules.unlink()
    with pytest.raises(harness.CheckFailed):
        harness.audit(through_git(site, tmp_path / "without"), key=ws.public_key)
