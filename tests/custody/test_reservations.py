"""Budgets are set in runs, and a promised run can always be had."""

import datetime
import re

import pytest

import harness
import support
from harness.custody import reservations, revisions
from harness.report.custody import agreed_text
from harness.report.ledger import listing_text
from harness.trust import entries
from support import enter_run, make_workspace

COST = 18  # A standard run on 40 and 40 fixtures.


@pytest.fixture
def ws(tmp_path):
    """Room for ten runs, of which Acme is promised four."""
    workspace = make_workspace(tmp_path / "custodian", budget_bits=4 * COST, allow_levels=["exact"])
    harness.reseal(name="main", rules=harness.Rules(budget_bits=10 * COST), workspace=workspace)
    return workspace


def agree(ws, org, **options):
    return harness.agree(org, holdout="main", workspace=ws, **options)


def holdout(ws):
    return harness.list_ledger(workspace=ws).holdouts[0]


def test_runs_count_those_used_whatever_they_cost(ws):
    dear = enter_run(ws, level="exact").result.disclosure.bits
    enter_run(ws, status="void")
    agreed = agree(ws, "Acme", runs=5)
    assert dear > COST and agreed.agreement.budget_bits == dear + 4 * COST
    assert "(UTC): 3 standard runs left after 2 used (54 of" in agreed_text(agreed)
    result = enter_run(ws).result
    assert (result.run, result.runs_allowed) == (3, 5)
    with pytest.raises(harness.BadInput, match=r"3 runs.*--runs 5 for 2 more"):
        agree(ws, "Acme", runs=2)
    assert agree(ws, "Acme", runs=3).bits_left == 0
    with pytest.raises(harness.Refused, match=r"used 3 runs, and has 0 standard runs left.*--runs 4"):
        enter_run(ws)


@pytest.mark.parametrize("options", [{"runs": -1}, {"runs": 10**12}, {"runs": 1, "budget_bits": 18}])
def test_a_budget_that_makes_no_sense_is_refused(ws, options):
    with pytest.raises(harness.BadInput, match=r"out of range|exclude each other"):
        agree(ws, "Other", **options)


def test_a_promise_that_cannot_be_kept_is_refused_and_both_ways_out_work(ws):
    enter_run(ws)
    with pytest.raises(harness.Refused, match=r"can promise it 6 standard runs \(108 bits\)") as refusal:
        agree(ws, "Other", runs=7)
    assert "--runs 6" in refusal.value.next_step
    agree(ws, "Other", runs=6)
    with pytest.raises(harness.Refused, match=r"can promise it 3 standard runs.*--runs 4") as refusal:
        agree(ws, "Acme", runs=6)
    [bits] = re.findall(r"--budget-bits (\d+)", refusal.value.next_step)
    harness.reseal(name="main", rules=harness.Rules(budget_bits=int(bits)), workspace=ws)
    agree(ws, "Acme", runs=6)
    with pytest.raises(harness.Refused, match="can promise it 0 standard runs"):
        agree(ws, "Third")
    for org in ["Other"] * 6 + ["Acme"] * 5:
        enter_run(ws, org=org)
    assert holdout(ws).left_bits == 0


def test_a_revoked_or_expired_agreement_frees_what_it_had_left(ws, monkeypatch):
    enter_run(ws)
    agree(ws, "Other", runs=6, expires=support.today())
    assert holdout(ws).unreserved_runs == 0
    said = []
    harness.revoke("Acme", holdout="main", confirm=said.append, workspace=ws)
    assert "frees the 3 standard runs (54 bits)" in said[0] and holdout(ws).unreserved_runs == 3
    monkeypatch.setattr(reservations, "today", lambda: support.today() + datetime.timedelta(days=1))
    agree(ws, "Third", runs=9)
    for org in ("Acme", "Other"):
        with pytest.raises(harness.Refused, match="can promise it 0"):
            agree(ws, org)


def test_a_grant_takes_no_promised_bits_and_its_renewal_counts_in_runs(ws, tmp_path):
    pilot = harness.init("Pilot", locked=False, workspace=tmp_path / "pilot")
    grant = {"self_run": pilot.card, "out": tmp_path / "grant"}
    agree(ws, "Pilot", runs=2, **grant)
    with pytest.raises(harness.Refused, match="--runs 6"):
        agree(ws, "Pilot", runs=7, **grant)
    agree(ws, "Pilot", runs=6, **grant)
    assert harness.accept(tmp_path / "grant", key=ws.public_key, workspace=tmp_path / "pilot").runs_left == 6
    assert (holdout(ws).spent_bits, holdout(ws).reserved_bits) == (6 * COST, 4 * COST)


def test_an_overpromised_ledger_works_says_so_and_promises_no_more(ws):
    terms = agree(ws, "Acme", runs=10).agreement
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:  # As release 0.1.0 did.
        other = terms.model_copy(update={"organisation": "Other", "number": 1})
        subject = writer.history.holdout("main").current.subject
        writer.append(entries.Agree(agreement=writer.owner_keys.sign(subject, other)))
    assert "over-promised by 180 bits" in listing_text(harness.list_ledger(workspace=ws))
    assert agree(ws, "Other").runs_left == 10
    agree(ws, "Other", runs=2)
    for org, runs in (("Other", 3), ("Third", 1)):
        with pytest.raises(harness.Refused, match="can promise"):
            agree(ws, org, runs=runs)
    for _ in range(9):
        enter_run(ws)
    enter_run(ws, org="Other")
    with pytest.raises(harness.Refused, match="holdout main has 0 of its budget of 180 left"):
        enter_run(ws, org="Other")
    harness.publish(ws.path / "site", workspace=ws)
    harness.audit(ws.path / "site", key=ws.public_key)


def test_a_dearer_revision_leaves_each_active_agreement_its_runs(ws):
    enter_run(ws)
    agree(ws, "Gone", runs=2)
    harness.revoke("Gone", holdout="main", workspace=ws)
    with ws.ledger() as ledger, revisions.revising(ws, ledger) as writer:
        target = writer.history.holdout("main")
        before = target.manifest
        policy = before.policy.model_copy(update={"deadline_s": 200_000.0})
        sizes = {name: dict.fromkeys(group, 400) for name, group in before.sizes.items()}
        after = before.model_copy(update={"revision": before.revision + 1, "policy": policy, "sizes": sizes})
        extra = reservations.bits_to_carry_over(target, after)
        revisions.enter(ws, writer, after, revisions.plaintext_of(ws, writer, target))
        reservations.carry_runs_over(writer, target, before)
        with pytest.raises(harness.Refused, match=r"This costs 180 bits.*not promised"):
            reservations.require_unreserved(target, 180, "This costs")
    acme, gone = holdout(ws).organisations
    assert extra > 0 and (acme.runs_left, acme.budget_bits, gone.state) == (3, 4 * COST + extra, "revoked")


def test_raising_a_budget_says_what_could_leak_and_can_be_declined(ws):
    def decline(text):
        raise harness.Refused(text)

    before = harness.list_ledger(workspace=ws)
    with pytest.raises(harness.Refused, match=r"from 72 bits to 108.*108 bits, or 14 bytes"):
        agree(ws, "Acme", runs=6, confirm=decline)
    with pytest.raises(harness.Refused, match="from the default of 18 bits to 36"):
        agree(ws, "Other", runs=2, confirm=decline)
    assert harness.list_ledger(workspace=ws) == before
    for org, runs in (("Acme", None), ("Acme", 3), ("Other", None)):
        agree(ws, org, runs=runs, confirm=decline)


def test_the_question_holds_no_lock_and_the_room_is_checked_again_after_it(ws):
    with pytest.raises(harness.Refused, match="can promise it 4 standard runs"):
        agree(ws, "Acme", runs=10, confirm=lambda _: agree(ws, "Other", runs=6))
