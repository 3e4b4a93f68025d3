import shutil
from types import SimpleNamespace

import pytest
import site_rig as rig

import harness
from harness.tasks import verdict
from support import enter_run, fixture_rows, make_workspace, write_jsonl
from support.browser import browser, visit  # noqa: F401


@pytest.fixture
def workspace(tmp_path):
    return make_workspace(tmp_path / "custodian", fixture_rows(100, 70), allow_levels=["exact"])


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A published site with every task, every kind of board and entry, and awkward names."""
    folder = tmp_path_factory.mktemp("full")
    ws = make_workspace(folder / "custodian", fixture_rows(100, 70, 30), allow_levels=["exact"])
    rig.enter(ws, rig.ARABIC, rig.counts(30, 2), "void", rig.counts(2, 1))
    rig.enter(ws, rig.MARKUP, rig.counts(28, 0), image=f"{rig.MARKUP}\u202e:1", level="detailed")
    rig.enter(ws, rig.FORMULA, rig.counts(9, 12), image="@SUM(1)", level="exact")
    rig.enter(ws, "Always warns", rig.counts(not_failed=100, not_passed=70))
    rig.enter(ws, rig.LONG, None)
    for task in ("choice", "judged"):
        fixtures = rig.seal_grouped(ws, task)
        for org, wrong, level in [
            ("Good", 0.05, "standard"),
            ("Fair", 0.3, "exact"),
            (rig.MARKUP, 0.8, "detailed"),
        ]:
            rig.enter(ws, org, rig.random_tally(task, fixtures, wrong), holdout=task, level=level)
    for org, step in [("Good", 20), ("Fair", 17), (rig.MARKUP, 3)]:
        rig.enter_public(ws, org, "verdict", rig.passes_every(step))
        rig.enter_public(ws, org, "choice", rig.chooses(step))
        rig.enter_public(ws, org, "judged", rig.graded(step), judge=rig.JUDGE)
    rig.enter_public(ws, "Always warns", "verdict", lambda *_: verdict.Answer("warn"))
    source = write_jsonl(folder / "lent.jsonl", fixture_rows(start=1000))
    harness.seal(source, name="معار", workspace=ws)
    pilot = rig.make_pilot(ws, folder / "pilot", "Pilot", "معار")
    runs = [enter_run(pilot, rig.counts(number), holdout="معار", org="Pilot") for number in (5, 3)]
    rig.hand_in(ws, folder, runs[1])
    harness.retire("معار", workspace=ws)
    site = folder / "site"
    harness.publish(site, workspace=ws)
    boards = {(board["task"], board["kind"]): board for board in rig.boards_in(site)}
    pages = {key: site / "boards" / f"{board['id']}.html" for key, board in boards.items()}
    return SimpleNamespace(workspace=ws, key=ws.public_key, site=site, boards=boards, pages=pages)


@pytest.fixture(scope="session")
def _small(tmp_path_factory):
    ws = make_workspace(tmp_path_factory.mktemp("small"))
    rig.enter(ws, "Acme", rig.counts(1))
    rig.enter(ws, "Second", rig.counts(9))
    harness.publish(ws.path / "site", workspace=ws)
    return ws.path


@pytest.fixture
def small(_small, tmp_path):
    """A workspace of the test's own, with two results published in its folder `site`."""
    return harness.Workspace(shutil.copytree(_small, tmp_path / "small"))
