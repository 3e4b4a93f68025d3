"""A failed rehearsal is free, so it says almost nothing, is recorded, and can't be repeated at will."""

import pytest

import harness
from harness.evaluation.rehearsal import CAUSES
from harness.sandbox import hardening
from harness.trust.budgets import MAX_FAILED_REHEARSALS
from harness.trust.bundle import Subject
from harness.trust.entries import Rehearsal
from harness.trust.statements import today


def behave(rig, mode):
    real = hardening.measures
    rig.patch.setattr(hardening, "measures", lambda *args: real(*args) | {"mode": {"Cmd": [mode]}})


def recorded(rig):
    harness.publish(rig.folder / "published", workspace=rig.workspace)
    audited = harness.audit(rig.folder / "published", key=rig.workspace.public_key)
    return [entry.fault for entry in audited.ledger.history.failed_rehearsals.values()]


@pytest.mark.parametrize("fault", ["did-not-start", "error-reply", "invalid-result", "crash", "too-slow"])
@pytest.mark.long
def test_a_failure_is_named_by_its_kind_alone_and_recorded(rig, accomplice, capfd, fault):
    behave(rig.seal(deadline_s=8 if fault == "too-slow" else None), fault)
    with pytest.raises(harness.CheckFailed) as failed:
        rig.evaluate(accomplice)
    assert (
        failed.value.cause == f"The verifier failed its rehearsal, and nothing was charged. {CAUSES[fault]}"
    )
    assert b"overheard" in b"".join(rig.tap.heard.values()), "the accomplice did not even try"
    assert "overheard" not in str(failed.value) + "".join(capfd.readouterr())
    assert (recorded(rig), rig.charges(), rig.asked()) == ([fault], [], [])
    assert b"overheard" not in rig.workspace.ledger_file.read_bytes()


def test_a_slow_first_answer_is_not_taken_for_the_pace(rig, accomplice):
    behave(rig.seal(deadline_s=8), "slow-at-first")
    assert rig.evaluate(accomplice).status == "scored"


def test_an_agreement_allows_only_a_few_failures(rig, accomplice):
    behave(rig.seal(), "crash")
    earlier = Rehearsal(
        holdout="main", organisation="Acme", image=Subject.of("x", "0" * 64), fault="crash", date=today()
    )
    with rig.workspace.ledger() as ledger, ledger.write(rig.workspace.keyring()) as writer:
        for _ in range(MAX_FAILED_REHEARSALS - 1):
            writer.append(earlier)
    with pytest.raises(harness.CheckFailed, match="allows 0 more"):
        rig.evaluate(accomplice)
    rig.tap.sent.clear()
    with pytest.raises(harness.Refused, match="failed 5 rehearsals"):
        rig.evaluate(accomplice, org="ACME")
    assert rig.tap.sent == []
    harness.agree("Acme", holdout="main", workspace=rig.workspace)
    assert rig.evaluate().run == 1
