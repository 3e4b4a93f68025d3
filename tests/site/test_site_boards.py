import shutil

import pytest
import site_rig as rig
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from site_rig import counts, enter, places, published_boards

import harness
from harness.site import data
from harness.site.boards import paired
from harness.site.build import compared_text
from harness.tasks.judged import grades
from support import enter_run, fixture_rows, make_workspace, write_jsonl

pytestmark = pytest.mark.xdist_group("site")


def test_equal_bands_share_a_rank_and_false_rejects_break_ties(workspace):
    for org, tally in [("D", counts(30)), ("C", counts(7, 5)), ("B", counts(9)), ("A", counts(7))]:
        enter(workspace, org, tally)
    [board] = published_boards(workspace)
    assert places(board) == [("B", 1), ("A", 1), ("C", 3), ("D", 4)]
    tested = [(entry["against_first"], entry["against_next"]) for entry in board["entries"]]
    assert tested[0] == (None, {"rank": 3, "significant": "none"})
    assert tested[3] == ({"rank": 1, "significant": "worse"}, None)


def test_a_finer_level_buys_no_place_and_no_way_past_a_gate(workspace):
    enter(workspace, "Standard", counts(9))
    enter(workspace, "Exact", counts(7), level="exact")
    enter(workspace, "Detailed", counts(8), level="detailed")
    # 17 of 70 is under the 25% gate, and its band, 17 to 20, is not.
    enter(workspace, "Near the gate", counts(0, 17), level="exact")
    [board] = published_boards(workspace)
    assert places(board) == [("Standard", 1), ("Exact", 1), ("Detailed", 1), ("Near the gate", "gate")]
    assert "up to 20 of 70" in board["entries"][-1]["unranked"]


def test_the_latest_run_counts_even_if_it_is_worse_void_or_unfinished(workspace):
    enter(workspace, "Worse", counts(0), counts(20))
    enter(workspace, "Void", counts(0), "void")
    enter(workspace, "Killed", counts(0), None)
    enter(workspace, "Recovered", "void", counts(5))
    enter(workspace, "recovered", counts(6))
    [board] = published_boards(workspace)
    assert places(board) == [("Recovered", 1), ("Worse", 2), ("Void", "void"), ("Killed", "unfinished")]
    assert [(entry["run"], entry["void_runs"]) for entry in board["entries"]] == [
        (3, 1),
        (2, 0),
        (2, 1),
        (2, 1),
    ]
    assert [entry["reason"] for entry in board["earlier"]] == ["replaced"] * 3 + ["void", "replaced"]
    assert not any(entry["rank"] or entry["badge"] for entry in board["earlier"])


def test_each_edition_has_its_own_board_and_a_new_key_starts_none(workspace, tmp_path):
    enter(workspace, "Old", counts(1))
    harness.rotate(workspace=workspace)
    enter(workspace, "Rotated", counts(2))
    harness.reseal(
        write_jsonl(tmp_path / "new.jsonl", fixture_rows(start=500)), name="main", workspace=workspace
    )
    enter(workspace, "Old", counts(9))
    new, old = published_boards(workspace)
    assert (new["edition"], new["superseded"], places(new)) == (2, False, [("Old", 1)])
    assert (old["edition"], old["superseded"], places(old)) == (1, True, [("Old", 1), ("Rotated", 2)])
    assert (new["entries"][0]["run"], new["entries"][0]["runs_missing"]) == (2, 0)


def test_a_grant_unranks_only_later_runs_and_a_pilot_cannot_reorder_its_own(workspace, tmp_path):
    enter(workspace, "Acme", counts(1))
    pilot = rig.make_pilot(workspace, tmp_path / "pilot", "Pilot")
    enter(workspace, "Later", counts(0))
    best, _, last = [enter_run(pilot, counts(number), org="Pilot") for number in (0, 9, 20)]
    for attestation in (last, best):
        rig.hand_in(workspace, tmp_path, attestation)
    ours, theirs = published_boards(workspace)
    assert (ours["kind"], places(ours)) == ("custodian", [("Acme", 1), ("Later", "granted")])
    [entry] = theirs["entries"]
    assert (theirs["kind"], entry["rank"], entry["run"], entry["runs_missing"]) == ("pilot", 1, 3, 1)
    page = (workspace.path / "site" / "boards" / f"{theirs['id']}.html").read_text()
    assert "1 earlier run not handed in" in page
    assert "up to 1 later run not known here" in page


def test_public_boards_are_kept_apart_by_set_and_by_judge(workspace, tmp_path):
    other = write_jsonl(tmp_path / "other.jsonl", fixture_rows(start=900))
    rig.enter_public(workspace, "A", "verdict", rig.passes_every(50))
    rig.enter_public(workspace, "B", "verdict", rig.passes_every(9))
    rig.enter_public(workspace, "a", "verdict", rig.passes_every(4))
    rig.enter_public(workspace, "C", "verdict", rig.passes_every(4), fixtures=other)
    rig.enter_public(workspace, "D", "judged", rig.graded(4), judge=rig.JUDGE)
    rig.enter_public(
        workspace, "E", "judged", lambda at, _: grades.Answer(2 if at else None), judge=rig.JUDGE
    )
    rig.enter_public(workspace, "F", "judged", rig.graded(4), judge=rig.JUDGE.of("judge:1", "cd" * 32))
    boards = published_boards(workspace)
    assert list(map(places, boards)) == [
        [("B", 1), ("a", 2)],
        [("C", 1)],
        [("D", 1), ("E", "gate")],
        [("F", 1)],
    ]
    assert [board["sample"] for board in boards] == [False, False, True, True]
    assert boards[0]["entries"][1]["run"] == 2
    assert boards[0]["entries"][0]["against_next"] == {"rank": 2, "significant": "better"}


def test_every_task_ranks_its_better_entries_first(full):
    for key in [("choice", "custodian"), ("judged", "custodian"), ("verdict", "public")]:
        assert [org for org, _ in places(full.boards[key])][:3] == ["Good", "Fair", rig.MARKUP]
    assert full.boards["verdict", "pilot"]["retired"]


def test_a_signed_score_of_the_wrong_shape_is_refused_in_words(workspace):
    rig.enter_public(workspace, "A", "verdict", rig.passes_every(5), score={"confusion": 1})
    with pytest.raises(harness.CheckFailed, match="do not fit its task"):
        harness.publish(workspace.path / "site", workspace=workspace)


@given(st.lists(st.tuples(st.sampled_from("222210-"), st.sampled_from("21000-"))), st.booleans())
def test_the_paired_test_is_the_exact_sign_test(pairs, swap):
    pairs = [pair[::-1] if swap else pair for pair in pairs]
    gaps = [int(a) - int(b) for a, b in pairs if "-" not in (a, b) and a != b]
    wins = sum(gap > 0 for gap in gaps)
    differs = gaps and binomtest(wins, len(gaps)).pvalue < 0.05
    expected = "none" if not differs else "better" if 2 * wins > len(gaps) else "worse"
    assert paired("".join(a for a, _ in pairs), "".join(b for _, b in pairs)) == expected


def test_version_1_data_are_still_what_follows_from_a_version_1_ledger(tmp_path):
    """Otherwise `audit --scope data` would fail every site already published. Never make these files again."""
    folder = shutil.copytree(rig.VECTORS / "workspace", tmp_path / "workspace")
    harness.publish(tmp_path / "site", workspace=folder)
    stored = rig.ROOT / "tests" / "site" / "version-1"
    site, key = tmp_path / "site", folder / "keys" / "signing.pub"
    shutil.copytree(stored, site, dirs_exist_ok=True)
    compared = harness.audit(site, key=key, scope="data").compared
    assert (compared.files, compared.data_version) == (2, 1) and "version 1" in compared_text(compared)
    with pytest.raises(harness.CheckFailed, match="version 1, not 2") as failure:
        harness.audit(site, key=key)
    assert "another version" in failure.value.next_step
    (site / data.JSON).write_bytes((stored / data.JSON).read_bytes().replace(b'"rank":1', b'"rank":2', 1))
    with pytest.raises(harness.CheckFailed, match="not what follows"):
        harness.audit(site, key=key, scope="data")


def test_a_site_on_which_release_0_1_0_unranked_results_from_before_a_grant_still_passes():
    """That release published this folder, from which the pages were then removed. Never make it again."""
    site = rig.ROOT / "tests" / "site" / "version-1-grant"
    assert places(rig.boards_in(site)[0]) == [("Acme", "granted"), ("Gated", "granted")]
    done = harness.audit(site, key=site / "signing.pub", scope="data")
    assert [fate.reason for fate in done.ledger.fates.values()] == ["replaced", None, "gate"]


def test_a_ledger_with_no_result_has_a_site(tmp_path):
    workspace = make_workspace(tmp_path)
    assert published_boards(workspace) == []
    assert "Holdouts with no result" in (tmp_path / "site" / "index.html").read_text()
