"""`backup`, `restore` and `passphrase`."""

import io
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pyrage
import pytest

import harness
from harness.custody import backup_file
from harness.custody.ledger import Ledger
from support import ROOT, cli, cli_json, enter_run, fixture_rows, make_workspace, program, write_jsonl
from support.custody import contents, failed_checks, opens_evidence, plaintext, run_with_evidence
from support.interruptions import WAYS, after_each_interruption


def at(folder, passphrase="old"):
    return harness.Workspace(folder, passphrase=passphrase)


@pytest.fixture
def ws(tmp_path, quick_passphrases):
    """Locked keys, one run and a backup."""
    made = make_workspace(tmp_path / "ws")
    harness.change_passphrase("old", workspace=made)
    run_with_evidence(made)
    harness.backup(tmp_path / "backup", workspace=made)
    return made


def restore(ws, *, site=False, **options):
    """The workspace in a new folder, and what `restore` said."""
    root = ws.path.parent
    if site:
        harness.publish(root / "site", workspace=ws)
    new = at(root / "new")
    return new, harness.restore(
        root / "backup", site=root / "site" if site else None, workspace=new, **options
    )


def test_a_backup_restores_every_file(ws, tmp_path):
    harness.reseal(write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=200)), name="main", workspace=ws)
    (tmp_path / "شروط (2).pdf").write_bytes(b"The terms.")
    harness.agree("Second", holdout="main", terms=tmp_path / "شروط (2).pdf", workspace=ws)
    with pytest.raises(harness.BadInput, match="already exists"):
        harness.backup(tmp_path / "backup", workspace=ws)
    (tmp_path / "backup").unlink()
    assert harness.backup(tmp_path / "backup", workspace=ws).complete
    new, done = restore(ws)
    assert (done.ready, done.losses) == (True, [])
    assert {name for name, _ in contents(ws.path).items() ^ contents(new.path).items()} <= {
        backup_file.LEDGER
    }
    assert opens_evidence(new, 4) and plaintext(new, 1) == plaintext(ws, 1)
    assert [path.stat().st_mode & 0o077 for path in (new.keys, new.locked_keys, new.ledger_file)] == [0] * 3
    with pytest.raises(harness.BadInput, match="only into an empty workspace"):
        restore(ws)


def test_a_backup_needs_the_right_passphrase_even_for_unlocked_keys(ws, tmp_path):
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        harness.backup(tmp_path / "b", workspace=at(ws.path, "new"))
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        harness.restore(tmp_path / "backup", workspace=at(tmp_path / "new", "new"))
    unlocked = make_workspace(tmp_path / "unlocked")
    with pytest.raises(harness.BadInput, match="even if the keys have none"):
        harness.backup(tmp_path / "b", workspace=unlocked)
    assert not (tmp_path / "b").exists() and not (tmp_path / "new").exists()
    harness.backup(tmp_path / "b", workspace=at(unlocked.path))
    harness.restore(tmp_path / "b", workspace=at(tmp_path / "new"))
    assert enter_run(harness.Workspace(tmp_path / "new")).result.run == 1


def test_a_backup_says_what_the_workspace_lacks(ws, tmp_path):
    next(ws.holdout_folder("main").glob("*.age")).write_bytes(b"cut")
    done = harness.backup(tmp_path / "b", workspace=ws)
    assert (done.complete, done.faults) == (False, ["The ciphertext of edition 1 of main is damaged."])


def test_a_backup_in_mid_run_neither_waits_nor_shows_progress(ws, tmp_path):
    enter_run(ws, image="second", status=None)
    ws.start_progress_file(5)
    made = []
    with ws.ledger() as ledger, ledger.locked():
        for answers in (b"", b"x" * 50_000):
            ws.progress_file(5).write_bytes(answers)
            (tmp_path / "backup").unlink()
            harness.backup(tmp_path / "backup", workspace=ws)
            made.append(pyrage.passphrase.decrypt((tmp_path / "backup").read_bytes(), "old"))
    assert made[0] == made[1]
    [loss] = restore(ws)[1].losses
    assert "run 2 of Acme" in loss and "ledger void 5" in loss


def test_a_backups_size_hides_that_of_the_evidence(quick_passphrases):
    packed = (backup_file.pack({backup_file.LEDGER: bytes(4096 * pages)}, "old") for pages in (5, 6, 99))
    assert len({len(pyrage.passphrase.decrypt(each, "old")) for each in packed}) == 1


def test_a_rotation_during_a_backup_loses_no_ciphertext(ws, tmp_path, monkeypatch):
    image = Ledger.image

    def then_rotate(ledger):
        monkeypatch.setattr(Ledger, "image", image)
        copied = image(ledger)
        harness.rotate(workspace=ws)
        return copied

    monkeypatch.setattr(Ledger, "image", then_rotate)
    (tmp_path / "backup").unlink()
    assert harness.backup(tmp_path / "backup", workspace=ws).complete
    assert plaintext(restore(ws)[0]) == plaintext(ws)


@pytest.mark.parametrize("at_once", [True, False])
def test_a_restored_workspace_catches_up_and_never_repeats_a_run(ws, tmp_path, at_once):
    run_with_evidence(ws, "second")
    harness.publish(tmp_path / "site", workspace=ws)
    kept = shutil.copy(tmp_path / "site" / "checkpoint", tmp_path / "kept")
    new, done = restore(ws, site=at_once)
    if not at_once:
        assert not done.ready
        with pytest.raises(harness.Refused, match="behind"):
            enter_run(new)
        done = harness.restore(site=tmp_path / "site", workspace=new.path)  # With no passphrase.
    assert (done.ready, done.caught_up, len(done.losses)) == (True, 2, 1)
    assert "evidence of run 2 of Acme" in done.losses[0]
    assert enter_run(new).result.run == 3
    assert harness.restore(site=tmp_path / "site", workspace=new).caught_up == 0
    harness.publish(tmp_path / "site", workspace=new)
    assert harness.audit(tmp_path / "site", key=new.public_key, since=kept).since
    assert failed_checks(new) == []


def test_entries_that_were_never_published_are_given_up_only_on_request(ws, tmp_path):
    enter_run(ws)
    new, _ = restore(ws)

    def refuse(text):
        raise harness.Refused(text)

    with pytest.raises(harness.Refused, match="ledger was forked"):
        harness.restore(accept_loss=True, confirm=refuse, workspace=new)
    assert failed_checks(new) == ["up to date"]
    assert harness.restore(accept_loss=True, workspace=new).ready
    assert enter_run(new).result.run == 2


def test_a_later_ciphertext_of_the_same_fixtures_is_not_missed(ws, tmp_path):
    harness.reseal(name="main", rules=harness.Rules(budget_bits=2_000_000), workspace=ws)
    new, done = restore(ws, site=True)
    assert (done.ready, done.losses, failed_checks(new)) == (True, [], [])
    assert plaintext(new) == plaintext(ws)
    assert harness.backup(tmp_path / "b", workspace=new).complete
    harness.rotate(workspace=new)
    assert len(list(new.holdout_folder("main").rglob("*.age"))) == 1


def test_a_later_edition_is_named_as_lost_and_can_be_sealed_again(ws, tmp_path):
    corrected = write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=200))
    harness.reseal(corrected, name="main", workspace=ws)
    new, done = restore(ws, site=True)
    assert not done.ready and "edition 2 of main is missing" in done.losses[0]
    assert failed_checks(new) == ["holdout main"]
    harness.reseal(corrected, name="main", workspace=new)
    assert failed_checks(new) == []


def test_later_keys_are_named_as_lost(ws):
    harness.rotate(workspace=ws)
    new, done = restore(ws, site=True)
    assert not done.ready and "later keys" in done.losses[0]
    assert failed_checks(new) == ["keys"]
    with pytest.raises(harness.BadInput, match="wrong keys"):
        enter_run(new)


def test_a_false_or_forked_site_restores_nothing(ws, tmp_path, another_machine):
    fork = at(shutil.copytree(ws.path, tmp_path / "fork"))
    enter_run(ws)
    harness.publish(tmp_path / "site", workspace=ws)
    another_machine()
    enter_run(fork, image="other")
    with pytest.raises(harness.CheckFailed, match="neither continues"):
        harness.restore(site=tmp_path / "site", workspace=fork)
    harness.publish(tmp_path / "strangers", workspace=make_workspace(tmp_path / "stranger"))
    (tmp_path / "site" / "attestations" / "000006.json").unlink()
    for site in ("site", "strangers"):
        with pytest.raises(harness.CheckFailed):
            harness.restore(tmp_path / "backup", site=tmp_path / site, workspace=at(tmp_path / "new"))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../outside", tarfile.REGTYPE),
        ("{}/outside", tarfile.REGTYPE),
        ("holdout_encrypted/../manifest.json", tarfile.REGTYPE),
        (f"ledger/terms/{'0' * 64}/..", tarfile.REGTYPE),
        ("ledger/ledger.sqlite-journal", tarfile.REGTYPE),
        ("keys/card.json", tarfile.REGTYPE),
        ("ledger/handover.age", tarfile.SYMTYPE),
        ("ledger/handover.age", tarfile.LNKTYPE),
    ],
)
def test_a_member_that_no_backup_has_is_refused(ws, tmp_path, name, kind):
    stream = io.BytesIO(pyrage.passphrase.decrypt((tmp_path / "backup").read_bytes(), "old"))
    with tarfile.open(fileobj=stream, mode="a") as archive:
        member = tarfile.TarInfo(name.format(tmp_path))
        member.type, member.linkname = kind, "keys/card.json"
        archive.addfile(member)
    (tmp_path / "backup").write_bytes(pyrage.passphrase.encrypt(stream.getvalue(), "old"))
    with pytest.raises(harness.BadInput, match="no part of a backup"):
        restore(ws)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup", "ws"]


def test_a_damaged_file_a_key_file_or_an_altered_database_is_refused(ws, tmp_path):
    data = (tmp_path / "backup").read_bytes()
    with closing(sqlite3.connect(ws.ledger_file)) as db:
        db.execute("DROP TRIGGER entries_no_DELETE")
    members = backup_file.unpack(data, "old", "backup") | {backup_file.LEDGER: ws.ledger_file.read_bytes()}
    for content in (b"", data[:-1], ws.locked_keys.read_bytes(), backup_file.pack(members, "old")):
        (tmp_path / "backup").write_bytes(content)
        with pytest.raises(harness.BadInput, match=r"not a backup|damaged"):
            restore(ws)
    assert not (tmp_path / "new").exists()


def test_a_new_passphrase_leaves_no_copy_under_the_old(ws):
    shutil.copy(ws.locked_keys, ws.keys / ".0123.part")
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        harness.change_passphrase("new", workspace=at(ws.path, "theirs"))
    with pytest.raises(harness.BadInput, match="No new passphrase"):
        harness.change_passphrase(workspace=ws)
    harness.change_passphrase("new", workspace=ws)
    assert contents(ws.keys).keys() == {".gitignore", "card.json", "identity.age", "signing.pub"}
    assert opens_evidence(at(ws.path, "new"), 4)
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        at(ws.path).keyring()


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("locked", [True, False])
def test_an_interrupted_change_of_passphrase_can_be_repeated(ws, another_machine, way, locked):
    if not locked:
        ws.unlocked_keys.write_bytes(ws.keyring().to_bytes(None))
        ws.locked_keys.unlink()

    def change(folder):
        harness.change_passphrase("new", workspace=at(folder, "old" if locked else None))

    for folder in after_each_interruption(ws.path, change, way, another_machine):
        change(folder)
        assert opens_evidence(at(folder, "new"), 4) and len(contents(folder / "keys")) == 4


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_an_interrupted_backup_can_be_repeated(ws, another_machine, way):
    def back_up(folder):
        harness.backup(folder / "b", workspace=at(folder))

    for folder in after_each_interruption(ws.path, back_up, way, another_machine):
        if not (folder / "b").exists() or not (folder / "b").stat().st_size:
            back_up(folder)
        assert harness.restore(folder / "b", workspace=at(folder / "new")).ready


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_an_interrupted_restore_can_be_repeated(ws, tmp_path, another_machine, way):
    harness.reseal(name="main", rules=harness.Rules(budget_bits=2_000_000), workspace=ws)
    enter_run(ws)
    harness.publish(tmp_path / "site", workspace=ws)
    (tmp_path / "empty").mkdir()

    def bring_back(folder):
        harness.restore(tmp_path / "backup", site=tmp_path / "site", workspace=at(folder))

    for folder in after_each_interruption(tmp_path / "empty", bring_back, way, another_machine):
        if (folder / ".restore-unfinished").exists() or not at(folder).ledger_file.exists():
            bring_back(folder)
        assert failed_checks(at(folder)) == [] and enter_run(at(folder)).result.run == 3


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_an_interrupted_catching_up_can_be_repeated(ws, tmp_path, another_machine, way):
    old = shutil.copytree(ws.path, tmp_path / "old")
    harness.reseal(name="main", rules=harness.Rules(budget_bits=2_000_000), workspace=ws)
    enter_run(ws)
    harness.publish(tmp_path / "site", workspace=ws)

    def catch_up(folder):
        return harness.restore(site=tmp_path / "site", workspace=folder)

    for folder in after_each_interruption(old, catch_up, way, another_machine):
        assert catch_up(folder).ready and plaintext(at(folder)) == plaintext(ws)
        assert enter_run(at(folder)).result.run == 3


@pytest.mark.slow
def test_the_released_workspace_is_backed_up_restored_and_handed_over(tmp_path, puppet):
    """With the commands, and age's real passphrases."""
    old = shutil.copytree(ROOT / "tests" / "vectors" / "workspace", tmp_path / "old")
    first = {"HARNESS_PASSPHRASE": "published test passphrase"}
    assert cli_json("backup", "--out", tmp_path / "backup", cwd=old, env=first)["complete"]
    opened = pyrage.passphrase.decrypt((tmp_path / "backup").read_bytes(), first["HARNESS_PASSPHRASE"])
    listed = subprocess.run([program("tar"), "t"], input=opened, capture_output=True, check=True).stdout
    assert b"keys/identity.age" in listed
    run = ("evaluate", puppet, "--holdout", "main", "--org", "Acme", "--again", "--out")
    cli(*run, "8.json", cwd=old, env=first)
    cli("publish", "--out", tmp_path / "site", cwd=old)
    kept = shutil.copy(tmp_path / "site" / "checkpoint", tmp_path / "kept")

    (new := tmp_path / "new").mkdir()
    assert not cli_json("restore", tmp_path / "backup", cwd=new, env=first)["ready"]
    cli("doctor", cwd=new, status=3)
    assert "behind" in cli(*run, "9.json", cwd=new, env=first, status=4).stderr
    assert "is ready" in cli("restore", "--site", tmp_path / "site", cwd=new).stdout
    (tmp_path / "word").write_text("كلمة السر\r\n")
    cli("passphrase", "--new-passphrase-file", tmp_path / "word", cwd=new, env=first)

    theirs = {"HARNESS_PASSPHRASE": "the successor's"}
    made = cli_json("init", "--name", "Successor", "--workspace", tmp_path / "successor", env=theirs)
    handed = cli("rotate", "--to", made["card"], "--passphrase-file", tmp_path / "word", cwd=new)
    assert made["fingerprint"] in handed.stderr
    keys = ("--keys", tmp_path / "successor" / "keys")
    assert "has taken over" in cli(*run, "9.json", *keys, cwd=new, env=theirs).stderr
    cli("doctor", *keys, cwd=new, env=theirs)
    cli("publish", "--out", tmp_path / "site", cwd=new)
    for key in (old / "keys" / "signing.pub", new / "keys" / "signing.pub", made["public_key"]):
        assert harness.audit(tmp_path / "site", key=key, since=kept).since
        assert harness.verify(new / "9.json", key=key).attestation.result.run == 9
