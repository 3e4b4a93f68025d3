"""`--column` on the commands that run or seal a set, and a passage on its way to a verifier."""

import pytest
from results_support import script

import harness
from support import cli, cli_json, fixture_rows, make_workspace, write_jsonl


def renamed(path, rows):
    return write_jsonl(path, [{"said" if key == "answer" else key: row[key] for key in row} for row in rows])


def test_a_verifier_is_sent_the_mapped_passage(tmp_path):
    (tmp_path / "set.csv").write_text("question,story,A,B,correct\nWho?,B,x,y,B\nWhen?,,x,y,A\n")
    command = script(tmp_path, '{"choice": params.get("passage", "A")}')
    options = ["--command", command, "--fixtures", "set.csv", "--column", "passage=story"]
    assert cli_json("run", *options, "--out", "run.json", cwd=tmp_path)["overall"]["value"] == 1
    assert cli_json("run", *options, "--resume", "run.json", cwd=tmp_path)["overall"]["value"] == 1


def test_seal_and_reseal_take_a_mapping(tmp_path):
    workspace = make_workspace(tmp_path)
    for command, rows in (("seal", fixture_rows(start=100)), ("reseal", fixture_rows(41, start=100))):
        path = renamed(tmp_path / "set.jsonl", rows)
        shown = cli(
            command, path, "--name", "other", "--column", "answer=said", "--workspace", tmp_path
        ).stdout
        assert f"{len(rows)} " in shown
    with pytest.raises(harness.BadInput, match="--column is for a file"):
        harness.reseal(name="other", columns={"answer": "said"}, workspace=workspace)


def test_attest_takes_a_mapping(tmp_path, puppet):
    workspace, path = make_workspace(tmp_path), renamed(tmp_path / "set.jsonl", fixture_rows(2, 2, start=900))
    options = {"fixtures": path, "columns": {"answer": "said"}, "workspace": workspace}
    assert harness.attest(puppet, org="Acme", out=tmp_path / "out.json", **options).result.credits == "2222"
