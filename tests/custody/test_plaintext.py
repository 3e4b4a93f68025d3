"""Where a holdout's fixtures may not go: into another holdout, a public result, or a pilot's hands whole."""

import json
import os
import pty
import shutil
import subprocess

import pytest

import harness
from harness.custody.keys import decrypt
from harness.custody.sample import published_samples
from support import HARNESS, fixture_row, fixture_rows, make_workspace, write_jsonl

WORDS = [f"word{number}" for number in range(40)]
LONG = fixture_row(800, "fail") | {"answer": " ".join(WORDS)}
DISGUISES = {
    "the same": LONG,
    "punctuation and case": LONG | {"answer": LONG["answer"].upper() + " ."},
    "a changed word": LONG | {"answer": LONG["answer"].replace("word20", "other")},
    "another label and context": LONG | {"expected_verdict": "pass", "context": "Else?", "id": "x"},
}


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "custodian", [*fixture_rows(), LONG])


def fresh_set(ws, *rows, start=2000):
    return write_jsonl(ws.path / "set.jsonl", [*fixture_rows(start=start), *rows])


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_fixture_gets_no_second_budget_and_no_public_outcome(ws, disguise):
    harness.seal(fresh_set(ws, start=3000), name="other", workspace=ws)
    source = fresh_set(ws, DISGUISES[disguise])
    for attempt in (
        lambda: harness.seal(source, name="again", workspace=ws),
        lambda: harness.reseal(source, name="other", workspace=ws),
        lambda: harness.attest("any", org="Acme", out=ws.path / "out.json", fixtures=source, workspace=ws),
    ):
        with pytest.raises(harness.Refused, match=r"overlaps the holdout main: 1 of .*line 81"):
            attempt()
    assert harness.reseal(source, name="main", workspace=ws).manifest.edition == 2


def test_earlier_editions_and_retired_holdouts_count_and_a_missing_one_is_not_passed_over(ws):
    harness.reseal(fresh_set(ws, start=3000), name="main", workspace=ws)
    harness.rotate(workspace=ws)
    away = shutil.move(ws.holdout_folder("main"), ws.path / "away")
    with pytest.raises(harness.BadInput, match="can't be ruled out"):
        harness.seal(fresh_set(ws), name="next", workspace=ws)
    shutil.move(away, ws.holdout_folder("main"))
    harness.retire("main", workspace=ws)
    with pytest.raises(harness.Refused, match="overlaps"):
        harness.seal(fresh_set(ws, LONG), name="next", workspace=ws)
    assert harness.seal(fresh_set(ws), name="next", workspace=ws)


@pytest.mark.parametrize("which", [0, -1])
def test_a_near_copy_of_a_published_sample_is_a_sample(ws, which):
    row = fixture_row(900, "fail") | {"answer": published_samples()[which].answer + " . Indeed"}
    assert harness.seal(fresh_set(ws, row), name="marked", workspace=ws).manifest.sample


def test_a_pilots_copy_holds_only_what_scoring_needs(tmp_path, puppet):
    private = {"phone": "0100", "note": "secret", "source": "a letter", "provenance": "model-labelled"}
    private["reviews"] = [{"reviewer": "a model", "label": "fail"}]
    rows = [row | private | {"id": f"named-{row['id']}"} for row in fixture_rows(false_passes=2)]
    ws, pilot = make_workspace(tmp_path / "custodian", rows), harness.Workspace(tmp_path / "pilot")
    harness.init("Pilot", locked=False, workspace=pilot)
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out=tmp_path / "grant", workspace=ws)
    _, *copied = decrypt((tmp_path / "grant" / "holdout.age").read_bytes(), pilot.keyring()).splitlines()
    assert {name for line in copied for name in json.loads(line)} == {
        *("id", "answer", "context", "expected_verdict", "category")
    }
    assert b"named" not in b"".join(copied)
    [whole] = ws.holdout_folder("main").glob("*.age")
    assert decrypt(whole.read_bytes(), ws.keyring()).count(b'"phone":"0100"') == 80

    harness.accept(tmp_path / "grant", key=ws.public_key, workspace=pilot)
    result = harness.evaluate(puppet, holdout="main", org="Pilot", out=tmp_path / "r.json", workspace=pilot)
    assert result.result.counts["false_pass"].low == 2
    with pytest.raises(harness.Refused, match="overlaps"):
        source = write_jsonl(tmp_path / "copy.jsonl", rows)
        harness.attest(puppet, org="Pilot", out=tmp_path / "p.json", fixtures=source, workspace=pilot)


@pytest.mark.parametrize(("typed", "kept"), [(b"y\n", False), (b"\n", True), (b"\x04", True)])
def test_on_a_terminal_seal_offers_to_delete_the_plaintext(ws, typed, kept):
    source, (ours, theirs) = fresh_set(ws), pty.openpty()
    os.write(ours, typed)
    command = [*HARNESS, "seal", source, "--name", "next"]
    subprocess.run(command, cwd=ws.path, stdin=theirs, stdout=theirs, stderr=theirs, check=True, timeout=120)
    os.close(theirs)
    assert b"The sealed copy opens. Delete" in os.read(ours, 4096)
    os.close(ours)
    assert source.exists() == kept


def test_seal_does_not_report_a_copy_that_will_not_open(ws, monkeypatch):
    monkeypatch.setattr("harness.custody.revisions.encrypt", lambda *_: b"not an age file")
    with pytest.raises(harness.BadInput, match="wrong keys"):
        harness.seal(fresh_set(ws), name="next", workspace=ws)


def test_private_folders_are_closed_to_other_users_even_if_an_earlier_release_made_them(ws):
    folders = [ws.keys, ws.ledger_file.parent, ws.holdout_folder("main").parent]
    assert [folder.stat().st_mode & 0o777 for folder in [*folders, ws.holdout_folder("main")]] == [0o700] * 4
    for folder in folders:
        folder.chmod(0o755)
    harness.agree("Other", holdout="main", workspace=ws)
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700] * 3
