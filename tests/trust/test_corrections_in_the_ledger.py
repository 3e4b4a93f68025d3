"""The ledger's rules for rescores and withdrawals, and what they do to a result's rank."""

import datetime
import shutil

import pytest

import harness
from harness.custody.keys import KeySet
from harness.disclosure.release import Count
from harness.trust import entries, rescores
from harness.trust.audit import audit_ledger
from harness.trust.keyfile import KeyFile
from harness.trust.statements import today
from support import enter_run, fixture_rows, make_workspace
from support import later_life as life

FIVE = {"false_pass": 5, "not_failed": 5}


def corrected(rows=80):
    found = fixture_rows()[:rows]
    found[0]["expected_verdict"] = "pass"
    return found


@pytest.fixture(scope="module")
def _corrected(tmp_path_factory):
    ws = make_workspace(tmp_path_factory.mktemp("corrected"))
    runs = [enter_run(ws, FIVE), enter_run(ws, FIVE)]
    life.new_edition(ws, corrected(78))
    return ws, runs


@pytest.fixture
def ws(_corrected, tmp_path):
    """Two runs on edition 1. Edition 2 has one label changed and two fixtures taken out."""
    return harness.Workspace(shutil.copytree(_corrected[0].path, tmp_path / "custodian"))


@pytest.fixture
def runs(_corrected):
    return _corrected[1]


def audit(ws):
    with ws.ledger() as ledger:
        return audit_ledger(ledger.publication(), KeyFile.parse(ws.public_key.read_bytes()))


def fates(ws, *attestations):
    audited = audit(ws)
    found = (audited.attestations[audited.history.attestations[each.id]] for each in attestations)
    return [audited.with_fate(each).fate.reason or "ranked" for each in found]


def test_a_rescore_costs_the_holdout_its_bits_and_the_team_nothing(ws, runs):
    before = life.holdout_of(ws)
    again = life.rescore(ws, runs[1], FIVE)
    after = life.holdout_of(ws)
    assert 0 < after.spent - before.spent == again.result.disclosure.bits < runs[1].result.disclosure.bits
    assert (after.account("Acme").spent, after.account("Acme").runs) == (before.account("Acme").spent, 2)
    assert fates(ws, *runs, again) == ["replaced", "ranked", "ranked"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"extra_bits": -1}, "wrong cost"),
        ({"entry": {"bits": 0}}, "does not match the charge"),
        ({"rescoring": {"counts": {"false_pass": Count(5, 6, 40)}}}, "misstates what it rescores"),
        ({"rescoring": {"of": "0" * 64}}, "misstates what it rescores"),
        ({"rescoring": {"date": today() + datetime.timedelta(3)}}, "misstates what it rescores"),
        ({"changed": 1}, "understates how many"),
        ({"counts": {"false_pass": 19, "not_failed": 19}}, "can't reach"),
        ({"run": 1}, "does not match the charge"),
        ({"harness_version": "other"}, "does not match the charge"),
        ({"image": life.image_of("other:1")}, "does not match the charge"),
        ({"keys": KeySet.generate("Stranger")}, "not signed by this key"),
    ],
)
def test_a_false_rescore_fails_the_audit(ws, runs, changes, cause):
    life.rescore(ws, runs[1], **{"counts": FIVE} | changes)
    with pytest.raises(harness.CheckFailed, match=cause):
        audit(ws)


def test_a_rescore_must_be_on_the_current_edition(ws, runs):
    second = life.holdout_of(ws).current.bundle
    life.new_edition(ws, fixture_rows(39, 39, start=1))
    result = life.rescored(ws, runs[1], FIVE)
    stale = life.rescored(ws, runs[1], FIVE, manifest=second)
    assert result.manifest != stale.manifest
    life.rescore(ws, runs[1], FIVE, manifest=second)
    with pytest.raises(harness.CheckFailed, match=r"does not match the charge|can't reach"):
        audit(ws)


def test_a_run_is_scored_once_on_each_edition(ws, runs):
    again, fresh = life.rescore(ws, runs[1], FIVE), enter_run(ws)
    for earlier in (runs[1], again, fresh):
        with pytest.raises(harness.CheckFailed, match="once on each edition"):
            life.rescore(ws, earlier, FIVE, reason="Once more.")
    life.new_edition(ws, fixture_rows()[:78])
    life.rescore(ws, again, FIVE)
    with pytest.raises(harness.CheckFailed, match="once on each edition"):
        life.rescore(ws, runs[1], FIVE)
    audit(ws)


def test_only_a_scored_standing_run_is_rescored(ws, runs):
    void = enter_run(ws, status="void")
    life.withdraw(ws, runs[0])
    life.new_edition(ws, corrected(77))
    for earlier, cause in [(void, "follows a scored run"), (runs[0], "withdrawn result")]:
        with pytest.raises(harness.CheckFailed, match=cause):
            life.rescore(ws, earlier)
    with pytest.raises(harness.Refused, match="This rescore costs"):
        life.rescore(ws, runs[1], FIVE, entry={"bits": 10**9})
    harness.retire("main", workspace=ws)
    with pytest.raises(harness.Refused, match="retired"):
        life.rescore(ws, runs[1], FIVE)


def test_answers_are_not_carried_to_an_edition_that_asks_something_else(ws, runs):
    before = runs[1].manifest
    judged = before.policy.model_copy(update={"judge": life.image_of("judge")})
    assert "judge" in rescores.obstacle(before, before.model_copy(update={"policy": judged}))
    assert "task" in rescores.obstacle(before, before.model_copy(update={"task": "choice"}))
    life.new_edition(ws, fixture_rows(41, 40))
    with pytest.raises(harness.CheckFailed, match="fixtures were added"):
        life.rescore(ws, runs[1], FIVE)
    life.new_edition(ws, corrected(), isolate=True)
    with pytest.raises(harness.Refused, match="sandbox"):
        life.rescore(ws, runs[1], FIVE)


def test_a_rescore_cannot_be_entered_as_a_run(ws, runs):
    position = life.append(ws, life.next_charge(ws, None))
    bundle = ws.keyring().sets[0].sign(runs[1].image, life.rescored(ws, runs[1], FIVE))
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        writer.attest(
            entries.Finish(charge=position, status="scored", attestation=bundle.id), bundle.to_bytes()
        )
    with pytest.raises(harness.CheckFailed, match="does not match the charge"):
        audit(ws)


def test_rescoring_a_replaced_run_alone_does_not_bring_it_back(ws, runs):
    """Otherwise a custodian could choose which of an organisation's runs counts, with no withdrawal to show it."""
    again = life.rescore(ws, runs[0], FIVE)
    assert fates(ws, again) == ["replaced"]
    life.withdraw(ws, runs[1])
    assert fates(ws, *runs, again) == ["ranked", "withdrawn", "ranked"]


def test_a_withdrawal_covers_every_scoring_of_a_run_once_and_refunds_nothing(ws, runs):
    again, spent = life.rescore(ws, runs[1], FIVE), life.holdout_of(ws).spent
    life.withdraw(ws, again)
    assert fates(ws, *runs, again) == ["ranked", "withdrawn", "withdrawn"]
    assert life.holdout_of(ws).spent == spent
    for twice in (again, runs[1]):
        with pytest.raises(harness.CheckFailed, match="withdrawn once"):
            life.withdraw(ws, twice, "For another reason.")
    with pytest.raises(harness.CheckFailed, match="names a result"):
        life.withdraw(ws, runs[0].result.agreement)


def test_only_the_owners_current_key_withdraws_and_a_former_key_rescores_nothing(ws, runs, tmp_path):
    other = harness.Workspace(tmp_path / "co-custodian")
    harness.init("Co-custodian", locked=False, workspace=other)
    harness.share(other.card, holdout="main", workspace=ws)
    former, team = ws.keyring().sets[0], life.bind(ws)
    harness.rotate(workspace=ws)
    for keys in (other.keyring().sets[0], former, team):
        with pytest.raises(harness.CheckFailed, match="withdrawal was not signed by this key"):
            life.withdraw(ws, runs[1], keys=keys)
    life.rescore(ws, runs[0], FIVE)
    life.withdraw(ws, runs[0])
    audit(ws)
    life.rescore(ws, runs[1], FIVE, keys=former)
    with pytest.raises(harness.CheckFailed, match="former key"):
        audit(ws)


def test_a_grant_leaves_earlier_results_ranked_and_a_pilot_corrects_nothing(ws, runs, tmp_path):
    pilot = harness.Workspace(tmp_path / "pilot")
    harness.init("Pilot", locked=False, workspace=pilot)
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out=tmp_path / "grant", workspace=ws)
    harness.accept(tmp_path / "grant", key=ws.public_key, workspace=pilot)
    harness.agree("Late", holdout="main", workspace=ws)
    late, theirs = enter_run(ws, FIVE, org="Late"), enter_run(pilot, FIVE, org="Pilot")
    with pytest.raises(harness.CheckFailed, match="only the custodian"):
        life.withdraw(pilot, theirs)
    (tmp_path / "theirs.json").write_bytes(theirs.signed.bundle.to_bytes())
    harness.import_attestation(tmp_path / "theirs.json", workspace=ws)
    life.new_edition(ws, fixture_rows()[:78])
    with pytest.raises(harness.CheckFailed, match="pilot's result"):
        life.rescore(ws, theirs, FIVE)
    again = [life.rescore(ws, each, FIVE) for each in (runs[1], late)]
    assert fates(ws, runs[1], late, *again) == ["ranked", "granted", "ranked", "granted"]
