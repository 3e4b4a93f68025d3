from itertools import permutations

import pytest
import site_rig as rig
from axe_playwright_python.sync_playwright import Axe

import harness
from harness import tasks
from harness.public.significance import compare_releases
from harness.site.boards import boards_of, paired, public_result
from support.browser import NARROW, WIDE, scrolls_sideways

pytestmark = pytest.mark.xdist_group("site")

RANKED = [rig.ARABIC, rig.FORMULA, rig.MARKUP]
UNRANKED = ["Always warns", rig.LONG]


def shown(page):
    return page.locator("#entries tbody tr:visible th a").all_text_contents()


def test_sorting_and_filtering(full, visit):
    page = visit(full.pages["verdict", "custodian"])
    assert shown(page) == RANKED + UNRANKED
    assert page.locator("#entries img, #entries th b").count() == 0
    by_false_rejects = page.get_by_role("button", name="False rejects")
    by_false_rejects.click()
    assert shown(page) == [rig.MARKUP, "Always warns", rig.ARABIC, rig.FORMULA, rig.LONG]
    by_false_rejects.press("Enter")
    assert shown(page) == [rig.FORMULA, rig.ARABIC, rig.MARKUP, "Always warns", rig.LONG]
    assert page.locator("th[aria-sort=descending]").all_text_contents() == ["False rejects"]
    page.get_by_role("button", name="Possible ranks").click()
    assert shown(page) == RANKED + UNRANKED

    page.select_option("#show", "unranked")
    assert shown(page) == UNRANKED
    page.select_option("#show", "all")
    page.fill("#find", "مركز الافتاء")
    assert shown(page) == [rig.ARABIC]
    assert page.locator("#plot svg.letter:visible").count() == 1
    assert page.text_content("#shown") == "1 of 5 shown"


def test_a_board_is_whole_without_scripts(full, visit):
    page = visit(full.pages["verdict", "custodian"], java_script_enabled=False)
    assert shown(page) == RANKED + UNRANKED
    text = page.inner_text("main")
    for words in (
        "run 3 of ",
        "1 earlier run void",
        "Clearly behind 2 entries",
        "over the 25% gate",
        "no result",
    ):
        assert words in text


def test_the_side_by_side_view_agrees_with_the_library_on_every_pair(full, visit):
    audited, seen = harness.audit(full.site, key=full.key, scope="ledger").ledger, set()
    page = visit(full.site / "index.html")
    for board in boards_of(audited):
        entries = [entry for entry in board.entries if entry.counts]
        if len(entries) < 2:
            continue
        page.goto((full.site / board.page).as_uri())
        for a, b in permutations(entries, 2):
            if board.kind == "public":
                outcome = paired(*(public_result(audited, entry.entry).credits for entry in (a, b)))
                better, marked = {"better": "a", "worse": "b", "none": None}[outcome], 0
            else:
                found = compare_releases(tasks.get(board.task), a.counts, b.counts)
                better, marked = found.better, sum(test.better is not None for test in found.tests)
            said, names, marks = page.evaluate(
                """(pair) => {
                  [first.value, second.value] = pair;
                  second.dispatchEvent(new Event("change"));
                  const texts = (selector) => [...comparison.querySelectorAll(selector)].map((n) => n.textContent);
                  return [texts(".notice b")[0], texts("thead bdi"), texts(".ahead").length];
                }""",
                [a.entry, b.entry],
            )
            expected = {
                "a": f"{a.org} is significantly ahead",
                "b": f"{b.org} is significantly ahead",
                "mixed": "Each is significantly ahead on some count.",
                None: "No clear difference.",
            }
            assert (said, names, marks) == (expected[better], [a.org, b.org], marked)
            seen.add(better)
    assert seen == {"a", "b", "mixed", None}


@pytest.mark.parametrize(
    ("size", "scheme"),
    [
        (NARROW, "dark"),
        pytest.param(WIDE, "light", marks=pytest.mark.slow),
        pytest.param(NARROW, "light", marks=pytest.mark.slow),
        pytest.param(WIDE, "dark", marks=pytest.mark.slow),
    ],
)
@pytest.mark.long
def test_every_kind_of_page_fits_and_axe_finds_nothing_serious(full, visit, size, scheme):
    main = full.boards["verdict", "custodian"]["entries"]
    paths = ["index.html", "method.html", main[0]["page"], main[-1]["page"]]
    paths += [full.pages["verdict", "custodian"], full.pages["choice", "public"], "check.html"]
    page = visit(full.site / paths[0], size=size, scheme=scheme)
    for path in paths:
        page.goto((full.site / path).as_uri())
        if path == "check.html":
            page.set_input_files("#attestation", full.site / main[2]["attestation"])
            page.set_input_files("#key", full.key)
            page.wait_for_selector("[data-state=verified]")
        assert not scrolls_sideways(page), path
        # Preloading would fetch the stylesheet by script, which the page's policy forbids.
        violations = (
            Axe().run(page, options={"preload": False, "resultTypes": ["violations"]}).response["violations"]
        )
        assert [
            (v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")
        ] == []
