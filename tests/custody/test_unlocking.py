"""Unlocking the keys beside other work."""

import pyrage
import pytest

import harness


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
