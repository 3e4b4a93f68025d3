"""`submit`: a team signs only an image that passed its check, under an agreement that is whole and its own."""

import errno
import gzip
import itertools
import os
import shutil

import pytest
from inbox_rig import make_team

import harness
from harness.kit import submitting
from harness.sandbox.archive import read_archive
from support import cli, make_workspace


def submit(team, image, out, **options):
    options = {"product": "Checker", "workspace": team.workspace, "agreement": team.agreement} | options
    return harness.submit(image, out=out, **options)


def test_a_folder_that_was_changed_or_is_anothers_is_refused(custodian, tmp_path):
    (tmp_path / "terms.txt").write_text("The terms.")
    team = make_team(custodian, tmp_path / "acme", terms=tmp_path / "terms.txt")
    other = make_team(make_workspace(tmp_path / "other"), tmp_path / "beta", "Beta")
    changes = [
        ("terms/terms.txt", b"Other terms.", "is not the terms"),
        ("terms/terms (2).txt", b"Other terms.", "is not the terms"),
        ("terms/terms.txt", None, "are not in"),
        ("manifest.json", (other.agreement / "manifest.json").read_bytes(), "not signed by this key"),
        ("signing.pub", (other.agreement / "signing.pub").read_bytes(), "not signed by this key"),
        ("agreement.json", b"{", "damaged"),
        ("rotations.json", None, "no rotations.json"),
        ("terms/.DS_Store", b"", "no image or archive"),
    ]
    for number, (name, content, cause) in enumerate(changes):
        path = shutil.copytree(team.agreement, tmp_path / str(number)) / name
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(harness.HarnessError, match=cause):
            submit(team, "no-such-image", tmp_path / "out", agreement=tmp_path / str(number))
    for options, cause in [
        ({"workspace": other.workspace}, "which is not in"),
        ({"level": "exact"}, "does not allow the level"),
        ({"product": " "}, "product's name"),
    ]:
        with pytest.raises(harness.HarnessError, match=cause):
            submit(team, "no-such-image", tmp_path / "out", **options)
    with pytest.raises(harness.BadInput, match="is not empty"):
        submit(team, "no-such-image", team.agreement)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_tag_and_a_compressed_archive_are_submitted_and_run(custodian, puppet, archive, tmp_path):
    harness.rotate(workspace=custodian)
    with archive.open("rb") as plain, gzip.open(tmp_path / "mine.tar.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    for org, image in (("Acme", puppet), ("Beta", tmp_path / "mine.tar.gz")):
        done = submit(make_team(custodian, tmp_path / org, org), image, tmp_path / "inbox" / org)
        assert sorted(os.listdir(done.folder)) == ["image.tar", "submission.json"]
        assert done.image == read_archive(archive).digest
    replies = harness.evaluate_folder(tmp_path / "inbox", out=tmp_path / "replies", workspace=custodian)
    assert [reply.status for reply in replies] == ["scored"] * 2


@pytest.mark.slow
def test_an_image_that_fails_its_check_is_not_signed(acme, broken_archive, tmp_path):
    with pytest.raises(harness.CheckFailed, match="failed `check`: start"):
        submit(acme, broken_archive, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_team_with_a_lesser_machine_can_submit(puppet, tmp_path):
    limits = {"memory_mb": 1 << 22, "cpus": 512}
    team = make_team(make_workspace(tmp_path / "c", limits=limits, runtime="kata"), tmp_path / "acme")
    arguments = ["--agreement", team.agreement, "--product", "Checker", "--out", tmp_path / "out"]
    text = cli("submit", puppet, *arguments, "--workspace", team.workspace.path).stdout
    assert "the nearest that it has" in text and (tmp_path / "out/submission.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_fault_at_any_write_can_be_repeated(fault, acme, archive, tmp_path, monkeypatch):
    found = harness.check(archive)
    monkeypatch.setattr(submitting, "check_verifier", lambda *_, **__: found)
    for writes in itertools.count():
        out = tmp_path / "out"
        if (child := os.fork()) == 0:
            counter, fsync = itertools.count(), os.fsync

            def faulty(file):
                if next(counter) < writes:  # noqa: B023
                    return fsync(file)  # noqa: B023
                if fault == "kill":
                    os._exit(9)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

            os.fsync = faulty
            try:
                submit(acme, archive, out)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            break
        submit(acme, archive, out)
        assert sorted(os.listdir(out)) == ["image.tar", "submission.json"]
        shutil.rmtree(out)
    assert writes >= 3
