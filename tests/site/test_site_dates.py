"""Dates in a ledger neither run backwards nor lie in the future."""

import datetime
import sys
from contextlib import contextmanager

import pytest
import site_rig as rig

import harness
from harness.custody.results import enter_result
from harness.trust import statements
from support import enter_run, fixture_rows, make_workspace, write_jsonl

TRUE_TODAY = statements.today


@contextmanager
def clock(days, *, checked=True):
    """Every module's clock moved by `days`. Unless `checked`, the writer takes any date, as a forger's would."""
    date = TRUE_TODAY() + datetime.timedelta(days=days)
    with pytest.MonkeyPatch.context() as patch:
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get("today") is TRUE_TODAY:
                patch.setattr(module, "today", lambda: date)
        if not checked:
            for check in ("require_not_before", "require_not_after", "require_plausible_foreign"):
                patch.setattr(f"harness.trust.dates.{check}", lambda *_: None)
        yield


@pytest.fixture
def ws(tmp_path):
    # A module first loaded under a moved clock would keep it.
    for name in dir(harness):
        getattr(harness, name)
    with clock(-9):
        return make_workspace(tmp_path / "custodian")


def public_run(ws):
    fixtures = write_jsonl(ws.path / "public.jsonl", fixture_rows(start=900))
    rig.enter_public(ws, "Acme", "verdict", rig.passes_every(9), fixtures=fixtures)


def audit(ws):
    return harness.audit(ws.path / "site", key=ws.public_key)


WRITES = {
    "charge": enter_run,
    "public": public_run,
    "agree": lambda ws: harness.agree("Other", holdout="main", workspace=ws),
    "seal": lambda ws: harness.reseal(name="main", workspace=ws),
    "rotate": lambda ws: harness.rotate(workspace=ws),
    "revoke": lambda ws: harness.revoke("Acme", holdout="main", workspace=ws),
    "retire": lambda ws: harness.retire("main", workspace=ws),
}


@pytest.mark.parametrize("kind", WRITES)
def test_an_earlier_date_is_neither_written_nor_passed(ws, kind):
    (enter_run if kind == "public" else public_run)(ws)
    size = harness.list_ledger(workspace=ws).entries
    with clock(-1), pytest.raises(harness.Refused, match="already reached") as refusal:
        WRITES[kind](ws)
    assert "clock" in refusal.value.next_step and harness.list_ledger(workspace=ws).entries == size
    with clock(-1, checked=False):
        WRITES[kind](ws)
        harness.publish(ws.path / "site", workspace=ws)
    with pytest.raises(harness.CheckFailed, match=f"Line {size + 1} .* already reached"):
        audit(ws)


@pytest.mark.parametrize("kind", WRITES)
def test_a_date_in_the_future_fails_the_audit(ws, kind):
    with clock(2):
        WRITES[kind](ws)
        harness.publish(ws.path / "site", workspace=ws)
        audit(ws)
    with pytest.raises(harness.CheckFailed, match="in the future"):
        audit(ws)


def test_a_run_charged_before_midnight_is_finished_after_the_next_days_entries(ws):
    with clock(-1):
        enter_run(ws, status=None)
    harness.agree("Other", holdout="main", workspace=ws)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        enter_result(writer, *writer.history.runs.values(), None)
    harness.publish(ws.path / "site", workspace=ws)
    assert len(audit(ws).ledger.attestations) == 1


def test_a_pilots_result_may_be_older_than_the_ledger_but_not_out_of_order_or_in_the_future(ws, tmp_path):
    with clock(-9):
        pilot = rig.make_pilot(ws, tmp_path / "pilot", "Pilot")
    runs = []
    for days in (-5, -3, -4, 2):
        with clock(days, checked=False):
            runs.append(enter_run(pilot, org="Pilot"))
    harness.agree("Other", holdout="main", workspace=ws)
    for run in (runs[1], runs[0]):
        rig.hand_in(ws, tmp_path, run)
    for run, cause in ((runs[2], "run backwards"), (runs[3], "in the future")):
        with pytest.raises(harness.Refused, match=cause):
            rig.hand_in(ws, tmp_path, run)
    harness.publish(ws.path / "site", workspace=ws)
    assert len(audit(ws).ledger.attestations) == 2
    with clock(0, checked=False):
        rig.hand_in(ws, tmp_path, runs[3])
        harness.publish(ws.path / "site", workspace=ws)
    with pytest.raises(harness.CheckFailed, match="in the future"):
        audit(ws)
