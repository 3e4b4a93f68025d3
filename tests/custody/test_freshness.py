"""A workspace that can tell that it is behind signs nothing, and `doctor` fails one that lacks a part."""

import shutil

import pytest

import harness
from support import enter_run, fixture_rows, make_workspace, write_jsonl
from support.custody import contents, failed_checks


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "ws")


def copy_of(ws):
    return harness.Workspace(shutil.copytree(ws.path, ws.path.with_name("copy")))


def test_an_old_copy_signs_nothing_on_the_machine_that_went_on(ws, tmp_path):
    old = copy_of(ws)
    enter_run(ws)
    before = contents(old.path)
    for sign in (
        lambda: enter_run(old),
        lambda: harness.rotate(workspace=old),
        lambda: harness.revoke("Acme", holdout="main", workspace=old),
        lambda: harness.evaluate(
            "no-such-image", holdout="main", org="Acme", out=tmp_path / "a", workspace=old
        ),
    ):
        with pytest.raises(harness.Refused, match="has 3 entries, and this machine has signed 5"):
            sign()
    assert contents(old.path) == before
    assert (failed_checks(old), failed_checks(ws)) == (["up to date"], [])
    notices = []
    harness.publish(tmp_path / "site", workspace=old, on_notice=notices.append)
    assert "is behind" in notices[0]
    assert enter_run(ws).result.run == 2


def test_the_published_folder_tells_on_another_machine(ws, tmp_path, another_machine):
    harness.publish(tmp_path / "site", workspace=ws)
    harness.publish(tmp_path / "preview", workspace=ws)
    old = copy_of(ws)
    harness.rotate(workspace=ws)
    harness.publish(tmp_path / "site", workspace=ws)
    another_machine()
    with pytest.raises(harness.Refused, match=f"restore --site {tmp_path / 'site'}"):
        enter_run(old)


def test_a_copy_that_is_as_long_but_differs_is_refused(ws, another_machine):
    other = copy_of(ws)
    enter_run(other, image="other")
    another_machine()
    enter_run(ws)
    with pytest.raises(harness.Refused, match="entries that differ"):
        enter_run(other)


def test_of_two_copies_that_write_at_once_only_one_commits(ws):
    other = copy_of(ws)
    with pytest.raises(harness.Refused), other.ledger() as ledger, ledger.write(other.keyring()):
        enter_run(ws)


@pytest.mark.parametrize("junk", [b"", b"\xff\xfe a b c", b"holdout-harness/other\n99\nAAAA\n", b"[1]"])
def test_records_that_cannot_be_kept_or_read_stop_nothing(ws, tmp_path, monkeypatch, junk):
    harness.publish(tmp_path / "site", workspace=ws)
    (tmp_path / "site" / "checkpoint").write_bytes(junk)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "site" / "checkpoint"))
    enter_run(ws)
    (ws.path / "ledger" / "published-to.json").write_bytes(junk)
    assert enter_run(ws).result.run == 2


@pytest.mark.parametrize("harm", ["remove", "cut", pytest.param("empty", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("part", "check"),
    [
        ("keys/identity.age", "keys"),
        ("keys/signing.pub", "keys"),
        ("keys/card.json", "keys"),
        ("ledger/ledger.sqlite", "ledger"),
        ("holdout_encrypted/main/*.age", "holdout main"),
        ("holdout_encrypted/main/earlier/*.age", "holdout main"),
    ],
)
@pytest.mark.long
def test_doctor_fails_when_a_part_is_missing_or_damaged(ws, tmp_path, quick_passphrases, part, check, harm):
    harness.reseal(write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=200)), name="main", workspace=ws)
    harness.change_passphrase("old", workspace=ws)
    assert failed_checks(ws) == failed_checks(ws.path) == []
    [path] = ws.path.glob(part)
    if harm == "remove":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 3 if harm == "cut" else 0])
    assert failed_checks(ws) == failed_checks(ws.path) == [check]


def test_doctor_fails_on_other_keys_and_passes_outside_a_workspace(ws, tmp_path):
    harness.init(locked=False, workspace=tmp_path / "other")
    assert failed_checks(harness.Workspace(ws.path, keys=tmp_path / "other" / "keys")) == ["keys"]
    assert failed_checks(tmp_path) == []
