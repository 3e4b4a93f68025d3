"""Withdrawing and voiding, and what each step that can't be undone does when it is declined or interrupted."""

import errno
import itertools
import os
import pty
import resource
import shutil
import subprocess

import pytest

import harness
import support
from harness.custody.ledger import Ledger, Writer
from harness.report.ledger import listing_text
from support import enter_run, fixture_rows, make_workspace
from support.corrections import enter_answered_run, relabelled, reseal


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "custodian")


@pytest.fixture
def card(tmp_path):
    return harness.init("Team", locked=False, workspace=tmp_path / "team").card


def runs(ws):
    return harness.list_ledger(workspace=ws).runs


def audited(ws):
    harness.publish(ws.path / "site", workspace=ws)
    return harness.audit(ws.path / "site", key=ws.public_key).ledger


def test_a_withdrawal_hides_nothing_and_refunds_nothing(ws):
    enter_run(ws)
    enter_run(ws, image="wrong:1")
    before, said, reason = harness.list_ledger(workspace=ws), [], "صورة خاطئة " + "x" * 400
    entry = before.runs[1].entry
    for _ in range(2):
        harness.withdraw_result(entry, reason=f" {reason}\n", confirm=said.append, workspace=ws)
    after = harness.list_ledger(workspace=ws)
    assert len(said) == 1 and "run 2 of Acme on main (wrong:1" in said[0]
    assert (after.entries, after.holdouts) == (before.entries + 1, before.holdouts)
    assert [run.fate.reason for run in after.runs] == [None, "withdrawn"]
    assert f"Entry {entry} (Acme, main) was withdrawn on {support.today()}: {reason}" in listing_text(after)
    assert len(audited(ws).attestations) == 2
    with pytest.raises(harness.Refused, match="can't be changed"):
        harness.withdraw_result(entry + 1, reason="Another", workspace=ws)


def test_a_rescore_is_listed_at_no_cost_to_the_team_and_withdrawn_with_its_run(ws):
    enter_answered_run(ws)
    [spend] = harness.list_ledger(workspace=ws).holdouts[0].organisations
    reseal(ws, relabelled(fixture_rows(), 0))
    [made] = harness.rescore("main", reason="A label was wrong.", workspace=ws).rescored
    listing, said = harness.list_ledger(workspace=ws), []
    run, rescore = listing.runs
    assert (rescore.rescores, rescore.edition, listing.holdouts[0].organisations) == (run.entry, 2, [spend])
    assert f"rescore at entry {made.entry}: A label was wrong." in listing_text(listing)
    harness.withdraw_result(made.entry, reason="Why", confirm=said.append, workspace=ws)
    assert f"at entries {run.entry}, {made.entry}" in said[0]
    assert [each.entry for each in harness.list_ledger(workspace=ws).withdrawals] == [run.entry, made.entry]
    audited(ws)


def test_only_a_result_is_withdrawn_by_the_owner_for_a_plain_reason(ws, card, tmp_path):
    enter_run(ws)
    enter_run(ws, status=None)
    scored, unfinished = (run.entry for run in runs(ws))
    harness.share(card, holdout="main", workspace=ws)
    partner = harness.Workspace(ws.path, keys=card.parent)
    for entry, reason, where, cause in [
        (unfinished, "Why", ws, "ledger void"),
        (scored, "Why", partner, "wrong keys"),
        *((entry, "Why", ws, "not a run") for entry in (-1, 0, 99)),
        *((scored, reason, ws, "The reason is") for reason in ("", " \u200b", "x" * 501, "a\x1b[2J")),
    ]:
        with pytest.raises(harness.HarnessError, match=cause):
            harness.withdraw_result(entry, reason=reason, workspace=where)
    with pytest.raises(harness.Refused, match="ledger withdraw"):
        harness.void_run(scored, workspace=ws)
    harness.agree("Team", holdout="main", self_run=card, out=tmp_path / "grant", workspace=ws)
    pilot = harness.Workspace(tmp_path / "team")
    harness.accept(tmp_path / "grant", key=ws.public_key, workspace=pilot)
    enter_run(pilot, org="Team")
    with pytest.raises(harness.Refused, match="Only its custodian"):
        harness.withdraw_result(runs(pilot)[0].entry, reason="Why", workspace=pilot)


@pytest.mark.slow
def test_a_released_workspace_with_locked_keys_can_do_it_all(card, tmp_path):
    folder = shutil.copytree(support.ROOT / "tests" / "vectors" / "workspace", tmp_path / "workspace")
    ws = harness.Workspace(folder, passphrase="published test passphrase")
    before = harness.list_ledger(workspace=ws)
    [public], [lent] = before.public_runs, (run.entry for run in before.runs if run.operator == "pilot")
    harness.void_run(before.runs[-1].entry, workspace=ws)
    for entry in (before.runs[0].entry, public, lent):
        harness.withdraw_result(entry, reason="A mistake", workspace=ws)
    agreed = harness.agree(
        "Acme", holdout="main", runs=9, card=card, terms=card, out=tmp_path / "out", workspace=ws
    )
    assert (agreed.runs_used, agreed.runs_left) == (7, 2)
    with pytest.raises(harness.Refused, match="looks like"):
        harness.agree("موسسه التحقق", holdout="main", workspace=ws)
    harness.revoke("Acme", holdout="main", workspace=ws)
    after = harness.list_ledger(workspace=ws)
    assert [each.holdout for each in after.withdrawals] == ["main", None, "lent"]
    assert audited(ws).fates[public].reason == "withdrawn"


COMMANDS = {
    "team": lambda ws, card, **options: harness.agree(
        "Other", holdout="main", runs=2, card=card, terms=card, out=ws.path / "out", workspace=ws, **options
    ),
    "pilot": lambda ws, card, **options: harness.agree(
        "Other", holdout="main", self_run=card, terms=card, out=ws.path / "out", workspace=ws, **options
    ),
    "revoke": lambda ws, _, **options: harness.revoke("Acme", holdout="main", workspace=ws, **options),
    "withdraw": lambda ws, _, **options: harness.withdraw_result(3, reason="Why", workspace=ws, **options),
    "void": lambda ws, _, **options: harness.void_run(5, workspace=ws, **options),
}


@pytest.fixture
def used(ws):
    enter_run(ws)
    enter_run(ws, status=None)
    return ws


def state(ws):
    listing = harness.list_ledger(workspace=ws)
    return listing.holdouts, listing.runs, sorted(path.name for path in (ws.path / "out").rglob("*"))


@pytest.mark.parametrize("name", COMMANDS)
def test_declining_changes_nothing(used, card, name):
    def decline(text):
        raise harness.Refused(text)

    before = state(used)
    with pytest.raises(harness.Refused, match=r"^This "):
        COMMANDS[name](used, card, confirm=decline)
    assert state(used) == before


def break_at(step, fault):
    """In a child process: fail at this one of the flushes, the checkpoints and the ends of a commit."""
    count = itertools.count()

    def breaking(function):
        def wrapper(*arguments):
            if next(count) == step:
                if fault == "kill":
                    os._exit(9)
                resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # SQLite writes past Python.
                if function is fsync:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*arguments)

        return wrapper

    fsync = os.fsync
    os.fsync, Writer.checkpoint, Ledger.__exit__ = map(breaking, (fsync, Writer.checkpoint, Ledger.__exit__))
    return count


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_that_is_stopped_at_any_write_can_be_repeated(
    used, card, tmp_path, another_machine, name, fault
):
    clean = harness.Workspace(shutil.copytree(used.path, tmp_path / "clean"))
    COMMANDS[name](clean, card)
    for step in itertools.count():
        another_machine()
        ws = harness.Workspace(shutil.copytree(used.path, tmp_path / str(step)))
        if (child := os.fork()) == 0:
            status = 1
            try:
                count = break_at(step, fault)
                COMMANDS[name](ws, card)
                status = 9 if next(count) > step else 0
            except harness.NotReady as error:
                status = 9 if "space" in error.next_step else 1
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == 0:
            break
        assert status == 9
        COMMANDS[name](ws, card)
        assert state(ws) == state(clean)
        audited(ws)
    assert step >= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "agree Other --holdout main --runs 3",
        "agree Other --holdout main --self-run ../team/keys/card.json --out out",
        "revoke Acme --holdout main",
        "ledger withdraw 3 --reason Why",
        "ledger void 5",
    ],
)
def test_on_a_terminal_the_command_asks_first(used, card, command):
    def answer(typed, *options):
        ours, theirs = pty.openpty()
        os.write(ours, typed)
        arguments = [*support.HARNESS, *command.split(), *options]
        done = subprocess.run(arguments, cwd=used.path, stdin=theirs, stderr=theirs, timeout=60)
        os.close(ours)
        os.close(theirs)
        return done.returncode

    before = state(used)
    assert answer(b"n\n") == 4 and state(used) == before
    assert answer(b"\x04") == 130 and state(used) == before
    assert answer(b"", "--yes") == 0 and state(used) != before
