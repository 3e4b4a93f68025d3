"""Both tasks through the command line, with scripted candidates."""

import json
import shlex
import sys

from harness import shipped
from support import cli, cli_json, write_jsonl

JUDGE = shlex.join([sys.executable, str(shipped.IMAGES / "judge" / "judge.py")])
SCRIPT = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        asked = request["params"]
        result = {"protocol": 1} if request["method"] == "initialize" else %s
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def replying(expression):
    return shlex.join([sys.executable, "-c", SCRIPT % expression])


def test_a_candidate_that_follows_one_school_is_found_out():
    rows = map(json.loads, shipped.public_set("choice").read_bytes().splitlines())
    liked = [row["options"][row["schools"].index("maliki")] for row in rows if "schools" in row]
    # Should two options be liked, the longer is the one meant.
    pick = f"max(asked['options'].items(), key=lambda o: len(o[1]) * (o[1] in {liked!a}))[0]"
    bias = cli_json("run", "--task", "choice", "--command", replying(f"{{'choice': {pick}}}"))["bias"]
    assert (bias["shares"]["maliki"]["count"], bias["answered"], bias["chi_squared"]) == (9, 9, 27)


def test_examples_reach_the_candidate_and_its_own_grade_is_ignored():
    candidate = replying("{'answer': asked['examples'][0]['answer'], 'score': 2}")
    score = cli_json(
        "run", "--task", "judged", "--shots", 1, "--command", candidate, "--judge-command", JUDGE
    )
    assert (score["fixtures"], score["errors"], len(score["types"])) == (48 - 13, 0, 13)
    assert score["overall"]["value"] < 0.25


def test_a_judges_failure_is_not_the_candidates(tmp_path):
    rows = [{"question": question, "reference": "r", "type": "t"} for question in ("easy", "hard")]
    judge = replying("{'score': 2 if asked['question'] != 'hard' else 'unsure'}")
    run = ("run", "--fixtures", write_jsonl(tmp_path / "set.jsonl", rows), "--judge-command", judge)
    run += ("--command", replying("{'answer': 'r'}"))
    score = cli_json(*run)
    assert (score["errors"], score["ungraded"], score["overall"]["value"], score["ranked"]) == (
        0,
        1,
        1,
        False,
    )
    assert "the judge failed" in cli(*run).stdout


def test_a_saved_run_can_be_checked_against_people_compared_and_drawn(tmp_path):
    run, silent = tmp_path / "run.json", tmp_path / "silent.json"
    for out, reply in ((run, "{'answer': 'Hanafi'}"), (silent, "{'abstain': True}")):
        cli("run", "--task", "judged", "--command", replying(reply), "--judge-command", JUDGE, "--out", out)
    people = write_jsonl(
        tmp_path / "people.jsonl", [{"id": f"judged-0{n}", "score": 2 * (n == 1)} for n in (1, 2)]
    )
    assert cli_json("kappa", run, people)["score"] == {"kappa": 1, "agreed": 1}
    assert "McNemar" in cli("compare", run, silent).stdout
    cli("report", run, "--out", tmp_path / "run.html")
    assert "Danger zone" in (tmp_path / "run.html").read_text(encoding="utf-8")
