"""Under an agreement that binds a team's key, the ledger takes only what that key asked for, and only once."""

import pytest

import harness
from harness.custody.keys import KeySet
from harness.trust import entries, signing
from harness.trust.bundle import Bundle
from support import enter_run, make_workspace
from support import later_life as life


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "custodian")


def charge_with(ws, good, submission, **changes):
    """Go round `next_charge`, as a dishonest writer would: the replay itself must refuse."""
    charge = life.next_charge(ws, good)
    terms = charge.terms.model_copy(update={"submission": submission})
    life.append(ws, charge.model_copy(update={"terms": terms, **changes}))


def test_a_forged_or_mismatched_submission_is_never_charged(ws):
    team = life.bind(ws)
    good = life.submit(ws, team)
    envelope = good.dsse_envelope
    edited = Bundle.of(
        envelope.payload.replace(b"Checker", b"Chequer"),
        good.verification_material.public_key.hint,
        envelope.signatures[0],
    )
    for submission, cause in [
        (None, "only runs that it has signed for"),
        (edited, "not signed by the key"),
        (life.submit(ws, KeySet.generate("Acme team")), "not signed by the key"),
        (life.submit(ws, ws.keyring().sets[0]), "not signed by the key"),
        (team.card(), "not signed by the key"),
        (life.submit(ws, team, product="Another"), "not the one that the team signed for"),
        (life.submit(ws, team, level="detailed"), "not the one that the team signed for"),
        (life.submit(ws, team, organisation="Other"), "other terms"),
        (life.submit(ws, team, lineage="0" * 32), "other terms"),
        (life.submit(ws, team, terms=None), "other terms"),
        (life.submit(ws, team, agreement="0" * 64), "does not have"),
    ]:
        with pytest.raises(harness.Refused, match=cause):
            charge_with(ws, good, submission)
    assert life.holdout_of(ws).spent == 0


def test_a_submission_is_used_once_whatever_its_signature(ws):
    team = life.bind(ws)
    ran, failed, fresh = (life.submit(ws, team) for _ in range(3))
    life.run_submitted(ws, ran)
    life.fail_rehearsal(ws, submission=failed.id)
    life.bind(ws, team=team)
    signed_again = signing.sign_payload(team.signing_key, ran.dsse_envelope.payload)
    for used in (ran, signed_again, failed):
        with pytest.raises(harness.Refused, match="has had its run"):
            charge_with(ws, fresh, used)
        with pytest.raises(harness.CheckFailed, match="used once"):
            life.fail_rehearsal(ws, submission=used.id)
    assert life.run_submitted(ws, fresh).result.run == 2


def test_a_rehearsal_names_a_submission_just_where_a_key_is_bound(ws):
    with pytest.raises(harness.CheckFailed, match="names a submission"):
        life.fail_rehearsal(ws, submission="0" * 64)
    life.bind(ws)
    with pytest.raises(harness.CheckFailed, match="names a submission"):
        life.fail_rehearsal(ws)


def test_a_submission_ends_with_a_revocation_or_a_change_of_key_or_terms(ws):
    team = life.bind(ws)
    early = life.submit(ws, team)
    harness.revoke("Acme", holdout="main", workspace=ws)
    life.bind(ws, team=team)
    with pytest.raises(harness.Refused, match="revoked"):
        charge_with(ws, life.submit(ws, team), early)
    early = life.submit(ws, team)
    life.bind(ws, team=team, terms="1" * 64)
    with pytest.raises(harness.Refused, match="other terms"):
        charge_with(ws, life.submit(ws, team), early)
    early = life.submit(ws, team)
    with pytest.raises(harness.Refused, match="not signed by the key"):
        charge_with(ws, life.submit(ws, life.bind(ws, terms="1" * 64)), early)


def test_an_agreement_with_no_key_takes_no_submission(ws):
    enter_run(ws)
    with pytest.raises(harness.Refused, match="binds no key"):
        charge_with(ws, None, life.submit(ws, KeySet.generate("Acme team")))


def test_a_pilot_cannot_hand_in_two_results_for_one_submission(ws, tmp_path):
    pilot = harness.Workspace(tmp_path / "pilot")
    harness.init("Pilot", locked=False, workspace=pilot)
    harness.agree(
        "Pilot", holdout="main", budget_bits=90, self_run=pilot.card, out=tmp_path / "g", workspace=ws
    )
    grant = life.holdout_of(ws).account("Pilot").agreement.bundle.id
    charge, submission = life.next_charge(ws, None), life.submit(ws, pilot.keyring().sets[0], "Pilot")

    def hand_in(run):
        changes = {"organisation": "Pilot", "operator": "pilot", "run": run, "submission": submission}
        theirs = charge.model_copy(update={"terms": charge.terms.model_copy(update=changes)})
        life.append(
            ws, entries.Import(agreement=grant, charge=theirs, status="scored", attestation=f"{run}" * 64)
        )

    hand_in(1)
    with pytest.raises(harness.CheckFailed, match="used once"):
        hand_in(2)
