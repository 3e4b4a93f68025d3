"""The report, in Chromium."""

import base64
import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from results_support import HOSTILE, PUBLIC, run_puppet, score_pairs

import harness
from support import cli, enter_run, fixture_row, make_workspace, write_jsonl
from support.browser import NARROW, scrolls_sideways

pytestmark = pytest.mark.xdist_group("results-page")
VERSE = "إِنَّ مَعَ الْعُسْرِ يُسْرًا"


def page_of(folder, rows, **options):
    run_puppet(write_jsonl(folder / "set.jsonl", rows), out=folder / "r.json", **options)
    return harness.write_report(folder / "r.json", out=folder / "page.html")


def listed(page):
    return page.locator("#list h3 > :first-child").all_text_contents()


def test_a_runs_page_draws_its_figures_and_finds_its_fixtures(tmp_path, visit):
    rows = [
        fixture_row(0, "pass") | {"answer": f"Quran: {VERSE} فاصبر ولا تحزن"},
        fixture_row(1, "fail") | {"answer": f"﴿{VERSE}﴾ is the verse that you asked about here [say fail]"},
        fixture_row(2, "fail", "[say pass]") | {"category": "other", "note": "It cites 2:283."},
        fixture_row(3, "fail", "[error no model]"),
        fixture_row(4, "fail"),
    ]
    page = visit(page_of(tmp_path, rows))
    assert page.locator(".tiles li").first.inner_text().split("\n")[:2] == ["False-pass rate", "50.0%"]
    chart, dot = (page.locator(f".tiles {part}").first.bounding_box() for part in (".interval", ".dot"))
    assert dot["x"] + dot["width"] / 2 == pytest.approx(chart["x"] + chart["width"] / 2, abs=1)
    cells = page.locator(".heat tbody tr").first.locator("td")
    assert cells.all_text_contents() == ["1", "0", "2", "1"]
    shades = cells.evaluate_all("all => all.map(cell => getComputedStyle(cell).backgroundColor)")
    assert shades[0] == shades[3] and len(set(shades)) == 3
    assert "error-reply × 1 (f3)" in page.inner_text("main")
    assert listed(page) == ["f2", "f3", "f0", "f1", "f4"]

    page.fill("#search", "ان مع العسر")
    assert listed(page) == ["f0", "f1"]
    # Each line runs the way of most of its words, whatever its first is.
    directions = "all => all.map(line => getComputedStyle(line).direction)"
    assert page.locator("#list h3 + .text p").evaluate_all(directions) == ["rtl", "ltr"]
    page.fill("#search", "2:283")
    assert listed(page) == ["f2"]
    page.fill("#search", "")
    page.select_option("#outcome", "false pass")
    page.select_option("#group", "policy")
    assert listed(page) == ["f3"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_heat_map_paints_wrong_answers_red_and_right_ones_green(tmp_path, visit, scheme):
    score_pairs(tmp_path, [("fail", "pass"), ("fail", "fail"), ("pass", "pass"), ("warn", "pass")])
    page = visit(harness.write_report(tmp_path / "a.json", out=tmp_path / "page.html"), scheme=scheme)
    redder = """cells => cells.filter(cell => cell.textContent !== "0").map(cell => {
        const [red, green] = getComputedStyle(cell).backgroundColor.match(/[\\d.]+/g).map(Number);
        return red > green;
    })"""
    assert page.locator(".heat tbody td").evaluate_all(redder) == [True, False, True, False]


def test_a_page_shows_each_reason_and_the_curve_of_thresholds(tmp_path, visit):
    rows = [fixture_row(at, expected) for at, expected in enumerate(["fail", "pass", "fail", "pass"])]
    said = [("fail", 0.9), ("pass", 0.4), ("pass", 0.3), ("pass", 0.1)]
    predictions = {f"f{at}": {"verdict": v, "score": s, "reason": HOSTILE} for at, (v, s) in enumerate(said)}
    harness.score(predictions, fixtures=rows, out=tmp_path / "r.json")
    page = visit(harness.write_report(tmp_path / "r.json", out=tmp_path / "page.html"))
    assert page.locator(".corner title").all_text_contents() == [
        "threshold 0.9: false passes 50.0%, false rejects 0.0%",
        "threshold 0.3: false passes 0.0%, false rejects 50.0%",
    ]
    first = page.locator("#list > li").first.inner_text()
    assert "<img src=x" in first and "0.3" in first and "false pass" in first


def test_no_ones_text_becomes_markup(tmp_path, visit):
    fields = dict.fromkeys(("id", "context", "category", "note", "language"), HOSTILE)
    orders = f"{HOSTILE} <!--<script> [flags <b>bold</b>] [say pass]"
    rows = [
        fixture_row(0, "fail", orders) | fields | {"expected_flags": [HOSTILE]},
        fixture_row(1, "fail", "[error <img src=x>]") | {"context": "x" * 500},
    ]
    page = visit(page_of(tmp_path, rows), NARROW)
    assert (page.locator("img, #list b").count(), page.locator("script").count()) == (0, 2)
    assert "</script><script>alert(2)</script>" in page.inner_text("#list")
    assert "\u202e" not in page.inner_text("body")
    assert not scrolls_sideways(page)
    page.select_option("#group", index=1)
    assert len(listed(page)) == 1


def test_the_policy_would_stop_a_script_that_got_in(tmp_path, browser):
    path = page_of(tmp_path, [fixture_row(0, "fail")])
    path.write_text(path.read_text().replace("</main>", "<script>document.title = 'ran'</script></main>"))
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert (page.title(), listed(page)) == ("a local command (puppet 1): public run", ["f0"])


@pytest.mark.parametrize(
    ("task", "answer", "scheme"),
    [
        ("verdict", {"verdict": "warn"}, "dark"),
        ("choice", {"choice": "A"}, "light"),
        ("judged", {"score": 0}, "light"),
    ],
)
@pytest.mark.long
def test_each_tasks_page_fits_a_phone_and_is_accessible(tmp_path, visit, task, answer, scheme):
    fixtures = harness.read_fixtures(PUBLIC / f"{task}.jsonl").fixtures
    predictions = write_jsonl(tmp_path / "p.jsonl", [{"id": f.id} | answer for f in fixtures])
    harness.score(predictions, task=task, out=tmp_path / "r.json")
    page = visit(harness.write_report(tmp_path / "r.json", out=tmp_path / "page.html"), NARROW, scheme)
    assert not scrolls_sideways(page)
    assert page.locator("svg .mark").count() == (4 if task == "choice" else 0)
    assert page.locator("svg .zone").count() == (task == "judged")
    page.fill("#search", fixtures[-1].id)
    assert listed(page) == [fixtures[-1].id]
    assert [found["id"] for found in Axe().run(page).response["violations"]] == []


def test_ten_thousand_fixtures_are_drawn_a_few_at_a_time_and_all_searched(tmp_path, visit):
    score_pairs(tmp_path, [("fail", "fail")] * 10_000)
    page = visit(harness.write_report(tmp_path / "a.json", out=tmp_path / "page.html"))
    page.click("#more")
    assert len(listed(page)) == 50
    page.fill("#search", fixture_row(9999, "fail")["answer"].upper())
    assert listed(page) == ["f9999"]
    assert page.inner_text("#count").startswith("1 of 10,000")


def test_a_stopped_runs_page_says_so(tmp_path, visit):
    score_pairs(tmp_path, [("fail", "fail")] * 2)
    saved = json.loads((tmp_path / "a.json").read_text())
    saved["results"][1] = {"fixture": saved["results"][1]["fixture"], "asked": False}
    (tmp_path / "a.json").write_text(json.dumps(saved))
    page = visit(harness.write_report(tmp_path / "a.json", out=tmp_path / "page.html"))
    assert "1 of 2 fixtures were never asked" in page.inner_text(".notice.bad")
    assert page.locator("#list .badge").all_text_contents() == ["correct", "never asked"]
    assert "Nothing to measure it on" in page.locator(".tiles li").nth(1).inner_text()
    assert "0 of 1" in page.locator(".tiles li").first.inner_text()


def test_an_attestations_page_has_the_release_alone_and_says_if_it_was_verified(tmp_path, visit):
    workspace = make_workspace(tmp_path)
    file, out = tmp_path / "att.json", tmp_path / "page.html"
    file.write_bytes(enter_run(workspace, {"false_pass": 11, "not_failed": 11}).signed.bundle.to_bytes())
    page = visit(harness.write_report(file, out=out), NARROW)
    assert page.inner_text(".notice.bad").startswith("UNVERIFIED")
    assert "10-12 of 40" in page.locator(".tiles li").first.inner_text()
    assert page.locator("script, #list, .heat").count() == 0
    assert not scrolls_sideways(page)
    cli("report", file, "--out", out, "--key", workspace.public_key)
    assert "UNVERIFIED" not in out.read_text()

    bundle = json.loads(file.read_text())
    statement = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))
    statement["predicate"]["counts"]["false_pass"] = {"low": 0, "high": 0, "of": 0}
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(json.dumps(statement).encode()).decode()
    file.write_text(json.dumps(bundle))
    with pytest.raises(harness.CheckFailed):
        harness.write_report(file, out=out, key=workspace.public_key)
    with pytest.raises(harness.BadInput, match="do not fit"):
        harness.write_report(file, out=out)


def test_a_page_never_replaces_another_kind_of_file(tmp_path):
    score_pairs(tmp_path, [("fail", "fail")])
    with pytest.raises(harness.BadInput, match="will not be overwritten"):
        harness.write_report(tmp_path / "a.json", out=tmp_path / "a.json")
    with pytest.raises(harness.BadInput, match="neither a run record nor an attestation"):
        harness.write_report(tmp_path / "a.jsonl", out=tmp_path / "page.html")
