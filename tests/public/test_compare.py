"""`compare`, and the reading of saved files."""

import json
import shutil

import pytest
from results_support import PUBLIC, score_pairs

import harness
from harness.report.comparison_text import summary
from harness.trust.caveats import ERRORS
from support import cli, cli_json, enter_run, fixture_row, fixture_rows, make_workspace, write_jsonl


@pytest.fixture
def two(tmp_path):
    """B mends twelve false passes, makes one, and turns a false pass into a warning."""
    rows = (
        [("fail", "pass", "fail")] * 12
        + [("fail", "fail", "pass"), ("fail", "pass", "warn")]
        + [("fail", "fail", "fail")] * 26
        + [("pass", "pass", "pass")] * 20
    )
    score_pairs(tmp_path, [(expected, a) for expected, a, _ in rows], "a")
    score_pairs(tmp_path, [(expected, b) for expected, _, b in rows], "b")
    return tmp_path / "a.json", tmp_path / "b.json"


def test_two_runs_get_mcnemar_paired_intervals_and_their_changes(two):
    found = cli_json("compare", *two)
    correct, false_pass = found["mcnemar"]["correct"], found["mcnemar"]["false_pass_rate"]
    assert (correct["only_a"], correct["only_b"], correct["p"]) == (1, 12, pytest.approx(2 * 14 / 2**13))
    assert (false_pass["only_a"], false_pass["only_b"]) == (13, 1)
    rate = found["differences"]["false_pass_rate"]
    assert (rate["a"], rate["b"], rate["difference"]) == pytest.approx((13 / 40, 1 / 40, -0.3))
    assert -0.5 < rate["low"] < -0.3 < rate["high"] < -0.1
    assert [(change["id"], change["gain"]) for change in found["changed"][:2]] == [("f12", -1), ("f13", 0.5)]
    assert len(found["changed"]) == 14
    assert "The runs differ. Correct: higher in B. False-pass rate: higher in A." in summary(
        harness.compare(*two)
    )


def test_a_run_does_not_differ_from_itself(two):
    same = harness.compare(two[0], two[0])
    assert (same.changed, {test.p for test in same.mcnemar.values()}) == ([], {1})
    assert {(d.low, d.high) for d in same.differences.values()} == {(0, 0)}
    assert "No difference is shown" in summary(same)


def test_predictions_files_compare_as_their_records_do(two, tmp_path):
    expected = harness.compare(*two)
    for a in (two[0], tmp_path / "a.jsonl"):
        found = harness.compare(a, tmp_path / "b.jsonl", fixtures=tmp_path / "set.jsonl")
        assert (found.mcnemar, found.differences) == (expected.mcnemar, expected.differences)


def test_fixtures_pair_by_id_and_content_and_not_by_place(two, tmp_path):
    saved = json.loads(two[1].read_text())
    saved["results"][0]["fixture"]["answer"] = "Another text under the same id."
    saved["results"][1] = {"fixture": saved["results"][1]["fixture"], "asked": False}
    saved["results"][2]["fixture"]["note"] = "Only the note is new."
    saved["results"].reverse()
    two[1].write_text(json.dumps(saved, indent=2, sort_keys=True), encoding="utf-16")
    found = harness.compare(*two)
    assert (found.fixtures, found.mcnemar["correct"].only_b) == (58, 10)
    assert "A: 2 fixtures are left out" in summary(found)
    assert "B: The run was stopped early" in summary(found)


@pytest.mark.parametrize(
    ("task", "field", "values"), [("choice", "choice", "AB"), ("judged", "score", (0, 2))]
)
def test_the_other_tasks_compare_on_their_own_overall(two, tmp_path, task, field, values):
    fixtures = harness.read_fixtures(PUBLIC / f"{task}.jsonl").fixtures
    paths = [write_jsonl(tmp_path / f"{v}", [{"id": f.id, field: v} for f in fixtures]) for v in values]
    a, b = (harness.score(path, task=task, out=tmp_path / "other.json").score["overall"] for path in paths)
    found = harness.compare(*paths, task=task)
    assert found.differences["overall"].difference == pytest.approx(b["value"] - a["value"])
    assert f"changed in B: {len(fixtures)} (" in summary(found)
    with pytest.raises(harness.BadInput, match="of the verdict task and one of"):
        harness.compare(two[0], tmp_path / "other.json")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:-200], "is damaged"),
        (lambda text: text.replace('"version":1', '"version":2'), "of version 2"),
        (lambda text: text.replace('"verdict":"fail"', '"verdict":"maybe"'), "is damaged"),
        (lambda text: text.replace('"id":"f1"', '"id":"f0"'), "repeats an id"),
        (lambda text: text.replace('"not_passed":0.25', '"other":0.25'), "ranking gate"),
        (lambda text: text.replace('"format":"holdout-harness/run",', ""), "figures but not its answers"),
        (lambda text: text.replace('"id":"f', '"id":"g'), "no fixture in common"),
    ],
)
def test_a_record_that_cannot_be_used_gets_its_reason(two, edit, cause):
    two[1].write_text(edit(two[1].read_text()))
    with pytest.raises(harness.BadInput, match=cause):
        harness.compare(*two)


@pytest.fixture(scope="module")
def attested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attested")
    workspace = make_workspace(folder)

    def enter(name, false_passes=0, workspace=workspace, **options):
        counts = {"false_pass": false_passes, "not_failed": false_passes}
        (folder / name).write_bytes(enter_run(workspace, counts, **options).signed.bundle.to_bytes())

    enter("good", 1)
    enter("close", 3)
    enter("bad", 20)
    enter("void", status="void")
    enter("elsewhere", workspace=make_workspace(folder / "other"))
    grown = write_jsonl(folder / "grown.jsonl", [*fixture_rows()[1:], fixture_row(999, "fail")])
    harness.reseal(grown, name="main", workspace=workspace)
    enter("later")
    shutil.copy(workspace.public_key, folder / "key.pub")
    return folder


@pytest.mark.xdist_group("results-attested")
def test_attestations_get_the_worst_case_test(attested):
    found = cli_json("compare", "good", "bad", "--key", "key.pub", cwd=attested)
    assert (found["verified"], found["better"], found["notes"]) == (True, "a", [ERRORS])
    # 1 against 17-20: at worst, 17 and 1 fixtures that only one run got wrong.
    assert found["tests"][0]["p"] == pytest.approx(2 * 19 / 2**18)
    shown = cli("compare", "good", "close", cwd=attested).stdout
    assert shown.startswith("UNVERIFIED")
    assert "No difference is shown" in shown


@pytest.mark.xdist_group("results-attested")
def test_attestations_that_do_not_compare_are_refused(attested, two):
    for other, cause in (
        ("elsewhere", "different holdouts"),
        ("later", "different editions"),
        ("void", "void run"),
        (two[0], "only with another attestation"),
    ):
        with pytest.raises(harness.BadInput, match=cause):
            harness.compare(attested / "good", attested / other)
    with pytest.raises(harness.CheckFailed, match="good"):
        harness.compare(attested / "good", attested / "bad", key=attested / "other/keys/signing.pub")
    with pytest.raises(harness.BadInput, match="nothing to verify"):
        harness.compare(*two, key=attested / "key.pub")


def test_public_attestations_get_the_exact_test_too(tmp_path, puppet):
    workspace = make_workspace(tmp_path)
    fixtures = write_jsonl(tmp_path / "public.jsonl", fixture_rows(3, 3, false_passes=1, start=900))
    harness.attest(puppet, org="Acme", fixtures=fixtures, out=tmp_path / "public.json", workspace=workspace)
    found = harness.compare(tmp_path / "public.json", tmp_path / "public.json", key=workspace.public_key)
    assert (found.better, found.mcnemar["correct"].p, found.tests[0].a.high) == (None, 1, 1)
    page = harness.write_report(tmp_path / "public.json", out=tmp_path / "page.html").read_text()
    assert "1 of 3" in page
