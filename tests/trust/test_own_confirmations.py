"""A ledger takes its owner's own confirmation on the attempt alone, so that one must mark no result there."""

import pytest

import harness
from harness.trust import entries
from harness.trust.confirmations import Confirmation, allowance_for
from harness.trust.statements import today
from support import enter_run, make_workspace
from support.later_life import append, holdout_of


def test_a_custodian_cannot_confirm_its_own_result_under_its_next_key(tmp_path):
    ws = make_workspace(tmp_path)
    attested = enter_run(ws)
    harness.rotate(workspace=ws)
    keys, sealed = ws.keyring().sets[-1], holdout_of(ws).current
    allowance = keys.sign(sealed.subject, allowance_for(sealed.predicate, keys.party, 1, today()))
    append(ws, entries.Attempt(allowance=allowance, of=attested.id, date=today()))
    said = Confirmation(
        stands=True,
        tolerance_bands=1,
        number=1,
        date=today(),
        sandbox=attested.result.sandbox,
        harness_version=harness.__version__,
        result=attested.signed.bundle,
        allowance=allowance,
        rotations=(),
    )
    append(ws, entries.Confirm(confirmation=keys.sign(attested.image, said)))
    (file := tmp_path / "result.json").write_bytes(attested.signed.bundle.to_bytes())
    harness.publish(site := tmp_path / "site", workspace=ws)
    with pytest.raises(harness.GateRefused, match="No second operator"):
        harness.verify(file, key=ws.public_key, ledger=site, require_confirmed=True)
