"""`--if-better` and named products through `evaluate`, `submit` and an inbox, with real containers."""

import pytest
from inbox_rig import make_team, message

import harness
from harness.custody import results
from harness.custody.submissions import read_statement
from harness.shipped import IMAGES
from support import cli, cli_json, enter_run, fixture_rows, make_workspace
from support.releases import enter, make_pilot, spent, standings

pytestmark = pytest.mark.long


def evaluate(image, ws, name, **options):
    options = {"holdout": "main", "org": "Acme", "workspace": ws} | options
    return harness.evaluate(image, out=ws.path / f"{name}.json", **options)


def test_a_try_says_what_it_costs_and_what_is_left(puppet, tmp_path):
    ws = make_workspace(tmp_path, budget_bits=18 + 19 + 2 * 6)
    enter_run(ws)
    command = "evaluate", puppet, "--holdout", "main", "--org", "Acme", "--if-better", "--out"
    done = cli(*command, "try.json", cwd=tmp_path)
    assert "costs 6 bits unless it is clearly better than run 1 of Acme, and 19 if it is" in done.stderr
    assert "The standing result stays in place. The budget of Acme has 2 tries" in done.stdout
    stated = cli_json("verify", "try.json", "--key", ws.public_key, cwd=tmp_path)["statement"]["predicate"]
    assert (stated["status"], stated["counts"], stated["figures"]) == ("not_better", {}, {})

    with pytest.raises(harness.Refused, match="already has a result"):
        evaluate(puppet, ws, "twice", if_better=True)
    assert evaluate(puppet, ws, "in full").result.counts and standings(ws) == [
        "replaced",
        "not_better",
        "ranked",
    ]


def test_a_try_that_was_not_written_out_is_delivered_free(puppet, custodian, monkeypatch):
    enter_run(custodian)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(results, "hand_over", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        evaluate(puppet, custodian, "lost", if_better=True)
    assert evaluate(puppet, custodian, "found", if_better=True).result.status == "not_better"
    assert spent(custodian)[1] == 18 + 6


def test_submissions_ask_for_tries_of_named_products(archive, custodian, tmp_path):
    team, inbox = (
        make_team(custodian, tmp_path / "acme", products=["Lite", "Pro"], runs=5),
        tmp_path / "inbox",
    )
    submit = "submit", archive, "--agreement", team.agreement, "--workspace", team.workspace.path, "--out"
    assert '"Max" is not among them' in cli(*submit, inbox / "x", "--product", "Max", status=4).stderr
    done = cli(*submit, inbox / "a", "--product", "pro", "--if-better")
    assert "Product    Pro" in done.stdout and "only if they are clearly better" in done.stdout
    team.sign(inbox / "b", archive, "Pro", if_better=True)
    team.sign(inbox / "c", archive, "Lite", if_better=True)
    team.sign(inbox / "d", archive, "Max")

    run = "evaluate", inbox, "--out", tmp_path / "replies", "--again", "--workspace", custodian.path
    assert "Leave --if-better out" in cli(*run, "--if-better", status=2).stderr
    replies = harness.evaluate_folder(inbox, out=tmp_path / "replies", again=True, workspace=custodian)
    assert [(reply.status, reply.exit_status) for reply in replies] == [
        ("scored", 0),
        ("not_better", 0),
        ("scored", 0),
        ("refused", 4),
    ]
    assert '"Max" is not among them' in message(replies[3])
    assert standings(custodian) == ["ranked", "not_better", "ranked"] and spent(custodian)[1] == 2 * 18 + 6
    assert "b: not better earlier" in cli(*run, status=4).stdout


def test_the_ledger_refuses_counts_to_a_submission_that_asked_for_a_try(archive, custodian, tmp_path):
    enter(custodian)
    folder = make_team(custodian, tmp_path / "acme").sign(tmp_path / "a", archive, if_better=True)
    asked = read_statement(folder)
    with pytest.raises(harness.CheckFailed, match="a try names a result"):
        enter(custodian, image=asked.subject, submission=asked.bundle)


def test_a_pilot_chooses_among_vendors(puppet, build_image, tmp_path):
    custodian = make_workspace(tmp_path / "custodian", fixture_rows(false_passes=2))
    pilot = make_pilot(custodian, tmp_path / "pilot", products=["Alpha", "Beta", "Gamma"], runs=5)
    with pytest.raises(harness.Refused, match='"Alpha", "Beta", "Gamma", and this run is of none'):
        evaluate(puppet, pilot, "unnamed", org="Pilot")
    interrupted = enter(pilot, org="Pilot", product="Gamma", finish=False)
    alpha = evaluate(puppet, pilot, "alpha", org="Pilot", product="ALPHA")
    evaluate(build_image(IMAGES / "baseline"), pilot, "beta", org="Pilot", product="Beta")
    assert (alpha.image.name, standings(pilot)) == ("Alpha", ["unfinished", "ranked", "gate"])
    harness.void_run(interrupted, workspace=pilot)

    signed = harness.sign_comparison(
        [pilot.path / "alpha.json", pilot.path / "beta.json"], out=tmp_path / "c.json", workspace=pilot
    )
    assert signed.pairs[0].findings == {"false_pass": "better", "false_reject": "unclear"}
    assert harness.verify(signed.file, key=custodian.public_key).content.role == "pilot"
    with pytest.raises(harness.Refused, match="for its custodians alone"):
        harness.evidence("main", workspace=pilot)
