"""The stored vectors of comparisons and tries, and ledgers whose signer breaks their rules."""

import json

import pytest

import harness
from harness import published
from harness.custody import comparing, results
from harness.trust import comparisons, entries
from harness.trust.audit import audit_ledger
from harness.trust.statements import Best, today
from harness.verification import read_keys
from support import ROOT, cli, fixture_rows, make_workspace
from support.releases import compare, enter

FOLDER = ROOT / "tests" / "vectors" / "comparisons-and-tries"
KEY = FOLDER / "signing.pub"
INDEX = json.loads((FOLDER / "vectors.json").read_text())["vectors"]


@pytest.fixture(scope="module")
def stored():
    return audit_ledger(published.read(FOLDER / "ledger"), read_keys(KEY))


@pytest.mark.parametrize("vector", INDEX, ids=lambda vector: vector["file"])
def test_each_vector_has_its_stated_outcome(vector, stored):
    if vector["valid"]:
        found = harness.verify(FOLDER / vector["file"], key=KEY)
        assert found.checkpoint and stored.with_fate(found.content).fate
    else:
        with pytest.raises(harness.CheckFailed, match=vector["cause"]):
            harness.verify(FOLDER / vector["file"], key=KEY)


@pytest.mark.long
def test_verify_says_what_a_comparison_found_and_how_far_it_is_corrected():
    said = cli(
        "verify", FOLDER / "good-comparison-with-a-repeat.json", "--key", KEY, "--ledger", FOLDER / "ledger"
    ).stdout
    assert ["1", "against", "2", "better", "unclear"] in map(str.split, said.splitlines())
    assert (
        "at most 8.3%" in said
        and "1 pair repeated free" in said
        and "run 2 of Acme, which is not ranked" in said
    )


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path, fixture_rows(60, 40))


def audit(ws):
    with ws.ledger() as ledger:
        return audit_ledger(ledger.publication(), read_keys(ws.public_key))


def append(ws, entry):
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        writer.append(entry)


def id_of(file, ws):
    return harness.verify(file, key=ws.public_key).content.id


def test_the_ledger_refuses_a_comparison_that_breaks_its_rules(ws):
    a, b, void = (id_of(file, ws) for file in (enter(ws), enter(ws, range(9)), enter(ws, void=True)))
    for changes, cause in [
        ({"bits": 3}, "price of the pairs"),
        ({"results": (a, "0" * 64)}, "results on a holdout"),
        ({"results": (a, a)}, "twice"),
        ({"results": (a, void)}, "void"),
        ({"agreement": "0" * 64}, "no such self-run agreement"),
    ]:
        entry = {"results": (a, b), "bits": 4, "date": today(), "attestation": "1" * 64} | changes
        with pytest.raises(harness.HarnessError, match=cause):
            append(ws, entries.Compare(**entry))


def test_an_audit_catches_a_repeat_whose_finding_was_changed(ws, monkeypatch):
    a, b, c = enter(ws), enter(ws, range(9)), enter(ws, range(20))
    compare(ws, a, b)
    real = comparisons.pair_of
    with monkeypatch.context() as patch:
        patch.setattr(comparisons, "pair_of", lambda comparison, x, y: real(comparison, y, x))
        compare(ws, a, b, c)
    with pytest.raises(harness.CheckFailed, match="as it was first signed"):
        audit(ws)


def test_an_audit_catches_a_comparison_that_names_another_team(ws, monkeypatch):
    real = comparisons.compared_result
    with monkeypatch.context() as patch:
        patch.setattr(
            comparing.comparisons,
            "compared_result",
            lambda run: real(run).model_copy(update={"organisation": "Rival"}),
        )
        compare(ws, enter(ws), enter(ws, range(9)))
    with pytest.raises(harness.CheckFailed, match="does not match its entry"):
        audit(ws)


@pytest.mark.parametrize(("named", "cause"), [(1, "was not the best"), (0, "misstates the counts")])
def test_an_audit_catches_a_try_that_was_set_an_easier_result_to_beat(ws, monkeypatch, named, cause):
    enter(ws, range(2))
    enter(ws, range(25))

    def easier(ledger, rivals):
        return Best(attestation=rivals[named].attestation, counts=results.released(ledger, rivals[1]).counts)

    monkeypatch.setattr(results, "best_of", easier)
    enter(ws, range(9), if_better=True)
    with pytest.raises(harness.CheckFailed, match=cause):
        audit(ws)


def test_the_ledger_refuses_a_try_against_another_team_and_a_cheap_finish_to_an_ordinary_run(ws, monkeypatch):
    harness.agree("Rival", holdout="main", workspace=ws)
    enter(ws, range(25), org="Rival")
    with ws.ledger() as ledger:
        best = results.best_of(ledger, ledger.read().rivals("main", "Rival", None))
    with monkeypatch.context() as patch, pytest.raises(harness.CheckFailed, match="of its own entrant"):
        patch.setattr(results, "best_of", lambda *_: best)
        enter(ws, if_better=True)
    with pytest.raises(harness.CheckFailed, match="only a try can be not better"):
        append(ws, entries.Finish(charge=enter(ws, finish=False), status="not_better", attestation="1" * 64))
