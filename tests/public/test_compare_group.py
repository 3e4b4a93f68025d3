"""`compare` and `report` with more than two results, with signed comparisons, and with objects."""

import base64
import json
import shutil
from types import SimpleNamespace

import pytest
from axe_playwright_python.sync_playwright import Axe
from results_support import HOSTILE, PUBLIC, score_pairs
from scipy.stats import binomtest

import harness
from harness.report.comparison_text import summary
from support import cli, cli_json, make_workspace, write_jsonl
from support.browser import NARROW, browser, scrolls_sideways, visit  # noqa: F401
from support.vendors import ROWS, enter_vendor, name_products, three_vendors

pytestmark = pytest.mark.xdist_group("compare-group")
FILES = ["Alpha.json", "Beta.json", "Gamma.json"]


def ranks(compared):
    return [(each.name, str(each.ranks)) for each in compared.standings]


def with_false_passes(folder, name, number):
    pairs = [("fail", "pass" if at < number else "fail") for at in range(80)] + [("pass", "pass")] * 20
    return score_pairs(folder, pairs, name)


@pytest.fixture(scope="module")
def vendors(tmp_path_factory):
    ws, found = three_vendors(tmp_path_factory.mktemp("vendors"))
    files = [ws.path / name for name in FILES]
    signed = harness.sign_comparison(files, out=ws.path / "signed.json", workspace=ws)
    enter_vendor(ws, "Delta", warns=True)
    enter_vendor(ws, "Alpha", range(7), beat=found["Alpha"])
    return SimpleNamespace(ws=ws, path=ws.path, found=found, files=files, signed=signed, key=ws.public_key)


def test_runs_are_tested_in_pairs_and_corrected_for_their_number(tmp_path):
    a, b, c = (with_false_passes(tmp_path, name, n) for name, n in (("a", 0), ("b", 6), ("c", 12)))
    assert harness.compare(a, b).mcnemar["false_pass_rate"].p == pytest.approx(binomtest(0, 6).pvalue)
    found = cli_json("compare", "c.json", "a.jsonl", "b.json", "--fixtures", "set.jsonl", cwd=tmp_path)
    pairs = [(p["a"], p["b"], p["false_pass"], p["adjusted_p"]["false_pass"]) for p in found["pairs"]]
    # Six fixtures one way would pass as one pair, at p = 1/32, and do not as one of three.
    assert pairs == [
        ("c.json", "a.jsonl", "worse", pytest.approx(3 * binomtest(0, 12).pvalue)),
        ("c.json", "b.json", "unclear", pytest.approx(2 / 32)),
        ("a.jsonl", "b.json", "unclear", pytest.approx(2 / 32)),
    ]
    assert ranks(harness.compare(c, a.record, b)) == [
        ("a.jsonl, column `verdict`", "1–2"),
        *ranks(harness.compare([b, c, a]))[1:],
    ]
    assert "No result is clearly the best." in summary(harness.compare([a, b, c]))


@pytest.mark.parametrize(("task", "field"), [("choice", "choice"), ("judged", "score")])
def test_the_other_tasks_compare_on_their_mean_of_groups(tmp_path, task, field):
    fixtures = harness.read_fixtures(PUBLIC / f"{task}.jsonl").fixtures
    right = [f.correct or "A" if task == "choice" else 2 for f in fixtures]
    wrong = ["" if task == "choice" else 0] * len(fixtures)
    paths = [
        write_jsonl(tmp_path / name, [{"id": f.id, field: v} for f, v in zip(fixtures, values, strict=True)])
        for name, values in (("bad", wrong), ("good", right), ("near", [wrong[0], *right[1:]]))
    ]
    found = harness.compare(*paths, task=task)
    assert ranks(found) == [("good", "1–2"), ("near", "1–2"), ("bad", "3")]
    assert "good is clearly more often correct than bad." in summary(found)


def test_few_shot_gains_are_by_type_and_by_complexity_as_means_of_types(tmp_path):
    types = {"T1": ("low", 4), "T2": ("low", 16), "T10": ("high", 5)}
    rows = [
        {
            "id": f"{name}-{at}",
            "question": f"{name} {at}?",
            "reference": "r",
            "type": name,
            "complexity": level,
        }
        for name, (level, size) in types.items()
        for at in range(size)
    ]
    fixtures = write_jsonl(tmp_path / "set.jsonl", rows)
    for name, shots, right in (("zero", 0, "T10"), ("few", 2, "T1-")):
        grades = write_jsonl(
            tmp_path / "p.jsonl", [{"id": r["id"], "score": 2 * (right in r["id"])} for r in rows]
        )
        harness.score(grades, fixtures=fixtures, out=tmp_path / name)
        saved = json.loads((tmp_path / name).read_text())
        saved["run"]["shots"] = shots
        (tmp_path / name).write_text(json.dumps(saved))
    found = harness.compare(tmp_path / "zero", tmp_path / "few")
    gains = {
        by: {g: d["overall"].difference for g, d in groups.items()} for by, groups in found.groups.items()
    }
    assert gains == {"type": {"T1": 1, "T2": 0, "T10": -1}, "complexity": {"low": 0.5, "high": -1}}
    for text in (summary(found), summary(harness.compare(tmp_path / "few", tmp_path / "zero"))):
        table = text.partition("Few-shot gain by complexity: 2 shots less 0")[2].splitlines()
        assert [line.split()[:2] for line in table[2:4]] == [["low", "+50.0"], ["high", "-100.0"]]


def test_a_signed_comparison_settles_what_the_bands_leave_open(vendors):
    assert ranks(harness.compare(vendors.files)) == [("Alpha", "1–2"), ("Beta", "1–2"), ("Gamma", "3")]
    found = harness.compare(*reversed(vendors.found.values()), vendors.signed)
    assert ranks(found) == [("Alpha", "1"), ("Beta", "2"), ("Gamma", "3")]
    assert (found.verified, found.outcome("Alpha", "Beta", "false_pass").basis) == (True, "signed")
    assert "Alpha has clearly fewer false passes than every other result." in summary(found)


def test_the_command_signs_and_hands_back_in_the_order_given(vendors, tmp_path):
    path = shutil.copytree(vendors.path, tmp_path / "copy")
    found = cli_json("compare", *FILES[::-1], "--sign", "--out", "again.json", cwd=path)
    assert (found["new"], found["bits"], found["id"]) == (False, 0, vendors.signed.attestation.id)
    assert [(p["a"], p["b"], p["false_pass"], p["false_reject"]) for p in found["pairs"]] == [
        ("Gamma.json", "Beta.json", "worse", "unclear"),
        ("Gamma.json", "Alpha.json", "worse", "unclear"),
        ("Beta.json", "Alpha.json", "worse", "unclear"),
    ]
    assert (
        "for 4 bits" in cli("compare", FILES[0], "Delta.json", "--sign", "--out", "new.json", cwd=path).stdout
    )
    for half in (["--sign"], ["--out", "x.json"]):
        assert "go together" in cli("compare", *FILES, *half, cwd=path, status=2).stderr


def test_a_result_that_fails_a_gate_or_was_not_given_is_never_the_best(vendors):
    found = harness.compare(vendors.files[1:], vendors.path / "Delta.json", vendors.path / "signed.json")
    assert ranks(found) == [("Beta", "1"), ("Gamma", "2"), ("Delta", "None"), ("Alpha", "None")]
    text = summary(found)
    assert text.startswith("UNVERIFIED") and "Not ranked: Delta and Alpha." in text
    assert "Alpha has clearly fewer false passes than Beta and Gamma." in text
    assert "Delta has" not in text
    assert "Nothing can be ranked" in summary(harness.compare(vendors.signed))


def test_results_that_all_fail_a_gate_are_still_told_apart(tmp_path):
    text = summary(harness.compare([with_false_passes(tmp_path, f"r{n}", n) for n in (45, 46, 70)]))
    assert "None of these results can be ranked." in text
    assert "r45.jsonl, column `verdict`, which is not ranked, has clearly fewer false passes than r70" in text


def test_a_leader_that_is_worse_on_another_measure_is_not_called_the_best_outright(tmp_path):
    ws = make_workspace(tmp_path, ROWS)
    runs = [enter_vendor(ws, "strict", (), range(15)), enter_vendor(ws, "lax", range(40))]
    page = harness.write_report(runs, out=tmp_path / "page.html").read_text()
    assert "But it is clearly worse than lax on false rejects." in page


def test_results_that_do_not_go_together_are_refused(vendors, tmp_path):
    elsewhere = enter_vendor(make_workspace(tmp_path / "other", ROWS), "Other")
    run = with_false_passes(tmp_path, "a", 1)
    for results, cause in [
        ([*vendors.files, vendors.found["Beta"]], "given twice"),
        ([*vendors.files, elsewhere], "different holdouts"),
        ([elsewhere, vendors.signed], "different holdouts"),
        ([*vendors.files, vendors.path / "Alpha-try.json"], "a try that was not better"),
        ([*vendors.files, run], "only with another attestation"),
        ([run, {"score": 1}], "dict is not a result"),
        ([run], "at least two"),
        ([], "at least two"),
        ([run] * 201, "too many"),
    ]:
        with pytest.raises(harness.BadInput, match=cause):
            harness.compare(results)
    for results in ([vendors.signed], [vendors.path / "signed.json"], list(vendors.found.values())):
        with pytest.raises(harness.CheckFailed):
            harness.compare(results, key=tmp_path / "other/keys/signing.pub")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda pairs: pairs[0].update(b=9), "do not fit"),
        (lambda pairs: pairs[0]["findings"].clear(), "do not fit"),
        (lambda pairs: pairs[1]["findings"].update(false_pass="worse"), "contradict each other"),
    ],
)
def test_an_edited_comparison_is_refused_with_or_without_a_key(vendors, tmp_path, edit, cause):
    bundle = json.loads((vendors.path / "signed.json").read_text())
    statement = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))
    edit(statement["predicate"]["pairs"])
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(json.dumps(statement).encode()).decode()
    (tmp_path / "edited.json").write_text(json.dumps(bundle))
    with pytest.raises(harness.BadInput, match=cause):
        harness.compare(vendors.files, tmp_path / "edited.json")
    with pytest.raises(harness.CheckFailed):
        harness.compare(vendors.files, tmp_path / "edited.json", key=vendors.key)


def test_pairs_that_were_signed_apart_are_not_passed_off_as_corrected(tmp_path):
    ws, _ = three_vendors(tmp_path)
    files = [tmp_path / name for name in FILES]
    signed = [
        harness.sign_comparison(files[at : at + 2], out=tmp_path / f"{at}", workspace=ws) for at in (0, 1)
    ]
    assert "a false one on a measure is up to 10%" in summary(harness.compare(files, *signed))


@pytest.mark.long
def test_the_buyers_page_fits_a_phone_and_keeps_names_as_text(tmp_path, visit):  # noqa: F811
    ws = make_workspace(tmp_path, ROWS)
    names = ["<img src=x onerror=alert(1)>", "مركز الإفتاء", "W" * 200]
    name_products(ws, "Acme", *names)
    runs = [enter_vendor(ws, name, range(25 * at)) for at, name in enumerate(names)]
    records = [
        with_false_passes(tmp_path, name, at) for at, name in enumerate(("a", HOSTILE.replace("/", "")))
    ]
    for results in (records, runs):
        page = visit(harness.write_report(results, out=tmp_path / "page.html"), size=NARROW, scheme="dark")
        assert not scrolls_sideways(page) and not page.locator("img").count()
        violations = Axe().run(page, options={"preload": False}).response["violations"]
        assert [v["id"] for v in violations if v["impact"] in ("serious", "critical")] == []
    assert page.locator("#standings .who bdi").all_text_contents()[:2] == names[:2]
    assert "--sign" in page.inner_text("#limits") and "False rejects" in page.inner_text("#unclear")
