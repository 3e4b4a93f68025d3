import datetime
from unittest import mock

import pytest

import harness
from harness.custody.sample import open_sample
from harness.models import to_lines
from harness.trust.signing import fingerprint
from harness.trust.statements import today
from support import ROOT, cli, cli_json, enter_run, fixture_rows, write_jsonl
from support.witnessing import cosign_and_publish, hand_over, make_witness, twin_of

VECTORS = ROOT / "tests" / "vectors"
FAIR = {"false_pass": 7, "not_failed": 7, "false_reject": 2, "not_passed": 2}
WRONG = {"false_pass": 100, "not_failed": 100, "false_reject": 70, "not_passed": 70}


def unmet(file, key, **gate):
    try:
        assert harness.verify(file, key=key, **gate).gate
    except harness.GateRefused as refusal:
        return [each.name for each in refusal.requirements if not each.met]
    return []


@pytest.mark.long
def test_a_verifier_that_is_always_wrong_is_genuine_and_is_refused_with_every_reason(ws):
    verify = ("verify", hand_over(ws, "wrong.json", WRONG), "--key", ws.public_key)
    assert cli_json(*verify)["gate"] is None
    refused = cli_json(*verify, "--org", "Acme", "--require-ranked", "--max-false-pass", "10%", status=1)
    assert not refused["verified"] and not refused["gate"]["passed"]
    assert [each["name"] for each in refused["gate"]["requirements"] if not each["met"]] == [
        "ranked",
        "false_pass",
    ]
    passed = cli(
        "verify", hand_over(ws, "fair.json", FAIR), "--key", ws.public_key, "--require-ranked"
    ).stdout
    assert "Gate passed" in passed and "NOT checked: that it is current" in passed


def test_each_requirement_alone(ws):
    result = hand_over(ws, "fair.json", FAIR)  # Its bands are 7-9 of 100 and 2 of 70.
    key = fingerprint(ws.keyring().sets[0].party.signing_key)
    for gate, failing in [
        ({"org": " ACME"}, []),
        ({"org": "Acme Ltd"}, ["org"]),
        ({"org": ""}, ["org"]),
        ({"holdout": "main"}, []),
        ({"holdout": ""}, ["holdout"]),
        ({"operator": "custodian"}, []),
        ({"operator": "Test custodian"}, []),
        ({"operator": key}, []),
        ({"operator": key.lower()}, ["operator"]),
        ({"operator": "pilot"}, ["operator"]),
        ({"operator": ""}, ["operator"]),
        ({"max_false_pass": 0.09}, []),
        ({"max_false_pass": "8.9%"}, ["false_pass"]),
        ({"max_false_pass": 0}, ["false_pass"]),
        ({"max_false_reject": "3%"}, []),
        ({"max_false_reject": "2%"}, ["false_reject"]),
        ({"require_confirmed": True}, ["confirmed"]),
    ]:
        assert unmet(result, ws.public_key, **gate) == failing, gate
    for gate in (
        {"max_false_pass": 5},
        {"max_false_reject": float("nan")},
        {"max_false_pass": ""},
        {"max_age": -1},
    ):
        with pytest.raises(harness.BadInput):
            harness.verify(result, key=ws.public_key, **gate)


def test_age_counts_from_the_run_or_from_a_witness_who_saw_it_earlier(ws, witness):
    result, day = hand_over(ws, "fair.json", FAIR), datetime.timedelta(days=1)
    for later, failing in [(0, []), (30, []), (31, ["age"]), (-1, ["age"])]:
        with mock.patch("harness.verification.today", return_value=today() + later * day):
            assert unmet(result, ws.public_key, max_age=30) == failing
    cosign_and_publish(ws, "site", witness, at=(datetime.datetime.now(datetime.UTC) - 40 * day).timestamp())
    assert unmet(result, ws.public_key, max_age=30, ledger="site", witnesses=[witness.card]) == ["age"]


@pytest.mark.parametrize(
    ("file", "failing", "asking"),
    [
        ("attestations/good-public.json", "secret", {"allow_public": True}),
        ("attestations/good-pilot.json", "operator", {"operator": "pilot"}),
        ("attestations/good-void.json", "scored", None),
        ("comparisons-and-tries/good-try-not-better.json", "scored", None),
        ("comparisons-and-tries/good-comparison.json", "scored", None),
        ("confirmations/good-does-not-stand.json", "confirmed", None),
    ],
)
def test_any_gate_refuses_what_says_less_unless_it_was_asked_for(file, failing, asking):
    path = VECTORS / file
    key = next(path.parent.glob("*.pub"))
    assert unmet(path, key, max_false_pass="100%") == [failing]
    others = {"allow_sample": True, "allow_public": failing != "secret"}
    assert unmet(path, key, **others) == [failing]
    if asking:
        assert unmet(path, key, **asking) == []


def test_a_comparison_is_genuine_and_is_of_no_image():
    folder = VECTORS / "comparisons-and-tries"
    file, key = folder / "good-comparison.json", folder / "signing.pub"
    assert harness.verify(file, key=key, ledger=folder / "ledger").content.fate
    with pytest.raises(harness.CheckFailed, match="is a comparison"):
        harness.verify(file, key=key, image="any.tar")


@pytest.mark.parametrize(
    ("name", "stands"), [("good-stands.json", True), ("good-does-not-stand.json", False)]
)
def test_a_second_run_counts_by_its_confirmation_or_by_the_ledger(tmp_path, name, stands):
    folder, result = VECTORS / "confirmations", tmp_path / "result.json"
    key, gate = folder / "signing.pub", {"require_confirmed": True}
    result.write_bytes(harness.verify(folder / name, key=key).attestation.signed.bundle.to_bytes())
    assert unmet(result, key, **gate) == ["confirmed"]
    for file, ledger in ((folder / name, None), (result, folder / "ledger")):
        assert ("confirmed" not in unmet(file, key, ledger=ledger, **gate)) == stands


def test_a_sample_under_a_serious_name_is_still_refused(ws):
    (source := ws.path / "sample.jsonl").write_bytes(to_lines(open_sample()))
    harness.seal(source, name="spring", workspace=ws)
    harness.agree("Acme", holdout="spring", workspace=ws)
    result = hand_over(ws, "sample.json", holdout="spring")
    assert unmet(result, ws.public_key, holdout="spring") == ["secret"]
    assert unmet(result, ws.public_key, holdout="spring", allow_sample=True) == []


def test_a_former_key_that_the_key_file_has_no_list_for_passes_no_gate():
    folder = VECTORS / "former-keys"
    assert unmet(folder / "good-before-rotation.json", folder / "signing.pub", operator="custodian") == []
    assert unmet(folder / "good-before-rotation.json", folder / "version-1.pub", operator="custodian") == [
        "key"
    ]


def corrected(ws):
    harness.reseal(write_jsonl(ws.path / "new.jsonl", fixture_rows(101, 70)), name="main", workspace=ws)


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (lambda ws: enter_run(ws, image="acme:2"), "replaced"),
        (lambda ws: enter_run(ws, image="acme:2", status=None), "replaced"),
        (lambda ws: harness.withdraw_result(3, reason="A mistake.", workspace=ws), "withdrew"),
        (lambda ws: harness.revoke("Acme", holdout="main", workspace=ws), "revoked"),
        (corrected, "superseded"),
    ],
)
def test_with_a_ledger_a_gate_needs_a_current_result(ws, event, words):
    result = hand_over(ws, "fair.json", FAIR)
    harness.publish("site", workspace=ws)
    assert unmet(result, ws.public_key, org="Acme", require_ranked=True, ledger="site") == []
    event(ws)
    harness.publish("site", workspace=ws)
    harness.verify(result, key=ws.public_key, ledger="site")
    with pytest.raises(harness.GateRefused, match=f"not current: .*{words}"):
        harness.verify(result, key=ws.public_key, org="Acme", ledger="site")


def test_a_pilot_who_runs_on_after_a_revocation_gets_through_on_neither_ledger(ws, tmp_path):
    pilot = make_witness(tmp_path / "pilot", "Test custodian")
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out="grant", workspace=ws)
    harness.accept("grant", key=ws.public_key, workspace=pilot)
    harness.revoke("Pilot", holdout="main", workspace=ws)
    result = hand_over(pilot, "late.json", org="Pilot")
    harness.publish("site", workspace=ws)
    harness.publish("own", workspace=pilot)
    assert unmet(result, ws.public_key, operator="Test custodian") == ["operator"]
    assert unmet(result, ws.public_key, operator="pilot", ledger="own") == ["current"]
    with pytest.raises(harness.CheckFailed, match="not in the ledger"):
        harness.verify(result, key=ws.public_key, operator="pilot", ledger="site")


def test_a_removed_co_custodians_later_result_is_genuine_and_passes_no_gate_with_the_ledger(ws, tmp_path):
    partner = make_witness(tmp_path / "partner", "Partner")
    harness.share(partner.card, holdout="main", workspace=ws)
    with twin_of(ws, tmp_path / "kept") as kept:
        result = hand_over(harness.Workspace(kept.path, keys=partner.keys), "late.json")
    harness.share(partner.card, holdout="main", remove=True, workspace=ws)
    harness.publish("site", workspace=ws)
    assert unmet(result, ws.public_key, operator="Partner") == []
    with pytest.raises(harness.CheckFailed, match="not in this ledger"):
        harness.verify(result, key=ws.public_key, operator="Partner", ledger="site")
