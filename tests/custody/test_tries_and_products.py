"""Tries with `--if-better`, and agreements that name products, in the ledger."""

import pytest

import harness
from harness.report.attestation import findings
from support import cli, cli_json, fixture_rows, make_workspace
from support.corrections import audited, relabelled, reseal
from support.releases import default_workspace, enter, make_pilot, renew, result_of, spent, standings


@pytest.fixture
def ws(tmp_path):
    return default_workspace(tmp_path / "custodian")


def attempt(ws, false_passes, **options):
    return enter(ws, range(false_passes), if_better=True, **options)


def test_the_default_budget_buys_ten_tries_and_the_holdout_a_hundred(ws):
    [holdout] = harness.list_ledger(workspace=ws).holdouts
    assert (holdout.organisations[0].tries_left, holdout.tries_left) == (10, 100)
    assert (
        "up to 100 tries with --if-better: 6 bits if not better, and 28" in cli("ledger", cwd=ws.path).stdout
    )
    assert "up to 10 tries with --if-better" in cli("agree", "Rival", "--holdout", "main", cwd=ws.path).stdout

    first, *rest = (result_of(attempt(ws, 32), ws) for _ in range(10))
    assert (first.status, first.disclosure.bits, first.if_better) == ("scored", 27, None)
    assert {(r.status, r.disclosure.bits, r.runs_allowed, len(r.counts), len(r.figures)) for r in rest} == {
        ("not_better", 6, 10, 0, 0)
    }
    with pytest.raises(harness.Refused, match="being better, which costs 28 bits, and Acme has 27 of"):
        attempt(ws, 32)
    assert spent(ws)[:2] == (81, 81) and standings(ws) == ["ranked", *["not_better"] * 9]
    assert harness.list_ledger(workspace=ws).holdouts[0].tries_left == 90
    last = result_of(enter(ws), ws)
    assert (last.run, last.runs_allowed, last.earlier_not_better) == (11, 11, 9)
    assert len(audited(ws).attestations) == 11


def test_a_better_try_releases_its_counts_and_is_then_the_one_to_beat(ws):
    enter(ws, range(32))
    better = result_of(attempt(ws, 16), ws)
    assert (better.status, better.disclosure.bits, better.counts["false_pass"].high) == ("scored", 28, 16)
    assert result_of(attempt(ws, 12), ws).if_better.counts == better.counts
    assert standings(ws) == ["replaced", "ranked", "not_better"] and spent(ws) == (61, 61)
    assert audited(ws)


def test_a_worse_run_does_not_lower_the_bar_and_a_withdrawn_one_sets_none(ws):
    enter(ws, range(8), level="detailed")
    enter(ws, range(60))
    assert result_of(attempt(ws, 16), ws).status == "not_better"
    harness.withdraw_result(
        harness.list_ledger(workspace=ws).runs[0].entry, reason="Wrong image.", workspace=ws
    )
    assert result_of(attempt(ws, 16), ws).status == "scored"
    assert audited(ws)


def test_a_try_that_is_void_or_unfinished_pays_in_full_and_leaves_the_standing_result(ws):
    enter(ws, range(32))
    assert result_of(attempt(ws, 0, void=True), ws).disclosure.bits == 28
    entry = attempt(ws, 0, finish=False)
    assert (standings(ws), spent(ws)) == (["ranked", "void", "unfinished"], (83, 83))
    harness.void_run(entry, workspace=ws)
    assert (standings(ws), spent(ws)) == (["ranked", "void", "void"], (83, 83)) and audited(ws)


def test_a_finished_try_cannot_be_voided(ws):
    enter(ws)
    attempt(ws, 9)
    with pytest.raises(harness.Refused, match="is finished"):
        harness.void_run(harness.list_ledger(workspace=ws).runs[1].entry, workspace=ws)


@pytest.mark.long
def test_a_rescore_takes_each_standing_result_and_releases_nothing_of_a_try_that_was_not_better(tmp_path):
    rows = fixture_rows(60, 40)
    ws = make_workspace(tmp_path, rows)
    harness.agree("Acme", holdout="main", products=["A", "B"], workspace=ws)
    enter(ws, range(20), product="A")
    attempt(ws, 5, product="A")
    enter(ws, range(9), product="B")
    attempt(ws, 30, product="A")
    attempt(ws, 0, product="B", void=True)
    reseal(ws, relabelled(rows, 59))
    done = harness.rescore("main", reason="A label.", workspace=ws)
    assert [(each.run, each.counts["false_pass"].low) for each in done.rescored] == [(2, 5), (3, 7)]
    assert not done.skipped and standings(ws)[-2:] == ["ranked", "ranked"]
    assert result_of(attempt(ws, 5, product="A"), ws).if_better.counts == done.rescored[0].counts
    assert audited(ws)


def test_a_new_edition_has_nothing_to_beat(ws):
    enter(ws)
    reseal(ws, relabelled(fixture_rows(320, 70, 30), 0))
    assert result_of(attempt(ws, 40), ws).status == "scored"


def test_the_custodians_ledger_does_not_vouch_for_what_a_pilots_try_had_to_beat(tmp_path):
    ws = make_workspace(tmp_path / "custodian")
    pilot = make_pilot(ws, tmp_path / "pilot", budget_bits=100)
    attempt(pilot, 20, org="Pilot")
    entered = harness.import_attestation(attempt(pilot, 2, org="Pilot"), workspace=ws)
    assert "best earlier result's" in findings(entered, None, None).partition("Not proven")[2]


@pytest.mark.long
def test_a_pilot_hands_in_ten_tries_and_a_grant_to_new_keys_still_comes_after_them(ws, tmp_path):
    pilot = make_pilot(ws, tmp_path / "pilot")
    files = [attempt(pilot, 32, org="Pilot") for _ in range(9)]
    assert renew(ws, pilot).bits_left == 108 - 27 - 8 * 6
    files.append(attempt(pilot, 8, org="Pilot"))
    for file in reversed(files):
        harness.import_attestation(file, workspace=ws)
    assert standings(ws) == ["ranked", *["not_better"] * 8, "replaced"]

    elsewhere = make_pilot(ws, tmp_path / "elsewhere", budget_bits=108 + 27)
    harness.import_attestation(enter(elsewhere, range(50), org="Pilot"), workspace=ws)
    assert (standings(ws)[0], standings(ws)[-1]) == ("replaced", "ranked") and audited(ws)


@pytest.mark.long
def test_a_pilot_with_new_keys_in_its_old_workspace_goes_on_counting(ws, tmp_path):
    pilot = make_pilot(ws, tmp_path / "pilot")
    for _ in range(8):
        attempt(pilot, 32, org="Pilot")
    harness.rotate(workspace=pilot)
    renew(ws, pilot, budget_bits=108 + 28)
    assert harness.import_attestation(attempt(pilot, 8, org="Pilot"), workspace=ws).result.run == 9
    assert spent(pilot)[1] == 136 and audited(ws)


def test_each_product_has_its_own_entry_and_its_own_best_from_one_budget(tmp_path):
    ws = default_workspace(tmp_path, products=["Alpha", "Beta"], runs=6)
    enter(ws, range(4), product="Alpha")
    enter(ws, range(60), product="Beta")
    assert standings(ws) == ["ranked", "ranked"]
    for name in ("Alpha", "Beta"):
        attempt(ws, 30, product=name)
    enter(ws, product="Alpha", void=True)
    assert standings(ws) == ["replaced", "replaced", "not_better", "ranked", "void"]
    listing = harness.list_ledger(workspace=ws)
    assert [run.product for run in listing.runs] == ["Alpha", "Beta", "Alpha", "Beta", "Alpha"]
    assert "same product" in listing.runs[0].fate.unranked and spent(ws)[1] == 3 * 27 + 6 + 28
    assert audited(ws)


@pytest.mark.long
def test_only_a_named_product_runs_and_a_renewal_keeps_the_names(tmp_path):
    ws = default_workspace(tmp_path, products=["Alpha", " مدقق  2 "])
    with pytest.raises(harness.Refused, match='"Alpha", "مدقق 2", and "Gamma" is not among them'):
        enter(ws, product="Gamma")
    enter(ws, product="Alpha")
    assert harness.agree("Acme", holdout="main", workspace=ws).agreement.products == ("Alpha", "مدقق 2")
    renewed = cli_json(
        "agree", "Acme", "--holdout", "main", "--product", "ALPHA", "--product", "Gamma", cwd=ws.path
    )
    assert (renewed["agreement"]["products"], renewed["runs_left"]) == (["Alpha", "Gamma"], 3)
    enter(ws, product="Alpha")
    assert standings(ws) == ["replaced", "ranked"]


@pytest.mark.parametrize(
    ("products", "cause"),
    [
        (["Alpha", "ALPHA"], "named twice"),
        (["Alpha", "Аlpha"], "looks like"),
        (["Alpha", " "], "empty"),
        (["a\x1b[2J"], "control"),
        ([f"Vendor {'x' * n}" for n in range(51)], "at most 50"),
    ],
)
def test_bad_lists_of_products_are_refused(tmp_path, products, cause):
    with pytest.raises(harness.BadInput, match=cause):
        harness.agree("Acme", holdout="main", products=products, workspace=tmp_path)


@pytest.mark.long
def test_the_custodian_hears_when_the_budget_is_less_than_a_run_for_each_product(ws):
    products = [word for name in "ABCDE" for word in ("--product", name)]
    assert "--runs 5" in cli("agree", "Buyer", "--holdout", "main", *products, cwd=ws.path).stdout
