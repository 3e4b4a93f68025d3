"""Two years of a small custodian with eight teams, from the guides' own commands and with locked keys."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from test_guides import blocks, spreadsheet

import harness
from support import HARNESS, PUPPET, ROOT, fixture_rows

pytestmark = pytest.mark.slow

PASSPHRASE = "published test passphrase"
TEAMS = ["Acme", "Gamma Inc.", "مركز علي", "Delta", "Epsilon", "Zeta", "Eta", "Theta"]


class Custodian:
    """A shell in the workspace. The guides' holdout is `spring`, and the released workspace's is `main`."""

    def __init__(self, folder, holdout):
        self.folder, self.holdout = folder, holdout
        self.environment = {**os.environ, "HARNESS_PASSPHRASE": PASSPHRASE}

    def run(self, commands, status=0):
        script = f'set -euo pipefail\nharness() {{ {shlex.join(HARNESS)} "$@"; }}\n{commands}'
        done = subprocess.run(
            ["bash", "-c", script.replace("spring", self.holdout)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, f"{commands}\n{done.stdout}\n{done.stderr}"
        return done.stdout + done.stderr

    def board(self):
        """The teams' ranked entries on the holdout's latest edition."""
        self.run("harness publish --out site")
        boards = json.loads((self.folder / "site" / "leaderboard.json").read_text())["boards"]
        ours = [board for board in boards if (board["name"], board["kind"]) == (self.holdout, "custodian")]
        entries = max(ours, key=lambda board: board["edition"])["entries"]
        return {entry["org"]: entry for entry in entries if entry["rank"] and entry["org"] in TEAMS}

    def runs(self):
        listed = harness.list_ledger(workspace=self.folder)
        [holdout] = [each for each in listed.holdouts if each.name == self.holdout]
        return {
            spend.organisation: spend.runs_left
            for spend in holdout.organisations
            if spend.organisation in TEAMS
        }


@pytest.fixture
def new_image(engine, build_image, tmp_path):
    def make(name):
        folder = shutil.copytree(PUPPET, tmp_path / "images" / name)
        with open(folder / "Dockerfile", "a") as dockerfile:
            dockerfile.write(f"LABEL build={name}\n")
        return build_image(folder)

    return make


@pytest.mark.parametrize("released", [False, True], ids=["a new workspace", "a workspace of release 0.1.0"])
def test_a_holdouts_whole_life(engine, new_image, tmp_path, released):
    set_up, seal_and_agree, evaluate, publish, *_ = blocks("guides/custodian.md")
    team_keys, bind, submit, evaluate_inbox, see_who_asked = blocks("guides/submissions.md")
    back_up, restore, catch_up, change_passphrase, *hand_over = blocks("guides/backups.md")
    folder, room = tmp_path / "workspace", 300 if released else 12

    # The first board.
    if released:
        custodian = Custodian(shutil.copytree(ROOT / "tests/vectors/workspace", folder), "main")
        # The changelog's upgrade step, with room for the teams to come.
        custodian.run(
            'harness reseal --name main --budget-bits 5000\nharness agree "Acme" --holdout main --runs 20'
        )
    else:
        folder.mkdir()
        custodian = Custodian(folder, "spring")
        spreadsheet(folder / "holdout.csv", fixture_rows(320, 70, 30, false_passes=8))
        custodian.run(set_up + seal_and_agree)
    with open(folder / "acme.tar", "wb") as archive:
        archive.writelines(engine.get_image(new_image("first")))
    custodian.run(evaluate + publish + "cp site/checkpoint keys/signing.pub ..")

    # Eight teams sign submissions, and one inbox runs them all, past a damaged one and only once.
    (folder / "terms.pdf").write_text("The terms.")
    custodian.run("".join(blocks("guides/agreements.md")))
    for number, team in enumerate(TEAMS):
        commands = (team_keys + bind + submit).replace("Acme", team).replace("acme", f"team{number}")
        custodian.run(commands.replace("my-verifier", new_image(f"team{number}")))
    assert "مركز علي" in custodian.run('harness agree "مرکز علی" --holdout spring', status=4)
    shutil.copytree(folder / "inbox/team1-1", folder / "inbox/from-whatsapp FINAL(2)")
    (folder / "inbox/from-whatsapp FINAL(2)/submission.json").write_text("{")
    custodian.run(evaluate_inbox, status=2)
    shutil.rmtree(folder / "inbox/from-whatsapp FINAL(2)")
    promised = custodian.runs()
    assert '"product": "Acme Checker 1.0"' in custodian.run(evaluate_inbox + see_who_asked)
    assert (set(custodian.board()), custodian.runs()) == (set(TEAMS), promised)
    assert len(list(folder.glob("replies/*/attestation.json"))) == len(TEAMS)
    assert b"whatsapp" not in (folder / "site/ledger.jsonl").read_bytes()

    # A mistaken run is withdrawn, and the one before it counts again.
    [withdraw] = blocks("guides/agreements.md", "text")
    mistaken = custodian.board()["Acme"]
    custodian.run(withdraw.replace("ENTRY", Path(mistaken["attestation"]).stem.lstrip("0")))
    assert custodian.board()["Acme"]["run"] == mistaken["run"] - 1

    # A label is corrected, and the board is refilled at no team's cost.
    custodian.run(
        "".join(blocks("guides/corrections.md")).replace("organisations 12", f"organisations {room}")
    )
    assert (set(custodian.board()), custodian.runs()) == (set(TEAMS), promised)
    assert len(list(folder.glob("rescored/*.json"))) >= len(TEAMS)

    # An old backup is restored. It signs nothing until it has caught up.
    custodian.run(
        back_up
        + "cp -a . ../old-copy\nharness agree Iota --holdout spring\nharness publish --out ../published"
    )
    custodian.run("harness agree Kappa --holdout spring --workspace ../old-copy", status=4)
    custodian.run("harness doctor --workspace ../old-copy", status=3)
    custodian.run(restore + catch_up + change_passphrase)
    assert "Iota" in custodian.run("harness ledger --workspace ../restored")

    # More fixtures cut no one's runs.
    spreadsheet(folder / "more.csv", fixture_rows(80, 20, start=5000))
    custodian.run("harness reseal --name spring --add more.csv")
    assert all(custodian.runs()[team] >= promised[team] for team in TEAMS)

    # A successor takes over, reads the earlier evidence and runs the next submission.
    custodian.run("harness agree Delta --holdout spring --runs 4\n" + "".join(hand_over))
    custodian.run("harness agree Lambda --holdout spring", status=2)
    again = submit.replace("Acme", "Delta").replace("acme-1", "later").replace("acme", "team3")
    custodian.run(again.replace("my-verifier", new_image("later")))
    custodian.environment |= {
        "HARNESS_KEYS": "../successor/keys",
        "HARNESS_PASSPHRASE": "the successor's own",
    }
    assert "Theta" in custodian.run("harness evidence --holdout spring --edition 2")
    custodian.run(evaluate_inbox)
    assert set(custodian.board()) == {"Delta"}

    for key in ("../signing.pub", "keys/signing.pub"):
        assert "only grew" in custodian.run(f"harness audit site --key {key} --since ../checkpoint")
