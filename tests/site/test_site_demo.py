import csv
import json
from pathlib import Path

import pytest
import site_rig as rig

import harness
from support import cli, cli_json, fixture_rows, write_jsonl


def test_the_demo_ends_with_an_audited_site_of_marked_samples(engine, tmp_path):
    done = cli("demo", "--out", tmp_path / "demo", "--json", timeout=300)
    result = json.loads(done.stdout)
    site = Path(result["site"]).parent
    assert done.stderr.split()[-1] == (site / "index.html").as_uri()
    assert "changed after signing" in result["tampered_refused"]
    harness.audit(site, key=result["key"])
    holdout, public = rig.boards_in(site)
    assert [rank for _, rank in rig.places(holdout)] == [1, 2, 3, "gate"]
    assert [entry["run"] for entry in holdout["earlier"]] == [1]
    assert len({entry["counts"]["false_pass"]["low"] for entry in public["entries"]}) == 4
    assert all(entry["org"].startswith("Sample") for entry in holdout["entries"] + public["entries"])
    for entry in holdout["entries"]:
        assert entry["sample"] and "SAMPLE" in (site / entry["badge"]).read_text()
        assert "key is published" in (site / entry["page"]).read_text()
    rows = csv.DictReader((site / "leaderboard.csv").read_text("utf-8-sig").splitlines())
    assert {(row["kind"], row["sample"]) for row in rows} == {("custodian", "True"), ("public", "False")}


def test_with_no_engine_the_demo_runs_the_public_half(tmp_path):
    result = cli_json("demo", cwd=tmp_path, env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert result["public"]["fixtures"] == 420
    assert result["missing"]
    assert result["site"] is None


def test_attest_puts_an_images_exact_figures_on_a_board(small, puppet, tmp_path):
    fixtures = write_jsonl(tmp_path / "open.jsonl", fixture_rows(false_passes=7, start=500))
    out = tmp_path / "public.json"
    cli("attest", puppet, "--org", "Acme", "--fixtures", fixtures, "--out", out, "--workspace", small.path)
    _, board = rig.published_boards(small)
    [entry] = board["entries"]
    assert (board["name"], entry["rank"], entry["values"]["false_pass"]) == ("open", 1, 7 / 40)
    assert (small.path / "site" / entry["attestation"]).read_bytes() == out.read_bytes()

    again = {"org": "Acme", "fixtures": fixtures, "workspace": small}
    harness.attest(puppet, out=tmp_path / "same.json", **again)
    harness.attest(puppet, out=tmp_path / "later.json", limits=harness.Limits(timeout_s=29), **again)
    with pytest.raises(harness.Refused, match="counts in its place"):
        harness.attest(puppet, out=tmp_path / "earlier.json", **again)
