"""A team's run is not spent on a result that can't be ranked, unless the operator means it."""

import fcntl
import os
import subprocess

import pytest
from inbox_rig import count, make_team, message

import harness
from support import HARNESS


@pytest.fixture
def granted(custodian, tmp_path):
    card = harness.init("Pilot", locked=False, workspace=tmp_path / "pilot").card
    harness.agree("Pilot", holdout="main", self_run=card, out=tmp_path / "grant", workspace=custodian)
    return custodian


def test_it_is_refused_for_free_unless_the_operator_agrees(granted, puppet, tmp_path):
    options = {"holdout": "main", "org": "Acme", "out": tmp_path / "result.json", "workspace": granted}
    asked = []

    def agree(question):
        descriptor = os.open(granted.ledger_file.parent, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # It fails if the ledger is locked meanwhile.
        os.close(descriptor)
        asked.append(question)

    def decline(_):
        raise harness.Refused("No.")

    for confirm in (None, decline):
        with pytest.raises(harness.Refused, match="--allow-unranked"):
            harness.evaluate(puppet, confirm=confirm, **options)
    assert count(granted, "charge") == 0
    assert harness.evaluate(puppet, confirm=agree, **options).fate.reason == "granted"
    assert len(asked) == 1 and "can't be ranked" in asked[0]


@pytest.mark.slow
def test_a_submission_waits_for_the_option(granted, archive, tmp_path):
    folder = make_team(granted, tmp_path / "acme").sign(tmp_path / "sent", archive)
    options = {"out": tmp_path / "replies", "workspace": granted}
    [reply] = harness.evaluate_folder(folder, **options)
    assert reply.status == "refused" and "can't be ranked" in message(reply)
    [reply] = harness.evaluate_folder(folder, allow_unranked=True, **options)
    assert reply.attestation.fate.reason == "granted"


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "status", "charges"), [(b"n\ny\n", 4, 1), (b"\x04y\n", 130, 0)])
def test_a_terminal_is_asked_about_each_submission(typed, status, charges, granted, archive, tmp_path):
    team = make_team(granted, tmp_path / "acme")
    for name in "ab":
        team.sign(tmp_path / "inbox" / name, archive)
    command = [*HARNESS, "evaluate", "inbox", "--out", "replies", "--workspace", granted.path]
    ours, theirs = os.openpty()
    os.write(ours, typed)
    done = subprocess.run(
        command, cwd=tmp_path, stdin=theirs, stdout=subprocess.PIPE, stderr=theirs, timeout=60
    )
    os.close(theirs)
    assert b"can't be ranked" in os.read(ours, 4096)
    os.close(ours)
    assert (done.returncode, count(granted, "charge")) == (status, charges)
