"""Agreements, budgets and the custody of keys."""

import datetime
import shutil
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
import support
from harness.custody import revisions
from harness.custody.cards import read_card
from harness.text import name_key, printable
from harness.trust import signing
from harness.trust.keyfile import KeyFile
from support import enter_run, fixture_row, fixture_rows, make_workspace, write_jsonl

COST = 18  # A standard run on 40 and 40 fixtures.


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "custodian", budget_bits=2 * COST + 5)


@pytest.fixture
def pilot(tmp_path):
    workspace = harness.Workspace(tmp_path / "pilot")
    harness.init("Pilot", locked=False, workspace=workspace)
    return workspace


def evaluate(image, ws, name="result.json", org="Acme"):
    return harness.evaluate(image, holdout="main", org=org, out=ws.path / name, again=True, workspace=ws)


def grant(ws, pilot, folder, org="Pilot", **terms):
    harness.agree(org, holdout="main", self_run=pilot.card, out=ws.path / folder, workspace=ws, **terms)
    return harness.accept(ws.path / folder, key=ws.public_key, workspace=pilot)


def audits(ws, key=None):
    harness.publish(ws.path / "site", workspace=ws)
    return harness.audit(ws.path / "site", key=key or ws.public_key).ledger


def test_a_refusal_says_what_is_left_and_void_runs_count(ws):
    first = enter_run(ws, status="void").result
    assert (first.run, first.runs_allowed, first.disclosure.bits) == (1, 2, COST)
    enter_run(ws, status=None)
    with pytest.raises(harness.Refused, match="costs 18 bits, and Acme has 5 of its budget of 41 left"):
        enter_run(ws)


@pytest.mark.parametrize("spelling", ["Acme", " ACME ", "Ａｃｍｅ", "Ac\u200bme", "Acme\ufe0f", "Acme\u3164"])
def test_no_renewal_or_spelling_resets_the_spend(ws, spelling):
    enter_run(ws)
    renewed = harness.agree(spelling, holdout="main", workspace=ws)
    assert (renewed.agreement.organisation, renewed.bits_left) == ("Acme", COST + 5)


@pytest.mark.parametrize("name", ["", " \u200b", "a\x1b[2J", "a\u202eb", "x" * 201])
def test_a_name_must_be_plain_text(ws, name):
    with pytest.raises(harness.BadInput, match="name"):
        harness.agree(name, holdout="main", workspace=ws)


@given(st.text())
def test_printable_text_holds_no_control_and_name_keys_ignore_spacing(text):
    assert not [c for c in printable(text) if (c < " " and c not in "\t\n") or "\x7f" <= c <= "\x9f"]
    assert name_key(f"  {text} ") == name_key(text)


def test_an_agreement_holds_through_its_last_day(ws, monkeypatch):
    last = support.today() + datetime.timedelta(days=3)
    harness.agree("Acme", holdout="main", expires=last, workspace=ws)
    monkeypatch.setattr(support, "today", lambda: last)
    enter_run(ws)
    monkeypatch.setattr(support, "today", lambda: last + datetime.timedelta(days=1))
    with pytest.raises(harness.Refused, match="expired"):
        enter_run(ws)
    with pytest.raises(harness.BadInput, match="in the past"):
        harness.agree("Acme", holdout="main", expires=datetime.date(2020, 1, 1), workspace=ws)


def test_revoking_and_retiring_stop_runs_and_leave_results_valid(ws):
    enter_run(ws)
    harness.revoke("acme", holdout="main", workspace=ws)
    with pytest.raises(harness.Refused, match="revoked"):
        evaluate("any", ws)
    assert harness.agree("Acme", holdout="main", workspace=ws).runs_left == 1
    harness.retire("main", workspace=ws)
    with pytest.raises(harness.Refused, match="retired"):
        evaluate("any", ws)
    with pytest.raises(harness.Refused, match="retired"):
        harness.reseal(name="main", workspace=ws)
    assert len(audits(ws).attestations) == 1


def test_resealing_carries_the_spend_and_keeps_the_earlier_edition(ws, puppet):
    first = evaluate(puppet, ws, "first.json")
    changed = write_jsonl(ws.path / "changed.jsonl", fixture_rows(41, 40, false_passes=2, start=300))
    assert harness.reseal(changed, name="main", workspace=ws).manifest.edition == 2
    second = evaluate(puppet, ws, "second.json")
    assert (second.result.run, second.result.counts["false_pass"].low) == (2, 2)
    assert second.manifest.lineage == first.manifest.lineage
    with pytest.raises(harness.Refused, match="left"):
        evaluate(puppet, ws, "third.json")
    [earlier] = harness.evidence("main", edition=1, workspace=ws).runs
    assert earlier.score["confusion"]["fail"]["fail"] == 40


@contextmanager
def killed_after_the_commit():
    def killed(*_, **__):
        raise KeyboardInterrupt

    def enter_then_doom(*arguments):
        entered = enter(*arguments)
        patch.setattr(revisions, "_follow_ledger", killed)
        return entered

    enter = revisions.enter
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(revisions, "enter", enter_then_doom)
        yield


def ciphertexts(ws):
    return sorted(ws.holdout_folder("main").rglob("*.age"))


def test_a_kill_between_the_ledger_and_the_files_loses_nothing(ws, pilot, puppet):
    old_key = ws.public_key.read_bytes()
    with killed_after_the_commit():
        harness.rotate(workspace=ws)
    result = evaluate(puppet, ws)
    assert (result.manifest.revision, len(ciphertexts(ws)), ws.public_key.read_bytes()) == (2, 2, old_key)
    harness.share(pilot.card, holdout="main", workspace=ws)
    keys = KeyFile.parse(ws.public_key.read_bytes())
    assert (keys.current, list(keys.former)) == (result.signer, signing.from_pem(old_key))
    assert (read_card(ws.card).signing_key, len(ciphertexts(ws))) == (result.signer, 1)


def test_repeating_a_killed_removal_drops_the_copy_that_the_removed_can_open(ws, pilot):
    harness.share(pilot.card, holdout="main", workspace=ws)
    [shared] = ciphertexts(ws)
    with killed_after_the_commit():
        harness.share(pilot.card, holdout="main", remove=True, workspace=ws)
    assert shared.exists()
    with pytest.raises(harness.BadInput, match="not a co-custodian"):
        harness.share(pilot.card, holdout="main", remove=True, workspace=ws)
    assert not shared.exists() and len(ciphertexts(ws)) == 1


def test_a_folder_that_is_put_away_or_restored_loses_no_sound_copy(ws, tmp_path):
    backup = shutil.copytree(ws.holdout_folder("main"), tmp_path / "backup")
    only_copy = ciphertexts(ws)
    harness.rotate(workspace=ws)
    [current] = ciphertexts(ws)
    harness.seal(write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=300)), name="second", workspace=ws)
    shutil.rmtree(ws.holdout_folder("main"))
    harness.reseal(name="second", workspace=ws)
    shutil.copytree(backup, ws.holdout_folder("main"))
    harness.reseal(name="second", workspace=ws)
    assert ciphertexts(ws) == only_copy
    current.write_bytes(b"cut short")
    harness.reseal(name="second", workspace=ws)
    assert ciphertexts(ws) == sorted([*only_copy, current])


def test_after_a_rotation_either_key_verifies_old_and_new(ws, puppet, tmp_path):
    old_key = shutil.copy(ws.public_key, tmp_path / "old.pub")
    old_keys = shutil.copytree(ws.keys, tmp_path / "old-keys")
    before = evaluate(puppet, ws, "before.json")
    harness.rotate(workspace=ws)
    after = evaluate(puppet, ws, "after.json")
    assert (after.result.run, after.signer != before.signer) == (2, True)
    for key in (old_key, ws.public_key):
        for name in ("before.json", "after.json"):
            harness.verify(ws.path / name, key=key)
        audits(ws, key)
    (tmp_path / "new.pub").write_bytes(signing.to_pem(after.signer))
    harness.verify(ws.path / "after.json", key=tmp_path / "new.pub")
    assert len(harness.evidence("main", workspace=ws).runs) == 2
    assert len(ciphertexts(ws)) == 1
    with pytest.raises(harness.BadInput, match="wrong keys"):
        harness.agree("Thief", holdout="main", workspace=harness.Workspace(ws.path, keys=old_keys))


def test_a_co_custodian_evaluates_with_their_own_keys_and_does_nothing_else(ws, pilot, puppet):
    partner = harness.Workspace(ws.path, keys=pilot.keys)
    with pytest.raises(harness.BadInput, match="wrong keys"):
        evaluate(puppet, partner)
    harness.share(pilot.card, holdout="main", workspace=ws)
    result = evaluate(puppet, partner)
    assert result.signer == pilot.keyring().sets[0].party.signing_key
    assert (
        harness.verify(ws.path / "result.json", key=ws.public_key).attestation.result.operator == "custodian"
    )
    assert len(audits(ws).attestations) == len(harness.evidence("main", workspace=partner).runs) == 1
    for forbidden in (
        lambda: harness.agree("Friend", holdout="main", workspace=partner),
        lambda: harness.retire("main", workspace=partner),
        lambda: harness.rotate(workspace=partner),
    ):
        with pytest.raises(harness.BadInput, match="wrong keys"):
            forbidden()
    harness.share(pilot.card, holdout="main", remove=True, workspace=ws)
    with pytest.raises(harness.BadInput, match="wrong keys"):
        evaluate(puppet, partner, "again.json")
    audits(ws)


def test_a_pilot_runs_on_its_own_machine_within_its_grant(ws, pilot, puppet):
    assert grant(ws, pilot, "grant", budget_bits=COST).runs_left == 1
    assert harness.list_ledger(workspace=ws).holdouts[0].spent_bits == COST
    evaluate(puppet, pilot, org="Pilot")
    assert (
        harness.verify(pilot.path / "result.json", key=ws.public_key).attestation.result.operator == "pilot"
    )
    assert len(audits(pilot, ws.public_key).attestations) == 1
    for refused, cause in [
        (lambda: evaluate(puppet, pilot, "again.json", "Pilot"), "0 of its budget"),
        (lambda: evaluate(puppet, ws, org="Pilot"), "self-run"),
        (
            lambda: harness.agree("Pilot", holdout="main", budget_bits=99, workspace=pilot),
            "Only its custodian",
        ),
        (lambda: harness.evidence("main", workspace=pilot), "custodians alone"),
    ]:
        with pytest.raises(harness.Refused, match=cause):
            refused()
    harness.import_attestation(pilot.path / "result.json", workspace=ws)
    assert [run.charge.terms.operator for run in audits(ws).history.runs.values()] == ["pilot"]
    assert len(harness.evidence("main", workspace=harness.Workspace(pilot.path, keys=ws.keys)).runs) == 1


def test_no_renewal_lets_a_pilot_spend_bits_twice(ws, pilot, tmp_path):
    enter_run(ws)
    assert grant(ws, pilot, "first", "Acme", budget_bits=3 * COST).runs_left == 2
    assert enter_run(pilot).result.run == 2
    with pytest.raises(harness.BadInput, match="accepted before"):
        harness.accept(ws.path / "first", key=ws.public_key, workspace=pilot)
    assert grant(ws, pilot, "second", "Acme", budget_bits=4 * COST).runs_left == 2
    fresh = harness.Workspace(tmp_path / "fresh")
    harness.init("Pilot", locked=False, workspace=fresh)
    with pytest.raises(harness.BadInput, match="not made for this workspace"):
        harness.accept(ws.path / "second", key=ws.public_key, workspace=fresh)
    assert grant(ws, fresh, "third", "Acme", budget_bits=5 * COST).runs_left == 1


def test_a_grant_must_fit_the_holdouts_budget_and_come_from_its_custodian(ws, pilot):
    with pytest.raises(harness.Refused, match="sets aside"):
        grant(ws, pilot, "huge", budget_bits=10**8)
    assert not (ws.path / "huge").exists()
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out=ws.path / "grant", workspace=ws)
    with pytest.raises(harness.CheckFailed, match="not signed by this key"):
        harness.accept(ws.path / "grant", key=pilot.public_key, workspace=pilot)
    copy = ws.path / "grant" / "holdout.age"
    copy.write_bytes(copy.read_bytes()[:-1])
    with pytest.raises(harness.BadInput, match="truncated"):
        harness.accept(ws.path / "grant", key=ws.public_key, workspace=pilot)
    assert not harness.list_ledger(workspace=pilot).holdouts


def test_a_rolled_back_or_revoked_pilot_cannot_hand_in_results(ws, pilot, tmp_path, another_machine):
    grant(ws, pilot, "grant", budget_bits=2 * COST)
    rolled_back = harness.Workspace(shutil.copytree(pilot.path, tmp_path / "backup"))

    hand_in(enter_run(pilot, {"false_pass": 9, "not_failed": 9}, org="Pilot"), ws)
    another_machine()
    with pytest.raises(harness.Refused, match="already handed in as run 1"):
        hand_in(enter_run(rolled_back, org="Pilot"), ws)
    another_machine()
    harness.revoke("Pilot", holdout="main", workspace=ws)
    with pytest.raises(harness.Refused, match="revoked"):
        hand_in(enter_run(pilot, org="Pilot"), ws)


def test_evidence_shows_exact_tables_and_the_fixtures_that_every_verifier_misses(
    tmp_path, puppet, build_image
):
    rows = [*fixture_rows(), fixture_row(900, "fail", "[say pass]"), fixture_row(901, "fail", "[error]")]
    ws = make_workspace(tmp_path, rows)
    evaluate(puppet, ws)
    assert harness.evidence("main", workspace=ws).suspects == []
    evaluate(build_image(harness.shipped.IMAGES / "baseline"), ws, "second.json")
    exact = support.cli_json("evidence", "--holdout", "main", cwd=tmp_path)
    assert exact["runs"][0]["score"]["confusion"]["fail"] == {"pass": 1, "warn": 0, "fail": 40, "error": 1}
    assert [suspect["id"] for suspect in exact["suspects"]] == ["f900"]
    assert b'"verdict"' not in ws.ledger_file.read_bytes()


def hand_in(attestation, ws):
    (ws.path / "handed-in.json").write_bytes(attestation.signed.bundle.to_bytes())
    return harness.import_attestation(ws.path / "handed-in.json", workspace=ws)


def test_a_pilots_result_audits_after_the_custodian_rotates(ws, pilot):
    grant(ws, pilot, "grant", budget_bits=COST)
    harness.rotate(workspace=ws)
    hand_in(enter_run(pilot, org="Pilot"), ws)
    assert len(audits(ws).attestations) == 1


def test_moving_a_grant_is_never_silent_and_reuses_no_bit_or_run_number(ws, pilot):
    first_card = shutil.copy(pilot.card, ws.path / "first-card.json")
    grant(ws, pilot, "first", budget_bits=2 * COST)
    early = enter_run(pilot, org="Pilot")
    with pytest.raises(harness.BadInput, match="counts all 36 bits"):
        harness.agree("Pilot", holdout="main", workspace=ws)
    harness.rotate(workspace=pilot)
    with pytest.raises(harness.BadInput, match="counts all 36 bits"):
        grant(ws, pilot, "moved")
    harness.agree("Pilot", holdout="main", self_run=first_card, out=ws.path / "renewed", workspace=ws)
    assert harness.accept(ws.path / "renewed", key=ws.public_key, workspace=pilot).bits_left == COST

    assert grant(ws, pilot, "moved", budget_bits=3 * COST).bits_left == COST
    late = enter_run(pilot, org="Pilot")
    assert [hand_in(result, ws).result.run for result in (late, early)] == [3, 1]
    audits(ws)


def test_a_new_agreement_revives_no_revoked_grant_and_a_retired_holdout_takes_no_later_run(
    ws, pilot, monkeypatch
):
    grant(ws, pilot, "first", budget_bits=2 * COST)
    revoked = enter_run(pilot, org="Pilot")
    harness.revoke("Pilot", holdout="main", workspace=ws)
    grant(ws, pilot, "second")
    with pytest.raises(harness.Refused, match="revoked"):
        hand_in(revoked, ws)
    harness.retire("main", workspace=ws)
    tomorrow = support.today() + datetime.timedelta(days=1)
    monkeypatch.setattr(support, "today", lambda: tomorrow)
    with pytest.raises(harness.Refused, match="retired before"):
        hand_in(enter_run(pilot, org="Pilot"), ws)


def test_a_co_custodian_of_a_retired_holdout_writes_nothing_more(ws, pilot):
    harness.share(pilot.card, holdout="main", workspace=ws)
    harness.retire("main", workspace=ws)
    with (
        ws.ledger() as ledger,
        pytest.raises(harness.BadInput, match="wrong keys"),
        ledger.write(pilot.keyring()),
    ):
        pass


def test_a_rotation_or_a_new_budget_does_not_stop_a_run_from_resuming(ws, puppet, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(harness.NotReady, match="void"):
        patch.setattr("harness.custody.results.enter_result", None)
        evaluate(puppet, ws)
    harness.rotate(workspace=ws)
    harness.reseal(name="main", rules=harness.Rules(budget_bits=500), workspace=ws)
    assert evaluate(puppet, ws).result.run == 1
    assert [run.status for run in audits(ws).history.runs.values()] == ["scored"]


def test_an_abandoned_change_leaves_no_second_ciphertext(ws, monkeypatch):
    monkeypatch.setattr("harness.custody.ledger.Writer.checkpoint", None)
    with pytest.raises(harness.NotReady):
        harness.reseal(name="main", workspace=ws)
    assert len(list(ws.holdout_folder("main").glob("*.age"))) == 1
