"""A correction survives a kill or a full disk at any write, and works on a workspace of release 0.1.0."""

import json
import shutil

import pytest

import harness
from harness.custody import reservations
from support import ROOT, fixture_rows, make_workspace, write_jsonl
from support.corrections import audited, enter_answered_run, history, relabelled, reseal
from support.interruptions import WAYS, after_each_interruption


def add(ws):
    harness.reseal(name="main", add=ws.path / "more.jsonl", workspace=ws)


def added(ws):
    holdout = history(ws).holdout("main")
    assert (holdout.manifest.edition, holdout.manifest.fixtures) == (3, 110)
    assert holdout.account("Acme").left // reservations.run_bits(holdout.manifest) == 2


def rescore(ws):
    harness.rescore("main", reason="A label was wrong.", out=ws.path / "out", workspace=ws)


def rescored(ws):
    assert sum(run.rescores is not None for run in history(ws).runs.values()) == 2
    written = [harness.verify(path, key=ws.public_key) for path in (ws.path / "out").glob("*.json")]
    assert [bool(each.checkpoint) for each in written] == [True, True]


def export(ws):
    out = ws.path / "back.csv"
    if not (out.exists() and out.stat().st_size):  # A whole export is not overwritten.
        harness.export_holdout("main", out=out, workspace=ws)


def exported(ws):
    assert len(harness.read_fixtures(ws.path / "back.csv").fixtures) == 80
    assert not any(path.read_bytes().strip() for path in ws.path.glob(".*.part"))


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("step", "check"), [(add, added), (rescore, rescored), (export, exported)])
def test_an_interrupted_command_loses_nothing_and_can_be_repeated(
    tmp_path, another_machine, step, check, way
):
    start = make_workspace(tmp_path / "start", budget_bits=3 * 18)
    harness.agree("Other", holdout="main", workspace=start)
    for org in ("Acme", "Other"):
        enter_answered_run(start, org)
    reseal(start, relabelled(fixture_rows(), 0, 40))
    write_jsonl(start.path / "more.jsonl", fixture_rows(0, 0, 30, start=300))
    for copy in after_each_interruption(
        start.path, lambda path: step(harness.Workspace(path)), way, another_machine
    ):
        ws = harness.Workspace(copy)
        step(ws)
        check(ws)
        assert len(harness.evidence("main", edition=1, workspace=ws).runs) == 2
        audited(ws)


@pytest.mark.slow
def test_a_released_workspace_with_locked_keys_is_corrected_and_rescored(tmp_path):
    vectors = ROOT / "tests" / "vectors"
    folder = shutil.copytree(vectors / "workspace", tmp_path / "workspace")
    ws = harness.Workspace(folder, passphrase="published test passphrase")
    harness.export_holdout("main", out=(back := tmp_path / "back.jsonl"), workspace=ws)
    assert not harness.reseal(back, name="main", workspace=ws).changes.new_edition
    rows = [json.loads(line) for line in back.read_text().splitlines()]
    assert reseal(ws, relabelled(rows, 0, 1)).changes.fixtures.relabelled == [row["id"] for row in rows[:2]]
    done = harness.rescore("main", reason="Two labels were wrong.", out=tmp_path / "out", workspace=ws)
    assert (len(done.rescored), [each.organisation for each in done.skipped]) == (1, ["Acme"])
    assert "latest run is void" in str(done.skipped)
    for each in done.rescored:
        harness.verify(each.file, key=ws.public_key)
    assert [
        run.score["confusion"]["fail"]["pass"] for run in harness.evidence("main", workspace=ws).runs
    ] == [6]
    write_jsonl(folder / "more.jsonl", fixture_rows(0, 0, 30, start=5000))
    add(ws)
    harness.publish(tmp_path / "site", workspace=ws)
    since = vectors / "attestations" / "good-standard.json.tlog-proof"
    assert harness.audit(tmp_path / "site", key=ws.public_key, since=since).since
