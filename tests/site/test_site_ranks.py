"""Ranges of ranks, products, tries and second operators on a board."""

import csv
import shutil

import pytest
import site_rig as rig
from site_rig import counts, enter, places, published_boards

import harness
from harness.profile import HostedModel, ModelLimits, Profile
from harness.trust.bundle import Bundle
from support import enter_run, make_workspace
from support.vendors import ROWS, enter_vendor, name_products, three_vendors

pytestmark = pytest.mark.xdist_group("site")


def ranges(board):
    return [(e["product"] or e["org"], e["ranks"]["best"], e["ranks"]["worst"]) for e in board["entries"]]


def sign(ws, *names):
    files = [ws.path / f"{name}.json" for name in names]
    return harness.sign_comparison(files, out=ws.path / f"{'-'.join(names)}.signed", workspace=ws)


def page_of(ws, path):
    return (ws.path / "site" / path).read_text()


def test_entries_in_neighbouring_bands_are_not_ranked_apart(workspace):
    for org, tally in [("A", counts(6)), ("B", counts(10)), ("C", counts(13)), ("D", counts(45))]:
        enter(workspace, org, tally)
    [board] = published_boards(workspace)
    assert places(board) == [("A", 1), ("B", 2), ("C", 3), ("D", 4)]
    assert ranges(board) == [("A", 1, 3), ("B", 1, 3), ("C", 1, 3), ("D", 4, 4)]
    assert "Rank 1–3 of 4" in page_of(workspace, board["entries"][1]["badge"])
    assert "<b>about 11%</b>" in page_of(workspace, "index.html")
    rows = csv.DictReader((workspace.path / "site/leaderboard.csv").read_text("utf-8-sig").splitlines())
    assert [(row["rank"], row["best_rank"], row["worst_rank"]) for row in rows][2] == ("3", "1", "3")


def test_each_product_has_an_entry_and_a_signed_comparison_narrows_their_ranges(tmp_path, visit):
    ws, _ = three_vendors(tmp_path)
    assert ranges(published_boards(ws)[0]) == [("Alpha", 1, 2), ("Beta", 1, 2), ("Gamma", 3, 3)]
    signed = sign(ws, "Beta", "Gamma", "Alpha")
    [board] = published_boards(ws)
    assert ranges(board) == [("Alpha", 1, 1), ("Beta", 2, 2), ("Gamma", 3, 3)]
    assert [entry["narrowed"] for entry in board["entries"]] == [True, True, False]
    assert len({entry["badge"] for entry in board["entries"]}) == 3
    [listed] = board["comparisons"]
    assert harness.verify(tmp_path / "site" / listed["attestation"], key=ws.public_key).content.id == (
        signed.attestation.id
    )
    page = visit(tmp_path / "site/boards" / f"{board['id']}.html")
    assert "False passes: Alpha (Acme) is clearly better." in page.inner_text("#comparison")

    # The finding was about the run that is now replaced.
    enter_vendor(ws, "Beta", range(18))
    assert ranges(published_boards(ws)[0]) == [("Alpha", 1, 2), ("Beta", 1, 2), ("Gamma", 3, 3)]


def test_a_signed_finding_overrules_a_tie_that_false_rejects_would_break(tmp_path):
    ws = make_workspace(tmp_path, ROWS)
    name_products(ws, "Acme", "Fewer", "More", "Other")
    for name, passes, rejects in [("More", 56, 0), ("Fewer", 50, 5), ("Other", 52, 9)]:
        enter_vendor(ws, name, range(passes), range(rejects))
    assert [entry["product"] for entry in published_boards(ws)[0]["entries"]] == ["More", "Fewer", "Other"]
    sign(ws, "More", "Fewer")
    [board] = published_boards(ws)
    assert ranges(board) == [("Fewer", 1, 2), ("More", 2, 3), ("Other", 1, 3)]
    assert [entry["rank"] for entry in board["entries"]] == [1, 2, 3]


def test_a_try_that_is_not_better_leaves_the_standing_result_in_place(tmp_path):
    ws = make_workspace(tmp_path, ROWS)
    best = enter_vendor(ws, "first", range(20))
    for name in ("second", "third"):
        enter_vendor(ws, name, range(19), beat=best)
    [board] = published_boards(ws)
    [entry], tries = board["entries"], board["earlier"]
    assert (entry["image"], entry["rank"], entry["later_tries"], entry["void_runs"]) == ("first", 1, 2, 0)
    assert [(e["reason"], e["counts"], e["bits"], e["badge"]) for e in tries] == [
        ("not_better", {}, 6, None)
    ] * 2
    assert "2 later tries not better" in page_of(ws, "index.html")
    assert "<b>Not better.</b>" in page_of(ws, tries[0]["page"])
    enter_vendor(ws, "fourth", range(2), beat=best)
    [entry] = published_boards(ws)[0]["entries"]
    assert (entry["image"], entry["if_better"], entry["later_tries"]) == ("fourth", True, 0)


def test_every_tasks_board_has_ranges_that_hold_its_ranks(full):
    for board in full.boards.values():
        for entry in board["entries"]:
            assert bool(entry["ranks"]) == bool(entry["rank"])
            assert not entry["rank"] or entry["ranks"]["best"] <= entry["rank"] <= entry["ranks"]["worst"]
    for task in ("choice", "judged"):
        assert ranges(full.boards[task, "custodian"])[-1] == (rig.MARKUP, 3, 3)


def test_a_second_operators_finding_stands_beside_the_result(tmp_path):
    vectors = rig.VECTORS / "confirmations"
    [key] = vectors.glob("*.pub")
    site = tmp_path / "site"
    harness.audit(
        shutil.copytree(vectors / "ledger", tmp_path / "ledger"), key=key, scope="ledger", rebuild=site
    )
    entries = [e for board in rig.boards_in(site) for e in (*board["entries"], *board["earlier"])]
    marks = {True: "Two independent operators ran it", False: "Disputed by a second operator"}
    seen = set()
    for entry in (entry for entry in entries if entry["second_runs"]):
        [second] = entry["second_runs"]
        seen.add(second["stands"])
        assert marks[second["stands"]] in (site / entry["page"]).read_text()
        statement = site / f"confirmations/{entry['entry']:06}-1.json"
        assert Bundle.parse(statement.read_bytes()).id == second["id"]
        if entry["badge"]:
            for name in ("index.html", "leaderboard.csv", entry["badge"]):
                assert marks[second["stands"]] in (site / name).read_text()
            assert ('fill="#a5271d"' in (site / entry["badge"]).read_text()) != second["stands"]
    assert seen == {True, False}


def test_a_lead_on_the_mean_that_no_one_group_shows_is_clear_everywhere(workspace, visit):
    rig.seal_grouped(workspace, "choice")
    runs = []
    for org, wrong in (("Behind", 10), ("Ahead", 2)):
        harness.agree(org, holdout="choice", workspace=workspace)
        tally = {f"wrong/{group}": wrong for group in ("big", "pooled", "فقه", "constructor")}
        runs.append(enter_run(workspace, tally, holdout="choice", org=org))
    found = harness.compare(*runs)
    assert (found.better, found.ranking.finding, {test.better for test in found.tests}) == (
        "b",
        "worse",
        {None},
    )
    [board] = published_boards(workspace)
    assert ranges(board) == [("Ahead", 1, 1), ("Behind", 2, 2)]
    page = visit(workspace.path / "site/boards" / f"{board['id']}.html")
    assert "Ahead is significantly ahead on the first figure" in page.inner_text("#comparison")


def test_results_that_are_mostly_wrong_must_share_mistakes_and_so_can_be_told_apart(tmp_path, visit):
    ws = make_workspace(tmp_path, ROWS, gates={"not_failed": 1.0})
    runs = [enter_run(ws, counts(120))]
    harness.agree("Worse", holdout="main", workspace=ws)
    runs.append(enter_run(ws, counts(150), org="Worse"))
    found = harness.compare(runs)
    assert (found.better, found.tests[0].better) == ("a", None)
    [board] = published_boards(ws)
    assert ranges(board) == [("Acme", 1, 1), ("Worse", 2, 2)]
    page = visit(tmp_path / "site/boards" / f"{board['id']}.html")
    assert "Acme is significantly ahead" in page.inner_text("#comparison")


def test_a_public_boards_figures_across_entries_are_rounded(full):
    found = full.boards["choice", "public"]["across"]["bias_accuracy_correlation"]
    assert found["entries"] == 3 and found["pearson"]["p"] == round(found["pearson"]["p"], 6)


def test_a_hosted_model_is_marked_wherever_its_result_is_shown(workspace, monkeypatch):
    plain = rig.enter_public(workspace, "Plain", "verdict", rig.passes_every(5))
    model = HostedModel("hosted", rig.MARKUP, "models.example", ModelLimits())
    monkeypatch.setattr(rig, "Profile", lambda: Profile(model=model))
    hosted = rig.enter_public(workspace, "Hosted", "verdict", rig.passes_every(50))
    first, second = published_boards(workspace)[0]["entries"]
    assert (first["model"]["kind"], second["model"]) == ("hosted", None)
    for path in ("index.html", first["page"], first["badge"]):
        assert "Hosted model" in page_of(workspace, path) and rig.MARKUP not in page_of(workspace, path)
    assert "Hosted model" not in page_of(workspace, second["page"])
    assert any(note.startswith("B used the hosted model") for note in harness.compare(plain, hosted).notes)
