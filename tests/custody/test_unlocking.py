"""Unlocking the keys beside other work."""

import sys

import pyrage
import pytest

import harness
from harness.custody.unlocking import Unlocking


@pytest.mark.long
def test_keys_that_were_unlocked_ahead_are_not_unlocked_again(tmp_path, monkeypatch):
    passphrase = "two lines\nوكلمة"
    harness.init(workspace=(made := harness.Workspace(tmp_path, passphrase=passphrase)))
    wrong, right = (harness.Workspace(tmp_path, passphrase=given) for given in ("two lines", passphrase))
    wrong.unlock_ahead()
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        wrong.unlock()
    right.unlock_ahead()
    monkeypatch.delattr(pyrage.passphrase, "decrypt")
    assert right.keyring().sets[0].party == made.keyring().sets[0].party


def test_the_process_that_unlocks_does_not_inherit_the_passphrase(tmp_path, monkeypatch):
    spy = tmp_path / "python"
    spy.write_text(f"#!/bin/sh\nenv > {tmp_path}/seen\n")
    spy.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(spy))
    monkeypatch.setenv("HARNESS_PASSPHRASE", "open sesame")
    monkeypatch.setenv("HARNESS_NEW_PASSPHRASE", "close sesame")
    assert Unlocking(b"keys", "open sesame").plaintext_of(b"keys") is None
    seen = (tmp_path / "seen").read_text()
    assert "PATH=" in seen and "sesame" not in seen
