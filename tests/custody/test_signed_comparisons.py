"""`compare --sign`: what it finds, what it costs, what is free and what is refused."""

import datetime
import shutil

import pytest

import harness
from harness.custody import comparing
from harness.custody.evidence import seal_evidence
from harness.trust.comparisons import false_finding_chance
from support import cli, fixture_rows, make_workspace
from support.corrections import audited, choice_rows, judged_rows, relabelled, reseal, with_any_judge
from support.interruptions import WAYS, after_each_interruption
from support.releases import compare, default_workspace, enter, make_pilot, renew, spent

ROWS = fixture_rows(60, 40)
PRODUCTS = ["Alpha", "Beta", "Gamma"]


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "custodian", ROWS)


@pytest.fixture
def runs(ws):
    """The second has six more false passes than the first, which is clear for one pair and not among three."""
    return enter(ws, range(2)), enter(ws, range(8)), enter(ws, [*range(25), *range(60, 69)])


def false_passes(signed):
    return [pair.findings["false_pass"] for pair in signed.pairs]


def size(ws):
    return harness.list_ledger(workspace=ws).entries


def test_the_holdout_pays_for_a_comparison_which_is_published_and_audited(ws, runs):
    holdout, organisation = spent(ws)
    signed = compare(ws, runs[0], runs[2])
    [pair] = signed.pairs
    assert (pair.a.run, pair.b.run, pair.findings) == (
        1,
        3,
        {"false_pass": "better", "false_reject": "better"},
    )
    assert (signed.bits, signed.new, spent(ws)) == (4, True, (holdout + 4, organisation))

    ledger = audited(ws)
    assert ledger.comparisons[signed.entry].id == signed.attestation.id
    assert (
        ledger.fates[signed.entry] == signed.attestation.fate and signed.attestation.fate.reason == "replaced"
    )
    harness.export_attestation(signed.entry, out=ws.path / "again.json", workspace=ws)
    published = ws.path / "site" / "attestations" / f"{signed.entry:06}.json"
    assert signed.file.read_bytes() == (ws.path / "again.json").read_bytes() == published.read_bytes()
    assert "Signed comparisons" in cli("ledger", cwd=ws.path).stdout


@pytest.mark.parametrize("rows", [choice_rows({"a": 60, "b": 30}), judged_rows({"1": 60, "2": 30})])
def test_the_other_tasks_are_compared_on_their_overall_figure(tmp_path, rows):
    with with_any_judge():
        ws = make_workspace(
            tmp_path, rows, **({"judge": "judge:1", "shots": 1} if "reference" in rows[0] else {})
        )
    good, near, bad = enter(ws, [1]), enter(ws, [2, 3], level="detailed"), enter(ws, range(40, 70))
    signed = compare(ws, bad, good, near)
    assert [pair.findings for pair in signed.pairs] == [
        {"overall": each} for each in ("worse", "worse", "unclear")
    ]
    assert signed.bits == 5 and audited(ws).comparisons


def test_more_pairs_need_more_evidence(ws, runs):
    signed = compare(ws, *runs)
    assert (false_passes(signed), signed.bits) == (["unclear", "better", "better"], 10)
    assert false_finding_chance(signed.attestation.comparison) == 0.05
    # Otherwise a second, narrower comparison would escape the correction.
    alone = compare(ws, runs[1], runs[0])
    assert (false_passes(alone), alone.pairs[0].among, alone.bits) == (["unclear"], 3, 0)


def test_a_comparison_that_was_made_is_handed_back_free_whichever_way_round(ws, runs):
    first = compare(ws, runs[0], runs[1])
    before = spent(ws), size(ws)
    harness.retire("main", workspace=ws)
    turned = compare(ws, runs[1], runs[0])
    assert (false_passes(first), false_passes(turned), turned.pairs[0].a.run) == (["better"], ["worse"], 2)
    assert (turned.bits, turned.new, turned.pairs[0].new) == (0, False, False)
    assert turned.file.read_bytes() == first.file.read_bytes()
    assert not harness.sign_comparison(runs[:2], out=first.file, workspace=ws).new
    assert (spent(ws), size(ws) - 1) == before
    with pytest.raises(harness.BadInput, match="exists"):
        harness.sign_comparison(runs[:2], out=runs[2], workspace=ws)


def test_a_larger_set_repeats_a_pair_free_and_signs_that_it_was_tested_alone(ws, runs):
    first = compare(ws, runs[1], runs[0])
    signed = compare(ws, *runs)
    assert (false_passes(signed), signed.bits) == (["better"] * 3, 7)
    assert [(pair.among, pair.new) for pair in signed.pairs] == [(1, False), (3, True), (3, True)]
    statement = signed.attestation.comparison
    assert [pair.repeats for pair in statement.pairs] == [first.attestation.id, None, None]
    assert false_finding_chance(statement) == pytest.approx(0.05 + 2 * 0.05 / 3, abs=1e-6)
    assert len(audited(ws).comparisons) == 2


def test_bad_input_is_refused_and_costs_nothing(ws, runs, tmp_path):
    good = runs[0]
    wrong_answers = lambda answers, *rest: seal_evidence(answers[::-1], *rest)  # noqa: E731
    harness.withdraw_result(
        harness.list_ledger(workspace=ws).runs[1].entry, reason="Mislabelled.", workspace=ws
    )
    made = compare(ws, good, runs[2]).file
    (damaged := tmp_path / "damaged.json").write_bytes(good.read_bytes().replace(b'"sig":"ME', b'"sig":"MF'))
    refusals = [
        ([good], "2 to 50 results, and not 1"),
        ([good] * 51, "not 51"),
        ([good, shutil.copy(good, tmp_path / "copy.json")], "given twice"),
        ([good, tmp_path / "absent.json"], "absent.json"),
        ([good, ws.card], "not the attestation of a run"),
        ([good, made], "not the attestation of a run"),
        ([runs[2], damaged], "signature does not match"),
        ([good, enter(make_workspace(tmp_path / "other"))], "not in this workspace's ledger"),
        ([good, runs[1]], "run 2 of Acme was withdrawn"),
        ([good, enter(ws, void=True)], "it is void"),
        ([good, enter(ws, range(9), if_better=True)], "was not better"),
        ([good, enter(ws, evidence=lambda *_: None)], "is not in this ledger"),
        ([good, enter(ws, evidence=lambda *_: b"junk")], "or is damaged"),
        ([good, enter(ws, range(9), evidence=wrong_answers)], "does not give the counts"),
        (
            [good, enter(ws, evidence=lambda answers, *rest: seal_evidence(answers[1:], *rest))],
            "does not give",
        ),
    ]
    reseal(ws, relabelled(ROWS, 0))
    refusals.append(([good, enter(ws)], "edition 1 of main, and .* edition 2"))
    before = spent(ws), size(ws)
    for given, cause in refusals:
        with pytest.raises(harness.HarnessError, match=cause):
            harness.sign_comparison(given, out=tmp_path / "out.json", workspace=ws)
    with pytest.raises(harness.BadInput, match="exists"):
        harness.sign_comparison([refusals[-1][0][1], enter(ws)], out=good, workspace=ws)
    assert (spent(ws)[0] - spent(ws)[1], size(ws) - 2) == (before[0][0] - before[0][1], before[1])
    assert not (tmp_path / "out.json").exists()


def test_bits_that_are_promised_to_teams_are_not_spent(tmp_path):
    ws = default_workspace(tmp_path)
    first, second = enter(ws), enter(ws, range(20))
    harness.agree("Rival", holdout="main", budget_bits=1080 - 108 - 3, workspace=ws)
    with pytest.raises(harness.Refused, match=r"costs 4 bits.*\(3 bits\) not promised.*--budget-bits 1081"):
        compare(ws, first, second)
    harness.reseal(name="main", rules=harness.Rules(budget_bits=1081), workspace=ws)
    assert false_passes(compare(ws, first, second)) == ["better"]


@pytest.mark.long
def test_results_stay_comparable_through_a_rotation_and_a_correction(ws, runs):
    harness.agree("Rival", holdout="main", workspace=ws)
    rival = enter(ws, org="Rival")
    harness.rotate(workspace=ws)
    reseal(ws, relabelled(ROWS, 0))
    earlier = compare(ws, rival, runs[2])
    assert earlier.attestation.fate.superseded and earlier.attestation.manifest.edition == 1
    rescored = harness.rescore("main", reason="A label.", out=ws.path / "rescored", workspace=ws).rescored
    later = compare(ws, *(each.file for each in rescored))
    assert (false_passes(later), later.bits, later.attestation.fate.ranked) == (["worse"], 4, True)
    harness.rotate(workspace=ws)
    assert len(audited(ws).comparisons) == 2


def test_a_comparison_falls_with_a_result_and_is_not_withdrawn_by_itself(ws, runs):
    signed = compare(ws, runs[0], runs[2])
    with pytest.raises(harness.Refused, match="is a signed comparison"):
        harness.withdraw_result(signed.entry, reason="No.", workspace=ws)
    harness.withdraw_result(
        harness.list_ledger(workspace=ws).runs[2].entry, reason="Wrong image.", workspace=ws
    )
    fate = audited(ws).fates[signed.entry]
    assert (fate.ranked, fate.withdrawal.reason) == (
        False,
        "Wrong image.",
    ) and "run 3 of Acme" in fate.unranked


def test_a_co_custodian_can_sign_one(ws, tmp_path):
    second = harness.Workspace(tmp_path / "second")
    harness.share(harness.init("Second", locked=False, workspace=second).card, holdout="main", workspace=ws)
    files = enter(ws), enter(ws, range(20))
    signed = harness.sign_comparison(
        files, out=tmp_path / "c.json", workspace=harness.Workspace(ws.path, keys=second.keys)
    )
    assert signed.attestation.role == "co-custodian" and audited(ws).comparisons


@pytest.mark.usefixtures("quick_passphrases")
@pytest.mark.long
def test_a_backup_and_a_later_publication_bring_a_comparison_back(ws, runs, tmp_path, another_machine):
    locked = harness.Workspace(ws.path, passphrase="a long enough passphrase")
    first = compare(ws, *runs[:2])
    harness.backup(tmp_path / "backup", workspace=locked)
    late = enter(ws, range(30))
    second = compare(ws, runs[0], late)
    audited(ws)
    another_machine()
    restored = harness.Workspace(tmp_path / "restored", passphrase="a long enough passphrase")
    harness.restore(tmp_path / "backup", site=ws.path / "site", workspace=restored)
    assert spent(restored) == spent(ws)
    for signed, given in ((first, runs[:2]), (second, (runs[0], late))):
        assert compare(restored, *given).file.read_bytes() == signed.file.read_bytes()
    assert compare(restored, runs[0], runs[2]).bits == 4
    with pytest.raises(harness.Refused, match="evidence of run 4 of Acme is not in this ledger"):
        compare(restored, runs[2], late)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.long
def test_an_interrupted_comparison_is_paid_for_once(ws, runs, way, another_machine):
    def sign(folder):
        return harness.sign_comparison(runs, out=folder / "out.json", workspace=folder)

    for copy in after_each_interruption(ws.path, sign, way, another_machine):
        assert false_passes(sign(copy)) == ["unclear", "better", "better"]
        assert spent(copy)[0] == spent(ws)[0] + 10 and (copy / "out.json.tlog-proof").stat().st_size


@pytest.fixture
def vendors(tmp_path):
    custodian = default_workspace(tmp_path / "custodian")
    pilot = make_pilot(custodian, tmp_path / "pilot", products=PRODUCTS)
    files = [
        enter(pilot, range(n), org="Pilot", product=name)
        for n, name in zip((4, 30, 32), PRODUCTS, strict=True)
    ]
    return custodian, pilot, files


def test_a_pilot_compares_its_vendors_from_its_grant_and_hands_that_in(vendors):
    custodian, pilot, files = vendors
    first, signed = compare(pilot, *files[:2]), compare(pilot, *files)
    assert (false_passes(signed), signed.attestation.role) == (["better", "better", "unclear"], "pilot")
    assert spent(pilot)[1] == 3 * 27 + 4 + 7
    assert renew(custodian, pilot).bits_left == 108 - 92, "a renewal gives nothing back"
    harness.publish(pilot.path / "site", workspace=pilot)
    assert len(harness.audit(pilot.path / "site", key=custodian.public_key).ledger.comparisons) == 2

    before = spent(custodian)
    with pytest.raises(harness.BadInput, match="does not have: run 1 and run 2"):
        harness.import_attestation(first.file, workspace=custodian)
    for file in files:
        harness.import_attestation(file, workspace=custodian)
    with pytest.raises(harness.Refused, match="The pilot can sign the comparison there"):
        compare(custodian, *files)
    with pytest.raises(harness.BadInput, match="repeats an earlier comparison"):
        harness.import_attestation(signed.file, workspace=custodian)
    assert "Entered the comparison by Pilot" in cli("ledger", "import", first.file, cwd=custodian.path).stdout
    assert harness.import_attestation(signed.file, workspace=custodian).fate.ranked
    with pytest.raises(harness.BadInput, match="already"):
        harness.import_attestation(signed.file, workspace=custodian)
    assert compare(custodian, *files).file.read_bytes() == signed.file.read_bytes()
    assert spent(custodian) == before and len(audited(custodian).comparisons) == 2


@pytest.mark.long
def test_a_pilot_cannot_go_beyond_its_grant(vendors, monkeypatch):
    custodian, pilot, files = vendors
    with monkeypatch.context() as patch:
        patch.setattr(comparing, "today", lambda: datetime.date.today() + datetime.timedelta(days=400))
        with pytest.raises(harness.Refused, match="expired"):
            compare(pilot, *files)
    enter(pilot, org="Pilot", product="Alpha")
    with pytest.raises(harness.Refused, match=r"costs 10 bits, and Pilot has 0 .*--budget-bits 118"):
        compare(pilot, *files)
    renew(custodian, pilot, budget_bits=118)
    assert compare(pilot, *files).bits == 10


@pytest.mark.long
def test_a_pilot_that_rolls_its_ledger_back_cannot_hand_in_a_second_test(vendors, tmp_path, another_machine):
    custodian, pilot, files = vendors
    copy = harness.Workspace(shutil.copytree(pilot.path, tmp_path / "copy"))
    for file in (*files, compare(pilot, *files).file):
        harness.import_attestation(file, workspace=custodian)
    another_machine()
    with pytest.raises(harness.Refused, match="tests a pair again"):
        harness.import_attestation(compare(copy, *files[1:]).file, workspace=custodian)
