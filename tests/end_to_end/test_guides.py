"""The guides' commands, run as they are written."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

import harness
from support import HARNESS, PUPPET, ROOT, enter_run, fixture_rows, make_workspace, program, write_jsonl

# Only to save the seconds that each unlock takes; test_main_job covers passphrases.
PRELUDE = f"""set -euo pipefail
harness() {{ if [ "$1" = init ]; then set -- "$@" --no-passphrase; fi; {shlex.join(HARNESS)} "$@"; }}
"""


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def follow(commands, folder, path=""):
    environment = {**os.environ, "PATH": path + os.pathsep + os.environ["PATH"]} if path else None
    done = subprocess.run(
        ["bash", "-c", PRELUDE + commands], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def archive(engine, puppet, tmp_path_factory):
    path = tmp_path_factory.mktemp("image") / "acme.tar"
    with path.open("wb") as stream:
        stream.writelines(engine.get_image(puppet))
    return path


def folder_with(path, *files):
    path.mkdir()
    for file in files:
        (path / file.name).symlink_to(file)
    return path


def spreadsheet(path, rows):
    harness.export_fixtures(write_jsonl(path.with_suffix(".jsonl"), rows), out=path)


@pytest.mark.xdist_group("guides")
@pytest.mark.long
def test_the_custodians_and_the_auditors_guides(tmp_path, archive):
    custodian = folder_with(tmp_path / "custodian", archive)
    spreadsheet(custodian / "holdout.csv", fixture_rows(120, 60, false_passes=8))
    spreadsheet(custodian / "corrected.csv", fixture_rows(121, 60))
    shutil.copy(
        harness.init("Partner", locked=False, workspace=tmp_path / "partner").card,
        custodian / "partner-card.json",
    )
    assert "7-9 of 120" in follow("".join(blocks("guides/custodian.md")), custodian)

    sent = [custodian / name for name in ("acme-1.json", "acme-1.json.tlog-proof", "site")]
    auditor = folder_with(tmp_path / "auditor", archive, *sent)
    shutil.copy(custodian / "keys" / "signing.pub", auditor / "custodian.pub")
    printed = follow(
        f"export DOCKER_HOST=unix://{tmp_path}/absent.sock\n" + "".join(blocks("guides/auditor.md")), auditor
    )
    assert "acme.tar is the image that was evaluated" in printed
    assert "only grew" in printed


@pytest.mark.xdist_group("guides")
@pytest.mark.long
def test_the_pilots_guide(tmp_path, engine, build_image):
    custodian = make_workspace(tmp_path / "custodian", fixture_rows(120, 60), name="spring", org="Another")
    pilot = folder_with(tmp_path / "pilot")
    for vendor, letters in (("alpha", "0"), ("beta", "012"), ("gamma", "0123456")):
        # Each passes the answers whose first word ends in one of its letters.
        source = shutil.copytree(PUPPET, tmp_path / vendor) / "puppet.py"
        lax = f'"pass" if request["params"]["answer"].split()[0][-1] in "{letters}" else orders.get("say"'
        source.write_text(source.read_text().replace('orders.get("say"', lax))
        with (pilot / f"{vendor}.tar").open("wb") as stream:
            stream.writelines(engine.get_image(build_image(source.parent)))
    send_card, grant, evaluate, choose, take_in = blocks("guides/pilot.md")
    needed = re.search(r"it takes (\d+) expected-fail", (ROOT / "docs/guides/pilot.md").read_text())[1]
    assert f" {needed}\n" in follow(send_card, pilot)
    shutil.copy(pilot / "keys" / "card.json", custodian.path / "acme-card.json")
    follow(grant, custodian.path)
    shutil.move(custodian.path / "for-acme", pilot)
    shutil.copy(custodian.public_key, pilot / "custodian.pub")
    assert "run by the pilot" in follow(evaluate, pilot)
    follow(choose, pilot)
    assert (
        "Alpha has clearly fewer false passes than every other result" in (pilot / "choice.html").read_text()
    )
    for sent in pilot.glob("*.json*"):
        shutil.copy(sent, custodian.path)
    follow(take_in, custodian.path)
    assert harness.audit(pilot / "acme-ledger", key=custodian.public_key).ledger.comparisons
    harness.publish(tmp_path / "site", workspace=custodian)
    [board] = json.loads((tmp_path / "site/leaderboard.json").read_text())["boards"]
    assert [(e["product"], e["ranks"]["worst"]) for e in board["entries"]] == [
        ("Alpha", 1),
        ("Beta", 2),
        ("Gamma", 3),
    ]


@pytest.mark.xdist_group("guides")
@pytest.mark.long
def test_the_python_example(tmp_path, archive, monkeypatch, capsys):
    monkeypatch.chdir(folder_with(tmp_path / "script", archive))
    spreadsheet(tmp_path / "script" / "holdout.csv", fixture_rows(false_passes=3))
    exec(blocks("guides/python.md", "python")[0], {})
    assert capsys.readouterr().out == "Count(low=3, high=4, of=40)\n"


def test_the_commands_for_other_tools(tmp_path):
    workspace = make_workspace(tmp_path)
    (tmp_path / "result.json").write_bytes(enter_run(workspace).signed.bundle.to_bytes())
    shutil.copy(workspace.public_key, tmp_path)
    program("jq")
    assert "Verified OK" in follow(
        "".join(blocks("verification.md")), tmp_path, os.path.dirname(program("cosign"))
    )
