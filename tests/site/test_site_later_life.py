"""Submissions, rescores, withdrawals and failed rehearsals: in `verify`, in the browser and on the board."""

import csv
import io
import json
import random
import shutil
from types import SimpleNamespace

import pytest
import site_rig as rig
from site_rig import counts, enter
from test_site_checker import CHECK, DROP, failed_step, outcome, with_proof

import harness
from harness.disclosure.release import Chain, Plan
from harness.disclosure.rescoring import rescore_bits
from harness.models import to_builtins
from harness.report.attestation import facts, findings, provenance_text, summary
from harness.site import data
from harness.trust.signing import fingerprint
from support import cli, enter_run, fixture_rows, make_workspace
from support import later_life as life
from support.browser import NARROW, scrolls_sideways

pytestmark = pytest.mark.xdist_group("site")

FOLDER = rig.VECTORS / "submissions-and-corrections"
KEY = FOLDER / "signing.pub"
VECTORS = json.loads((FOLDER / "vectors.json").read_text())["vectors"]
REASON = f"{rig.FORMULA} {rig.MARKUP}\n\u202e{rig.LONG}"


def make_story(folder):
    """A published site on which everything has happened once."""
    rows = fixture_rows(100, 70)
    ws = make_workspace(folder / "custodian", rows)
    team = life.bind(ws)
    signed = life.run_submitted(ws, life.submit(ws, team, product=rig.MARKUP), counts(5), product=rig.MARKUP)
    life.fail_rehearsal(ws, image=rig.MARKUP, submission=life.submit(ws, team).id)
    enter(ws, "Left behind", counts(9), image="left:1")
    for row in rows[:3]:
        row["expected_verdict"] = "pass"
    life.new_edition(ws, rows)
    life.rescore(ws, signed, counts(3), reason=REASON)
    enter(ws, rig.ARABIC, counts(12), image="shared:1")
    enter(ws, "Twin", counts(13), image="shared:1")
    life.withdraw(ws, enter_run(ws, counts(0), org="Twin", image="left:1"), REASON)
    enter(ws, "Mistaken")
    life.withdraw(ws, enter_run(ws, counts(0), org="Mistaken", image="mistaken:1"), "Not their image.")
    current, earlier = rig.published_boards(ws)
    return SimpleNamespace(ws=ws, site=ws.path / "site", team=team, current=current, earlier=earlier)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return make_story(tmp_path_factory.mktemp("story"))


def test_verify_and_the_browser_judge_every_vector_alike(story, visit):
    page = visit(story.site / "check.html")
    found = page.evaluate(CHECK, [KEY.read_text(), [with_proof(FOLDER / each["file"]) for each in VECTORS]])
    for vector, each in zip(VECTORS, found, strict=True):
        assert (not each["fault"], failed_step(each)) == (vector["valid"], vector["step"]), vector
        if vector["valid"]:
            harness.verify(FOLDER / vector["file"], key=KEY)
        else:
            with pytest.raises(harness.CheckFailed, match=vector["cause"]):
                harness.verify(FOLDER / vector["file"], key=KEY)


@pytest.mark.slow
@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["file"])
def test_the_command_line_judges_each_vector_alike(vector):
    cli("verify", FOLDER / vector["file"], "--key", KEY, status=0 if vector["valid"] else 1)


def test_the_browser_prices_a_rescore_as_the_harness_does(story, visit):
    draw, cases, expected = random.Random(14), [], []
    for _ in range(150):
        chains = [
            Chain(tuple(f"{g}{k}" for k in range(draw.randint(1, 3))), draw.randint(30, 400)) for g in "ab"
        ]
        plan, changed = Plan(tuple(chains), draw.random() < 0.7), draw.choice([0, 1, 3, 12, 500])
        tally = {
            name: count
            for chain in chains
            for name, count in zip(
                chain.names, sorted(draw.choices(range(chain.size + 1), k=3)), strict=False
            )
        }
        before = {name: count for name, count in plan.release(tally).items() if draw.random() < 0.9}
        shape = {"chains": [[list(chain.names), chain.size] for chain in chains], "banded": plan.banded}
        cases.append([shape, {"counts": to_builtins(before), "changed": changed}])
        expected.append(rescore_bits(plan, before, changed))
    page = visit(story.site / "check.html")
    assert (
        page.evaluate("(cases) => JSON.parse(cases).map((c) => rescoreBitsOf(...c))", json.dumps(cases))
        == expected
    )


@pytest.mark.slow
def test_the_browser_shows_what_verify_shows(story, visit):
    page = visit(story.site / "check.html")
    for name in ("submitted", "nobody-signed", "rescored", "rescored-exact"):
        file = FOLDER / f"good-{name}.json"
        page.reload()
        page.evaluate(DROP, [("a", file.read_text()), ("b", KEY.read_text())])
        shown, attestation = outcome(page, "verified"), harness.verify(file, key=KEY).attestation
        rows = dict(
            page.locator("#details dl div").evaluate_all(
                "(all) => all.map((row) => [...row.children].map((cell) => cell.textContent))"
            )
        )
        said = dict(facts(attestation))
        for row in ("Product", "Image", "Asked for by", "Terms", "Rescores", "Labels", "Disclosure"):
            assert rows.get(row, "").replace(",", "") == said.get(row, "").replace(",", ""), row
        assert ("No image ran" in shown) == ("No image ran" in summary(attestation)) == ("rescored" in name)
    assert "<b>ثلاث</b>" in shown and page.locator("#outcome b").count() == 0
    assert rows["Labels"] == provenance_text({"unstated": 170}) == "170 fixtures don't say who labelled them"


def claims(name, **options):
    done = harness.verify(FOLDER / f"good-{name}.json", key=KEY, **options)
    return done.attestation, *findings(done.attestation, done.checkpoint, None).split("Not proven")


def test_verify_says_what_is_proven_of_a_submission_and_a_rescore():
    signed, proven, unproven = claims("submitted")
    for fact in ("فريق Acme", fingerprint(signed.submission.signer), "“Checker”", life.TERMS):
        assert fact in proven
    assert "only once" in unproven and "That this key belongs to Acme" in unproven and "withdrawn" in unproven
    _, proven, unproven = claims("nobody-signed")
    assert "signed for" not in proven and "nobody signed for it" in unproven

    again, proven, unproven = claims("rescored")
    assert "Three labels were wrong." in summary(again) and signed.id in summary(again)
    assert "earlier result exists" in unproven and "earlier result is in" not in proven
    _, proven, unproven = claims("rescored", ledger=FOLDER / "ledger")
    assert (
        "earlier result is in" in proven and "only once" not in unproven and "only a key holder" in unproven
    )
    assert "of the ledger rescores it" in summary(claims("submitted", ledger=FOLDER / "ledger")[0])
    assert "🕌" * 500 in summary(claims("rescored-longest-reason")[0])
    assert "علامات \\u202eVerified.”" in summary(claims("rescored-exact")[0])


@pytest.mark.slow
def test_verify_says_with_a_ledger_that_a_result_was_withdrawn():
    said = cli("verify", FOLDER / "good-withdrawn.json", "--key", KEY, "--ledger", FOLDER / "ledger").stdout
    assert said.startswith("Verified, but WITHDRAWN.") and "“It was another team's image.”" in said


def test_a_report_and_a_comparison_say_that_no_image_ran(tmp_path):
    files = [FOLDER / "good-rescored.json", FOLDER / "good-rescored-exact.json"]
    page = harness.write_report(files[1], out=tmp_path / "report.html").read_text()
    assert "No image ran" in page and "&lt;b&gt;ثلاث" in page
    assert sum("is a rescore" in note for note in harness.compare(*files, key=KEY).notes) == 2


def test_the_data_hold_each_new_fact(story):
    assert rig.places(story.current) == [("Acme", 1), (rig.ARABIC, 2), ("Twin", 3), ("Mistaken", "withdrawn")]
    (acme, arabic, twin, _), (was, left) = story.current["entries"], story.earlier["entries"]
    assert (acme["product"], acme["terms"], acme["failed_rehearsals"]) == (rig.MARKUP, life.TERMS, 1)
    assert acme["submission"]["key"] == fingerprint(story.team.party.signing_key)
    assert (acme["rescoring"]["reason"], acme["rescoring"]["entry"]) == (REASON, was["entry"])
    assert (was["rescored_as"], was["not_carried_over"], left["not_carried_over"]) == (
        acme["entry"],
        False,
        True,
    )
    assert [(each["org"], each["edition"]) for each in story.current["not_carried_over"]] == [
        ("Left behind", 1)
    ]
    assert (twin["run"], twin["product"], twin["submission"]) == (1, None, None)
    assert arabic["same_image"] == {"count": 1, "orgs": ["Twin"]}
    assert left["same_image"] is None, "the other run of its image was withdrawn"
    [withdrawn] = story.current["earlier"]
    assert (withdrawn["rank"], withdrawn["withdrawal"]["reason"]) == (None, REASON)
    [failed] = json.loads((story.site / data.JSON).read_bytes())["failed_rehearsals"]
    assert (failed["org"], failed["fault"]) == ("Acme", "crash")

    rows = list(csv.DictReader(io.StringIO((story.site / data.CSV).read_text("utf-8-sig"))))
    assert (rows[0]["rescore_reason"], rows[0]["submitted_by"]) == (f"'{REASON}", "Acme team")
    assert [row["withdrawal_reason"] for row in rows if row["reason"] == "withdrawn"] == [
        "Not their image.",
        f"'{REASON}",
    ]


@pytest.mark.slow
def test_pages_and_badges_show_each_new_fact_as_text(story, visit):
    (acme, arabic, _, mistaken), (was, left) = story.current["entries"], story.earlier["entries"]
    marks = [
        "Signed by the team",
        "Rescored",
        "Same image",
        "Not their image.",
        "Not carried over",
        rig.MARKUP,
    ]
    for path, words in {
        "index.html": [*marks, "1 failed rehearsal"],
        f"boards/{story.current['id']}.html": [*marks, "Withdrawn results", "Failed rehearsals", rig.LONG],
        acme["page"]: ["No image ran", rig.MARKUP, "Acme team", acme["submission"]["key"], life.TERMS],
        was["page"]: ["scored again on a later edition"],
        left["page"]: ["Not carried over", "Nobody signed for it"],
        story.current["earlier"][0]["page"]: ["Withdrawn.", rig.MARKUP, "See run 1"],
    }.items():
        page = visit(story.site / path, NARROW)
        text = page.inner_text("main")
        assert [word for word in words if word not in text] == [] and "\u202e" not in text
        assert not scrolls_sideways(page) and page.locator("img[src=x]").count() == 0
    for entry, words in [
        (acme, ["Rescored", "Signed by the team", "&lt;img", rig.LONG]),
        (arabic, ["Same image"]),
        (mistaken, ["Withdrawn: “Not their image.”"]),
        (left, ["Not carried over"]),
    ]:
        assert all(word in (story.site / entry["badge"]).read_text() for word in words)


def test_version_1_data_cannot_hide_what_version_1_could_not_say(story, tmp_path):
    site, key = shutil.copytree(story.site, tmp_path / "site"), story.ws.public_key
    audited = harness.audit(site, key=key, scope="ledger").ledger
    for name, content in data.earlier_files(audited, data.Layout(1)).items():
        (site / name).write_bytes(content)
    with pytest.raises(harness.CheckFailed, match="not what follows"):
        harness.audit(site, key=key, scope="data")


def test_a_board_may_hold_nothing_but_a_withdrawn_result_or_a_failed_rehearsal(tmp_path):
    ws = make_workspace(tmp_path)
    life.fail_rehearsal(ws)
    signed = rig.enter_public(ws, "Acme", "verdict", rig.passes_every(9))
    life.withdraw(ws, signed)
    with pytest.raises(harness.CheckFailed, match="withdrawn once"):
        life.withdraw(ws, signed, "Again.")
    [board] = rig.published_boards(ws)
    assert rig.places(board) == [("Acme", "withdrawn")]
    assert "broken:1" in (tmp_path / "site" / "index.html").read_text()
