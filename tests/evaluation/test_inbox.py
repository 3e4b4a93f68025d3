"""`evaluate FOLDER`: whatever an inbox holds, each good submission runs once and each team gets its reply."""

import errno
import itertools
import json
import os
import shutil
import subprocess

import pytest
from inbox_rig import contents, count, ledger_lines, make_team, message

import harness
from harness import files
from harness.custody import submissions
from harness.custody.keys import Keyring
from harness.evaluation import charged_run, rehearsal
from support import HARNESS, ROOT, cli, cli_json, fixture_rows, make_workspace, write_jsonl


@pytest.fixture
def inbox(tmp_path):
    return files.make_folder(tmp_path / "inbox")


@pytest.fixture
def evaluate(custodian, inbox, tmp_path):
    def evaluate(out="replies", **options):
        replies = harness.evaluate_folder(inbox, out=tmp_path / out, workspace=custodian, **options)
        return {os.path.relpath(reply.submission, inbox): reply for reply in replies}

    return evaluate


def statuses(replies):
    return {name: reply.status for name, reply in replies.items()}


def test_a_submission_runs_once_and_its_reply_is_written_again(
    evaluate, inbox, acme, custodian, archive, tmp_path
):
    acme.sign(inbox / "a", archive, "مدقق 2")
    first = evaluate()["a"]
    assert (first.status, first.new, first.exit_status) == ("scored", True, 0)
    assert sorted(os.listdir(first.folder)) == ["attestation.json", "attestation.json.tlog-proof"]
    checked = harness.verify(first.folder / "attestation.json", key=custodian.public_key)
    assert checked.checkpoint and checked.attestation.image.name == "مدقق 2"
    assert checked.attestation.submission.signer == acme.workspace.keyring().sets[0].party.signing_key
    assert all(path.stat().st_mtime % 86_400 == 0 for path in (first.folder, *first.folder.iterdir()))

    written, lines = contents(tmp_path / "replies"), ledger_lines(custodian)
    shutil.rmtree(first.folder)
    shutil.copytree(inbox / "a", inbox / "a copy", copy_function=os.link)
    assert [(reply.status, reply.new) for reply in evaluate().values()] == [("scored", False)] * 2
    assert (contents(tmp_path / "replies"), ledger_lines(custodian)) == (written, lines)

    acme.sign(inbox / "b", archive)
    again = evaluate()["b"]
    assert (again.status, again.exit_status) == ("refused", 4)
    assert "already has a result" in message(again) and "--again" not in message(again)
    with pytest.raises(harness.Refused, match="only runs that it has signed for"):
        harness.evaluate(archive, holdout="main", org="Acme", out=tmp_path / "x.json", workspace=custodian)
    assert ledger_lines(custodian) == lines


def test_bad_submissions_get_a_reason_and_cost_nothing(evaluate, inbox, acme, custodian, archive, tmp_path):
    poor = make_team(custodian, tmp_path / "poor", "../Poor <b>", budget_bits=1)
    other = make_workspace(tmp_path / "other", name="elsewhere")
    make_team(other, tmp_path / "foreign", holdout="elsewhere").sign(inbox / "foreign", archive)
    poor.sign(inbox / "poor", archive)
    acme.sign(inbox / "forged", archive, keys=poor.workspace)
    acme.sign(inbox / "unknown", archive, organisation="Acmee")
    acme.sign(inbox / "other terms", archive, terms="0" * 64)
    acme.sign(inbox / "exact", archive, level="exact")
    acme.sign(inbox / "odd product", archive, "\x1b[2J")
    for name in ("no image", "half", "linked"):
        (acme.sign(inbox / name, archive) / "image.tar").unlink()
    with archive.open("rb") as whole:
        (inbox / "half/image.tar").write_bytes(whole.read(100_000))
    (inbox / "linked/image.tar").symlink_to(archive)
    for name in ("unsigned", "pipe", "huge", "garbage"):
        (acme.sign(inbox / name, archive) / "submission.json").unlink()
    os.mkfifo(inbox / "pipe/submission.json")
    (inbox / "huge/submission.json").write_bytes(
        b" " * 20_000 + (inbox / "exact/submission.json").read_bytes()
    )
    (inbox / "garbage/submission.json").write_bytes(b"\xff{")
    lines = ledger_lines(custodian)

    replies = evaluate()
    refused = ("foreign", "poor", "forged", "unknown", "other terms", "exact")
    assert statuses(replies) == {
        name: "refused" if name in refused else "damaged" for name in os.listdir(inbox)
    }
    assert ledger_lines(custodian) == lines and not list((tmp_path / "replies").rglob("*.json"))
    assert {reply.folder for reply in replies.values()} == set((tmp_path / "replies").iterdir())
    assert len({reply.folder for reply in replies.values()}) == len(replies)
    assert "has 1 of its budget" in message(replies["poor"]) and replies["poor"].folder.name.startswith(
        "Poor-b-"
    )
    assert "image.tar is not a whole" in message(replies["half"])
    # A stranger learns nothing of the holdouts, the teams or the machine, and can't write in a team's name.
    assert len({message(replies[name]) for name in ("foreign", "forged", "unknown")}) == 1
    assert replies["forged"].folder.name.startswith("_unverified-") and replies["forged"].organisation is None
    assert not any(str(tmp_path) in message(reply) for reply in replies.values())


def test_an_inbox_is_searched_within_limits(evaluate, inbox, custodian, tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "MAX_INSIDE", 20)
    odd = os.fsdecode(b"\xff\n\x1b[2J" + b"x" * 240)
    for name in ("", "team/v1", odd, "1/2/3/4/5", ".rsync-partial", "../outside"):
        (files.make_folder(inbox / name) / "submission.json").touch()
    for number in range(30):
        files.make_folder(inbox / "flood" / str(number))
    (inbox / "link").symlink_to(tmp_path / "outside")
    (inbox / "team/loop").symlink_to(inbox)
    (inbox / "sent.zip").touch()
    assert statuses(evaluate()) == {
        **dict.fromkeys([".", "team/v1", "\\udcff\\n\\x1b[2J" + "x" * 240], "damaged"),
        **dict.fromkeys(["1", "flood", "link", "sent.zip"], "skipped"),
    }
    with pytest.raises(harness.BadInput, match="lies inside"):
        evaluate(out="inbox/replies")
    monkeypatch.setattr(submissions, "MAX_ITEMS", 3)
    with pytest.raises(harness.BadInput, match="over 3 files"):
        evaluate()


def test_a_team_is_not_told_what_is_left_of_the_holdout(tmp_path, inbox, archive, monkeypatch):
    custodian = make_workspace(tmp_path / "custodian")
    make_team(custodian, tmp_path / "acme").sign(inbox / "a", archive)
    monkeypatch.setattr("harness.trust.budgets.Holdout.left", 7)
    [reply] = harness.evaluate_folder(inbox, out=tmp_path / "replies", workspace=custodian)
    assert reply.status == "refused" and "has 7 " in reply.error and "7" not in message(reply)


@pytest.mark.slow
def test_a_failed_rehearsal_is_not_repeated_and_the_rest_go_on(
    evaluate, inbox, acme, custodian, archive, broken_archive, tmp_path
):
    harness.seal(
        write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=500)), name="autumn", workspace=custodian
    )
    make_team(custodian, tmp_path / "beta", "Beta", "autumn").sign(inbox / "c", archive)
    acme.sign(inbox / "a", broken_archive)
    (acme.sign(inbox / "b", archive) / "image.tar").unlink()
    os.link(broken_archive, inbox / "b/image.tar")
    replies = evaluate()
    assert statuses(replies) == {"a": "failed", "b": "damaged", "c": "scored"}
    assert "did not start" in message(replies["a"]) and "signed for" in message(replies["b"])

    (inbox / "b/image.tar").unlink()
    os.link(archive, inbox / "b/image.tar")
    shutil.rmtree(replies["a"].folder)
    replies = evaluate()
    assert statuses(replies) == {"a": "failed", "b": "scored", "c": "scored"}
    assert "did not start" in message(replies["a"]) and not (replies["b"].folder / "message.txt").exists()
    assert (count(custodian, "rehearsal"), count(custodian, "charge")) == (1, 2)
    harness.publish(tmp_path / "site", workspace=custodian)
    harness.audit(tmp_path / "site", key=custodian.public_key)


@pytest.mark.slow
def test_an_image_runs_again_if_the_operator_says_so_or_its_result_is_withdrawn(
    evaluate, inbox, acme, custodian, archive
):
    acme.sign(inbox / "a", archive)
    acme.sign(inbox / "b", archive)
    assert statuses(evaluate()) == {"a": "scored", "b": "refused"}
    for _ in range(2):
        assert statuses(evaluate(again=True)) == {"a": "scored", "b": "scored"}
    acme.sign(inbox / "c", archive)
    assert evaluate()["c"].status == "refused"
    with custodian.ledger() as ledger:
        positions = list(ledger.read().runs)
    for position in positions:
        harness.withdraw_result(position, reason="The wrong machine.", workspace=custodian)
    replies = evaluate()
    assert (replies["c"].attestation.result.run, replies["a"].attestation.fate.reason) == (3, "withdrawn")


@pytest.mark.slow
def test_an_interrupted_run_is_resumed_before_the_teams_next(
    evaluate, inbox, acme, custodian, archive, monkeypatch
):
    acme.sign(inbox / "b", archive, "First")
    acme.sign(inbox / "c", archive, "Second")
    with monkeypatch.context() as patch:
        patch.setattr(charged_run.ChargedRun, "_release", lambda _: 1 / 0)
        replies = evaluate(again=True)
    assert statuses(replies) == {"b": "waiting", "c": "waiting"} and count(custodian, "charge") == 1
    assert message(replies["b"]) == message(replies["c"])
    acme.sign(inbox / "a", archive, "Sorts first")
    replies = evaluate(again=True)
    assert set(statuses(replies).values()) == {"scored"}
    assert [replies[name].attestation.result.run for name in "bac"] == [1, 2, 3]


@pytest.mark.slow
def test_a_rehearsal_that_fails_on_resuming_is_not_repeated(
    evaluate, inbox, acme, custodian, archive, tmp_path, monkeypatch
):
    acme.sign(inbox / "a", archive)
    with monkeypatch.context() as patch:
        patch.setattr(charged_run.ChargedRun, "_release", lambda _: 1 / 0)
        evaluate()
        patch.setattr(rehearsal, "fault_of_candidate", lambda *_: "crash")
        assert [evaluate()["a"].status for _ in range(3)] == ["waiting"] * 3
    assert count(custodian, "rehearsal") == 1
    harness.evaluate(archive, holdout="main", org="Acme", out=tmp_path / "x.json", workspace=custodian)
    assert evaluate()["a"].attestation.image.name == "Checker" and count(custodian, "charge") == 1


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_fault_at_any_write_loses_nothing(
    fault, inbox, acme, custodian, archive, tmp_path, another_machine
):
    acme.sign(inbox / "a", archive)
    (acme.sign(inbox / "b", archive) / "submission.json").unlink()
    for writes in itertools.count():
        another_machine()
        workspace = harness.Workspace(shutil.copytree(custodian.path, tmp_path / f"workspace-{writes}"))
        out = tmp_path / f"replies-{writes}"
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
                harness.evaluate_folder(inbox, out=out, workspace=workspace)
            finally:
                os._exit(next(counter) > writes)
        met_fault = os.waitpid(child, 0)[1]
        good, bad = harness.evaluate_folder(inbox, out=out, workspace=workspace)
        assert (good.status, bad.status, count(workspace, "charge")) == ("scored", "damaged", 1)
        assert harness.verify(good.folder / "attestation.json", key=workspace.public_key).checkpoint
        assert len(contents(out)) == 3 and not list(workspace.progress_file(0).parent.iterdir())
        if not met_fault:
            break
    assert writes > 8


@pytest.mark.slow
@pytest.mark.parametrize("outs", [("one", "one"), ("one", "two")])
def test_jobs_that_overlap_do_no_harm(outs, inbox, acme, custodian, archive, broken_archive, tmp_path):
    acme.sign(inbox / "a", archive)
    acme.sign(inbox / "b", broken_archive)
    command = [*HARNESS, "evaluate", inbox, "--workspace", custodian.path, "--json", "--out"]
    jobs = [subprocess.Popen([*command, tmp_path / out], stdout=subprocess.PIPE) for out in outs]
    printed = [json.loads(job.communicate()[0])["submissions"] for job in jobs]
    assert [job.returncode for job in jobs] == [1, 1]
    assert [[each["status"] for each in replies] for replies in printed] == [["scored", "failed"]] * 2
    assert sum(each["new"] for replies in printed for each in replies) == 2
    assert (count(custodian, "charge"), count(custodian, "rehearsal")) == (1, 1)
    assert contents(tmp_path / outs[0]) == contents(tmp_path / outs[1])


@pytest.mark.slow
def test_jobs_do_not_pile_up_behind_a_long_run(inbox, custodian, tmp_path):
    arguments = ["evaluate", inbox, "--workspace", custodian.path, "--out", tmp_path / "out"]
    with files.locked(files.make_folder(tmp_path / "out"), "the test"):
        second = subprocess.Popen([*HARNESS, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert b"Waiting" in second.stderr.readline()
        assert "already waits" in cli(*arguments, status=3).stderr
    assert second.communicate()[0] == b"There are no submissions.\n" and second.returncode == 0


@pytest.mark.slow
def test_the_released_workspace_takes_an_inbox_with_one_unlocking(inbox, archive, tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/vectors/workspace", tmp_path / "workspace")
    custodian = harness.Workspace(folder, passphrase="published test passphrase")
    for org in ("Acme", "Gamma"):
        make_team(custodian, tmp_path / org, org).sign(inbox / org, archive)
    asked, unlocked, unlock = [], [], Keyring.from_bytes
    monkeypatch.setattr(Keyring, "from_bytes", lambda *given: unlocked.append(1) or unlock(*given))
    fresh = harness.Workspace(folder, passphrase=lambda: asked.append(1) or "published test passphrase")
    replies = harness.evaluate_folder(inbox, out=tmp_path / "replies", workspace=fresh)
    assert ([reply.status for reply in replies], asked, unlocked) == (["scored"] * 2, [1], [1])
    harness.publish(tmp_path / "site", workspace=custodian)
    harness.audit(tmp_path / "site", key=custodian.public_key)
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        harness.evaluate_folder(
            inbox, out=tmp_path / "x", workspace=harness.Workspace(folder, passphrase="no")
        )


@pytest.mark.long
def test_a_wrong_passphrase_stops_the_inbox_and_blames_no_team(inbox, archive, engine, tmp_path):
    folder = shutil.copytree(ROOT / "tests/vectors/workspace", tmp_path / "workspace")
    custodian = harness.Workspace(folder, passphrase="published test passphrase")
    for org in ("Acme", "Gamma"):
        make_team(custodian, tmp_path / org, org).sign(inbox / org, archive)
    before, notices = (ledger_lines(custodian), sorted(engine.images(quiet=True))), []
    with pytest.raises(harness.BadInput, match="passphrase is wrong"):
        wrong = harness.Workspace(folder, passphrase="no")
        harness.evaluate_folder(inbox, out=tmp_path / "replies", workspace=wrong, on_notice=notices.append)
    assert (ledger_lines(custodian), sorted(engine.images(quiet=True))) == before and len(notices) == 1
    assert all(b"has no result yet" in said for said in contents(tmp_path / "replies").values())


@pytest.mark.slow
def test_the_command_reports_each_submission(inbox, acme, custodian, archive, tmp_path):
    acme.sign(inbox / "a", archive)
    options = ["--out", tmp_path / "replies", "--workspace", custodian.path]
    [reply] = cli_json("evaluate", inbox / "a", *options)["submissions"]
    asked = cli_json("verify", reply["attestation"], "--key", custodian.public_key)["submission"]
    assert (asked["organisation"], asked["product"], reply["fate"]["ranked"]) == ("Acme", "Checker", True)
    (files.make_folder(inbox / os.fsdecode(b"\xff\n\x1b")) / "image.tar").touch()
    assert len(cli_json("evaluate", inbox, *options, status=2)["submissions"]) == 2
    text = cli("evaluate", inbox, *options, status=2).stdout
    assert "a: scored earlier" in text and "1 scored, 1 damaged" in text and "\x1b" not in text
    assert "Leave --org out" in cli("evaluate", inbox, "--org", "Acme", *options, status=2).stderr
    assert "needs --holdout and --org" in cli("evaluate", archive, *options, status=2).stderr
