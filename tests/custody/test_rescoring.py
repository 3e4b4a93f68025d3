"""`rescore` signs what the same verifier would get on the corrected holdout, or says why it can't."""

import pytest

import harness
from harness.custody import reservations
from harness.custody.evidence import seal_evidence
from harness.custody.keys import KeySet
from harness.trust import entries
from harness.trust.bundle import Subject
from harness.trust.statements import Withdrawal, today
from support import cli, cli_json, enter_run, fixture_rows, make_workspace, write_jsonl
from support.corrections import (
    audited,
    choice_rows,
    enter_answered_run,
    history,
    judged_rows,
    relabelled,
    reseal,
    with_any_judge,
)

ROWS = fixture_rows()


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path / "custodian", allow_levels=["exact"])


def rescore(ws, **options):
    return harness.rescore("main", reason="Two labels were wrong.", workspace=ws, **options)


def why_not(ws):
    done = rescore(ws)
    [skipped] = done.skipped
    assert not done.rescored
    return skipped.reason


def test_a_rescore_is_what_a_new_run_would_give_and_costs_the_team_nothing(ws, tmp_path):
    enter_answered_run(ws, seed=1)
    first = enter_answered_run(ws, level="exact")
    renamed = [row | {"id": f"n{at}"} for at, row in enumerate(reversed(relabelled(ROWS, 0, 50)[:-1]))]
    [promised] = reseal(ws, renamed).changes.results
    before = history(ws).holdout("main")
    [made] = rescore(ws, out=tmp_path / "out").rescored
    after = history(ws).holdout("main")
    assert (after.spent - before.spent, made.bits, made.run) == (promised.bits, promised.bits, 2)
    assert after.account("Acme").spent == before.account("Acme").spent
    assert 0 < made.bits < first.result.disclosure.bits
    harness.verify(made.file, key=ws.public_key)
    ledger = audited(ws)
    rescoring = ledger.attestations[made.entry].result.rescoring
    assert (rescoring.of, rescoring.changed, rescoring.reason) == (first.id, 3, "Two labels were wrong.")
    assert ledger.fates[made.entry].latest

    again = rescore(ws, out=tmp_path / "out", confirm=pytest.fail)
    assert (again.rescored, again.already_rescored, again.bits) == ([], [made], 0)
    assert len(history(ws).tree) == len(ledger.history.tree)
    assert made.counts == enter_answered_run(ws, level="exact").result.counts != first.result.counts
    stored, fresh = harness.evidence("main", workspace=ws).runs
    assert (stored.score, stored.faults) == (fresh.score, fresh.faults)


@pytest.mark.slow
def test_rescores_follow_each_other_and_reach_back_over_editions_and_rotations(ws):
    first = enter_answered_run(ws, level="exact")
    reseal(ws, relabelled(ROWS, 0))
    harness.rotate(workspace=ws)
    reseal(ws, ROWS[2:])
    assert len(rescore(ws).rescored) == 1
    reseal(ws, relabelled(ROWS[2:], 5))
    [made] = rescore(ws).rescored
    assert audited(ws).attestations[made.entry].result.rescoring.changed == 1
    reseal(ws, ROWS)  # Only the first edition's evidence has the two fixtures that are put back.
    [made] = rescore(ws).rescored
    assert (made.counts, made.bits) == (first.result.counts, 0)
    audited(ws)


@pytest.mark.slow
def test_a_void_run_stands_in_the_way_until_it_is_withdrawn_and_a_new_result_is_left_alone(ws):
    harness.agree("Other", holdout="main", budget_bits=100, workspace=ws)
    enter_answered_run(ws, "Other")
    enter_answered_run(ws)
    mistakes = [enter_answered_run(ws, seed=1), enter_run(ws, status="void")]
    reseal(ws, relabelled(ROWS, 0))
    enter_answered_run(ws, "Other")
    [skipped] = rescore(ws).skipped
    assert "latest run is void" in str(skipped)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        for mistake in mistakes:
            withdrawal = Withdrawal(reason="The wrong image.", date=today())
            signed = writer.owner_keys.sign(Subject.of("attestation", mistake.id), withdrawal)
            writer.append(entries.Withdraw(withdrawal=signed))
    done = rescore(ws)
    assert ([(each.organisation, each.run) for each in done.rescored], done.skipped) == ([("Acme", 1)], [])


@pytest.mark.parametrize(
    ("rows", "rules", "reason"),
    [
        ([*ROWS, *fixture_rows(1, 0, start=500)], {}, "no answer to 1 fixture, added or reworded"),
        ([ROWS[0] | {"context": "Another?"}, *ROWS[1:]], {}, "no answer to 1 fixture"),
        (None, {"isolate": True}, "another sandbox"),
        (None, {"deadline_s": 60}, "deadline has changed"),
    ],
)
@pytest.mark.slow
def test_a_result_that_was_not_asked_the_same_says_so(ws, rows, rules, reason):
    enter_answered_run(ws)
    [foreseen] = reseal(ws, rows, rules=rules).changes.results
    assert reason in foreseen.reason == why_not(ws)


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (lambda *_: None, "does not have its evidence"),
        (
            lambda a, f, _: seal_evidence(a, f, [KeySet.generate("Other").party]),
            "not encrypted to these keys",
        ),
        (lambda a, f, to: seal_evidence([None] * len(a), f, to), "does not give the counts"),
    ],
)
@pytest.mark.slow
def test_evidence_that_is_missing_or_false_is_not_used(ws, evidence, reason):
    enter_answered_run(ws, evidence=evidence)
    reseal(ws, relabelled(ROWS, 0))
    assert reason in why_not(ws)


@pytest.mark.slow
def test_a_pilot_neither_rescores_nor_exports_and_its_result_says_so(ws, tmp_path):
    pilot = harness.Workspace(tmp_path / "pilot")
    harness.init("Pilot", locked=False, workspace=pilot)
    harness.agree("Pilot", holdout="main", self_run=pilot.card, out=tmp_path / "grant", workspace=ws)
    harness.accept(tmp_path / "grant", key=ws.public_key, workspace=pilot)
    (tmp_path / "run.json").write_bytes(enter_run(pilot, org="Pilot").signed.bundle.to_bytes())
    harness.import_attestation(tmp_path / "run.json", workspace=ws)
    reseal(ws, relabelled(ROWS, 0))
    assert "a pilot's result" in why_not(ws)
    for where in (pilot, harness.Workspace(ws.path, keys=pilot.keys)):
        with pytest.raises(harness.Refused, match="custodian"):
            rescore(where)
        with pytest.raises(harness.Refused, match="custodians alone"):
            harness.export_holdout("main", out=tmp_path / "taken.csv", workspace=where)
    assert not (tmp_path / "taken.csv").exists()


def test_it_is_all_or_nothing_and_never_paid_from_promised_bits(ws):
    harness.agree("Other", holdout="main", budget_bits=100, workspace=ws)
    for org in ("Acme", "Other"):
        enter_answered_run(ws, org)
    price = sum(each.bits for each in reseal(ws, relabelled(ROWS, 0, 1)).changes.results)
    holdout = history(ws).holdout("main")
    enough = holdout.spent + reservations.reserved_bits(holdout) + price
    reseal(ws, rules={"budget_bits": enough - 1})
    with pytest.raises(harness.Refused, match=f"Rescoring costs {price} bits.*--budget-bits {enough}"):
        rescore(ws, confirm=pytest.fail)
    assert history(ws).holdout("main").spent == holdout.spent
    reseal(ws, rules={"budget_bits": enough})
    assert len(rescore(ws).rescored) == 2


@pytest.mark.slow
def test_a_run_that_ends_during_the_question_is_not_rescored_over(ws):
    enter_answered_run(ws)
    reseal(ws, relabelled(ROWS, 0))
    assert not rescore(ws, confirm=lambda _: enter_answered_run(ws)).rescored


@pytest.mark.parametrize("reason", ["", " \u200b", "x" * 501, "a\x1b[2J"])
def test_a_reason_must_be_plain_text(reason):
    with pytest.raises(harness.BadInput, match="reason"):
        harness.rescore("main", reason=reason)


@pytest.mark.slow
def test_a_successor_exports_and_rescores_what_ran_under_the_leaver(ws, tmp_path):
    enter_answered_run(ws)
    card = harness.init("Successor", locked=False, workspace=tmp_path / "successor").card
    reseal(ws, relabelled(ROWS, 0))
    harness.rotate(to=card, workspace=ws)
    successor = harness.Workspace(ws.path, keys=card.parent)
    assert harness.export_holdout("main", out=tmp_path / "back.csv", workspace=successor).fixtures == 80
    assert (
        len(rescore(successor).rescored)
        == len(harness.evidence("main", edition=1, workspace=successor).runs)
        == 1
    )
    audited(successor)
    with pytest.raises(harness.HarnessError):
        harness.export_holdout("main", out=tmp_path / "taken.csv", workspace=ws)


@pytest.mark.slow
def test_choice_answers_follow_their_options(tmp_path):
    rows = choice_rows({"a": 30, "b": 20, "c": 20}, bias=32)
    ws = make_workspace(tmp_path, rows)
    enter_answered_run(ws, level="detailed")
    rows = [row | {"options": row["options"][::-1]} if "schools" in row else row for row in rows[1:]]
    reseal(ws, rows)
    [made] = rescore(ws).rescored
    assert made.counts == enter_answered_run(ws, level="detailed").result.counts
    audited(ws)
    reseal(ws, [rows[0] | {"options": ["z", "y", "x"]}, *rows[1:]])
    assert "added or reworded" in why_not(ws)


@pytest.mark.slow
def test_a_judged_result_needs_the_same_judge_references_and_examples(tmp_path):
    rows = judged_rows({"a": 33, "b": 33})
    with with_any_judge():
        ws = make_workspace(tmp_path, rows, judge="judge:1", shots=1)
        enter_answered_run(ws, level="detailed")

        def reason(rows=None, **rules):
            return reseal(ws, rows, rules=rules, dry_run=True).changes.results[0].reason

        assert "the judge has changed" in reason(judge="another")
        assert "worked examples of 62 fixtures" in reason(shots=2)
        reasons = [reason([*rows[:at], rows[at] | {"reference": "new"}, *rows[at + 1 :]]) for at in (0, 1)]
        assert any("judge is sent, has changed for 1 fixture" in each for each in reasons)
        assert "worked examples" in reason([row | {"reference": "new"} for row in rows])
        assert not reseal(ws, rules={"judge": "judge:renamed"}).changes.new_edition
        reseal(ws, [row | {"complexity": "0"} for row in rows[:4]] + rows[4:])
    [made] = rescore(ws).rescored
    assert made.counts == enter_answered_run(ws, level="detailed").result.counts
    audited(ws)


@pytest.mark.slow
def test_the_commands_correct_a_real_run(ws, puppet):
    harness.evaluate(puppet, holdout="main", org="Acme", out=ws.path / "first.json", workspace=ws)
    cli("fixtures", "export", "--holdout", "main", "--out", "back.xlsx", cwd=ws.path)
    assert "no fixture and no setting" in cli("reseal", "back.xlsx", "--name", "main", cwd=ws.path).stderr
    write_jsonl(ws.path / "new.jsonl", relabelled(ROWS, 0, 1))
    shown = cli("reseal", "new.jsonl", "--name", "main", "--dry-run", cwd=ws.path).stdout
    assert "Labels corrected: 2 (f0 and f1)" in shown
    assert cli_json("reseal", "new.jsonl", "--name", "main", cwd=ws.path)["changes"]["edition"] == 2
    [made] = cli_json("rescore", "--holdout", "main", "--reason", "r", "--out", "out", cwd=ws.path)[
        "rescored"
    ]
    assert made["counts"]["false_reject"] == {"low": 2, "high": 2, "of": 42}
    cli("verify", made["file"], "--key", ws.public_key, cwd=ws.path)
    cli("ledger", "export", made["entry"], "--out", "again.json", cwd=ws.path)
