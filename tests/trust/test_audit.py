"""The ledger, and what an audit catches even when the custodian signs it."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import harness
from harness import published
from harness.custody.keys import KeySet
from harness.models import to_bytes
from harness.trust import entries, merkle
from harness.trust.audit import audit_ledger
from harness.trust.checkpoint import Checkpoint
from harness.trust.publication import Publication
from support import cli, cli_json, enter_run, make_workspace

OPEN, SEAL, AGREE, CHARGE, FINISH, UNFINISHED = range(6)


@pytest.fixture
def ws(tmp_path):
    workspace = make_workspace(tmp_path / "custodian", budget_bits=36)
    enter_run(workspace, {"false_pass": 3, "not_failed": 3})
    enter_run(workspace, status=None)
    return workspace


@pytest.fixture
def site(ws, tmp_path):
    harness.publish(tmp_path / "site", workspace=ws)
    return tmp_path / "site"


def audit_as_signed_by_the_owner(ws, change):
    """Audit a history that the owner rewrote and signed afresh."""
    with ws.ledger() as ledger:
        original, origin = ledger.publication(), ledger.read().origin
    lines, attachments = [json.loads(line) for line in original.lines], dict(original.attachments)
    change(lines, attachments)
    tree, keys = merkle.Tree(), ws.keyring().sets[0]
    encoded = [to_bytes(line) for line in lines]
    for line in encoded:
        tree.append(line)
    note = Checkpoint(origin, len(tree), tree.root(len(tree))).sign(keys.log_key)
    return audit_ledger(Publication(encoded, note, attachments), [keys.party.signing_key])


def test_an_untouched_history_passes_that_audit(ws):
    audited = audit_as_signed_by_the_owner(ws, lambda lines, attachments: None)
    assert [run.status for run in audited.history.runs.values()] == ["scored", "void"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines, _: lines.pop(CHARGE), "needs an unfinished charge"),
        (lambda lines, _: lines.pop(AGREE), "no agreement"),
        (lambda lines, _: lines.append(lines[UNFINISHED]), "0 of its budget"),
        (lambda lines, _: lines.append(lines[FINISH]), "needs an unfinished charge"),
        (lambda lines, _: lines.append(lines[AGREE]), "count up"),
        (lambda lines, _: lines.append(lines[SEAL]), "revisions count up"),
        (lambda lines, _: lines.append(lines[OPEN]), "opens once"),
        (lambda lines, _: lines[UNFINISHED]["disclosure"].update(bits=1), "full cost"),
        (lambda lines, _: lines[UNFINISHED]["terms"].update(run=1), "next run number"),
        (lambda lines, _: lines[UNFINISHED]["terms"].update(date="2999-01-01"), "expired"),
        (lambda lines, _: lines[UNFINISHED]["terms"]["sandbox"].update(network="host"), "sandbox"),
        (lambda lines, _: lines[CHARGE]["image"].update(name="other"), "does not match the charge"),
        (lambda lines, _: lines[FINISH].update(status="void"), "does not match the charge"),
        (lambda _, attachments: attachments.clear(), "attestation is missing"),
        (lambda lines, _: lines.__delitem__(slice(CHARGE, None)), "no entry for"),
    ],
)
def test_the_owners_signature_does_not_excuse_a_broken_rule(ws, change, cause):
    with pytest.raises(harness.CheckFailed, match=cause):
        audit_as_signed_by_the_owner(ws, change)


def test_a_charge_hidden_from_the_published_ledger_is_caught(ws, site):
    lines = (site / "ledger.jsonl").read_bytes().splitlines(keepends=True)
    (site / "ledger.jsonl").write_bytes(b"".join(lines[:UNFINISHED]))
    assert "changed or hidden" in cli("audit", site, "--key", ws.public_key, status=1).stderr


def test_a_swapped_attestation_or_another_key_is_caught(ws, site, tmp_path):
    other = make_workspace(tmp_path / "other")
    with pytest.raises(harness.CheckFailed, match="not this key's"):
        harness.audit(site, key=other.public_key)
    (site / published.attestation_path(FINISH)).write_bytes(enter_run(other).signed.bundle.to_bytes())
    with pytest.raises(harness.CheckFailed, match="not the one that it names"):
        harness.audit(site, key=ws.public_key)


def test_since_proves_growth_and_catches_a_rollback_or_a_fork(ws, tmp_path, another_machine):
    backup = harness.Workspace(shutil.copytree(ws.path, tmp_path / "backup"))
    harness.agree("Second", holdout="main", workspace=ws)
    (tmp_path / "held.json").write_bytes(enter_run(ws, org="Second").signed.bundle.to_bytes())
    harness.publish(tmp_path / "site", workspace=ws)
    kept = shutil.copy(tmp_path / "site" / "checkpoint", tmp_path / "kept")
    harness.rotate(workspace=ws)
    harness.publish(tmp_path / "site", workspace=ws)
    held = ("--since", kept, "--includes", tmp_path / "held.json")
    assert cli_json("audit", tmp_path / "site", "--key", ws.public_key, *held)["since"]["size"] == 9

    another_machine()
    with pytest.raises(harness.BadInput, match="does not continue"):
        harness.publish(tmp_path / "site", workspace=backup)
    for grown_by, refusal in ((0, "is older than"), (5, "has forked")):
        for number in range(grown_by):
            harness.agree(f"Filler {number}", holdout="main", workspace=backup)
        harness.publish(tmp_path / "fork", workspace=backup)
        with pytest.raises(harness.CheckFailed, match=refusal):
            harness.audit(tmp_path / "fork", key=backup.public_key, since=kept)
    with pytest.raises(harness.CheckFailed, match="not in this ledger"):
        harness.audit(tmp_path / "fork", key=backup.public_key, includes=[tmp_path / "held.json"])


def test_the_database_is_append_only_and_nothing_is_signed_over_an_outsiders_entry(ws):
    with closing(sqlite3.connect(ws.ledger_file)) as db, db:
        for statement in ("DELETE FROM entries WHERE position = 5", "UPDATE entries SET line = x'00'"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                db.execute(statement)
        db.execute(
            "INSERT INTO entries VALUES (6, ?)", (entries.to_line(entries.Public(attestation="0" * 64)),)
        )
    with pytest.raises(harness.CheckFailed, match="changed outside"):
        harness.agree("Other", holdout="main", workspace=ws)


def test_a_lost_attestation_is_written_out_again_and_an_unfinished_run_can_be_closed(ws):
    here = {"cwd": ws.path}
    runs = cli_json("ledger", **here)["runs"]
    assert [(run["entry"], run["status"], run["open"]) for run in runs] == [
        (3, "scored", False),
        (5, "void", True),
    ]
    cli("ledger", "export", CHARGE, "--out", "found.json", **here)
    assert harness.verify(ws.path / "found.json", key=ws.public_key).checkpoint.size == FINISH + 1
    assert "unfinished" in cli("ledger", "export", UNFINISHED, "--out", "void.json", status=2, **here).stderr
    cli("ledger", "void", UNFINISHED, **here)
    harness.export_attestation(UNFINISHED, out=ws.path / "void.json", workspace=ws)
    assert harness.verify(ws.path / "void.json", key=ws.public_key).attestation.result.status == "void"
    with pytest.raises(harness.Refused, match="ledger withdraw"):
        harness.void_run(CHARGE, workspace=ws)


def test_a_damaged_or_later_ledger_is_named(ws):
    with closing(sqlite3.connect(ws.ledger_file)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(harness.BadInput, match="later version"):
        harness.list_ledger(workspace=ws)
    ws.ledger_file.write_bytes(b"not a database" * 100)
    with pytest.raises(harness.BadInput, match="damaged"):
        harness.list_ledger(workspace=ws)


def test_a_forged_co_custodian_never_gets_the_holdout_encrypted_to_them(ws):
    outsider = KeySet.generate("Outsider")
    with ws.ledger() as ledger:
        history = ledger.read()
    current = history.holdout("main").current
    forged = current.predicate.model_copy(update={"revision": 2, "co_custodians": (outsider.party,)})
    line = entries.to_line(entries.Seal(manifest=outsider.sign(current.subject, forged)))
    history.tree.append(line)
    note = Checkpoint(history.origin, 7, history.tree.root(7)).sign(outsider.log_key)
    with closing(sqlite3.connect(ws.ledger_file)) as db, db:
        db.execute("INSERT INTO entries VALUES (6, ?)", (line,))
        db.execute("INSERT INTO checkpoints VALUES (7, ?)", (note,))
    with pytest.raises(harness.CheckFailed, match="manifest was not signed"):
        harness.reseal(name="main", workspace=ws)


def test_a_ledger_continued_with_a_former_key_fails_under_the_new_one(ws, site, tmp_path, another_machine):
    stolen = harness.Workspace(shutil.copytree(ws.path, tmp_path / "stolen"))
    harness.rotate(workspace=ws)
    another_machine()
    harness.agree("Thief", holdout="main", workspace=stolen)
    harness.publish(tmp_path / "forged", workspace=stolen)
    with pytest.raises(harness.CheckFailed, match="lacks the rotation"):
        harness.audit(tmp_path / "forged", key=ws.public_key, since=site / "checkpoint")
