"""`init` can be killed at any point and repeated, and never starts afresh over a workspace in use."""

import itertools
import os

import pytest

import harness


def test_a_killed_init_can_be_repeated(tmp_path):
    for writes in itertools.count():
        folder = tmp_path / str(writes)
        if (child := os.fork()) == 0:
            count, fsync = itertools.count(), os.fsync
            os.fsync = lambda file: os._exit(9) if next(count) == writes else fsync(file)  # noqa: B023
            try:
                harness.init(locked=False, workspace=folder)
            finally:
                os._exit(0)
        if os.waitpid(child, 0)[1] == 0:
            break
        identity = harness.init(locked=False, workspace=folder)
        harness.publish(folder / "site", workspace=folder)
        harness.audit(folder / "site", key=identity.public_key)
        harness.rotate(workspace=folder)
    assert writes > 8


def test_a_workspace_that_lost_its_ledger_is_not_made_again(tmp_path):
    workspace = harness.Workspace(tmp_path)
    harness.init(locked=False, workspace=workspace)
    keys = workspace.unlocked_keys.read_bytes()
    workspace.ledger_file.unlink()
    with pytest.raises(harness.BadInput, match="Its ledger is missing"):
        harness.init(locked=False, workspace=workspace)
    assert workspace.unlocked_keys.read_bytes() == keys
