"""Sealing several files, what a reseal shows and keeps, and getting the fixtures back."""

import csv
import json

import pytest

import harness
from harness.custody import reservations, sealed
from support import enter_run, fixture_rows, make_workspace, write_jsonl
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
    return make_workspace(tmp_path / "custodian", budget_bits=3 * 18)


def unnamed(rows):
    return [{name: value for name, value in row.items() if name != "id"} for row in rows]


def exported(ws, name="main"):
    (path := ws.path / "back.jsonl").unlink(missing_ok=True)
    harness.export_holdout(name, out=path, workspace=ws)
    return [json.loads(line) for line in path.read_text().splitlines()]


def stop(text):
    raise harness.Refused(text)


def test_files_of_different_formats_and_columns_seal_as_one(ws, tmp_path):
    rows = unnamed(fixture_rows(start=200))
    first = write_jsonl(tmp_path / "a.jsonl", [row | {"Author": "one"} for row in rows[:50]])
    with (second := tmp_path / "b.csv").open("w", newline="") as stream:
        body = [[row["answer"], row["expected_verdict"], "two"] for row in rows[50:]]
        csv.writer(stream).writerows([["said", "label", "Batch"], *body])
    harness.seal([first, second], name="both", columns={"answer": "said"}, workspace=ws)
    back = exported(ws, "both")
    assert [row["id"] for row in back] == [f"fixture-{n}" for n in range(1, 81)]
    assert (back[49]["Author"], back[50]["Batch"], back[50]["answer"]) == ("one", "two", rows[50]["answer"])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            [fixture_rows(start=400)[0] | {"id": "f201"}],
            r"line 2 of .*a.jsonl and line 1 of .*b.jsonl: the same `id`",
        ),
        (unnamed(fixture_rows(start=200)[:1]), r"line 1 of .*a.jsonl and line 1 of .*b.jsonl: duplicates"),
        (choice_rows({"a": 2}), r"a.jsonl holds verdict fixtures, and .*b.jsonl holds choice"),
        (None, "a.jsonl is named twice"),
    ],
)
@pytest.mark.slow
def test_files_that_do_not_go_together_are_both_named(ws, tmp_path, second, message):
    first = write_jsonl(tmp_path / "a.jsonl", fixture_rows(start=200))
    with pytest.raises(harness.BadInput, match=message):
        harness.seal(
            [first, write_jsonl(tmp_path / "b.jsonl", second) if second else first], name="b", workspace=ws
        )


def test_a_reseal_shows_ids_and_no_text_before_it_acts(ws):
    enter_answered_run(ws)
    rows = relabelled(ROWS, 0)[:-1] + fixture_rows(1, 0, start=500)
    for at, change in enumerate([{"category": "other"}, {"context": "Another?"}, {"note": "secret"}], 1):
        rows[at] = rows[at] | change
    size, stored = len(history(ws).tree), sorted(ws.holdout_folder("main").iterdir())
    with pytest.raises(harness.Refused) as asked:
        reseal(ws, rows, rules={"isolate": True}, confirm=stop)
    dry = reseal(ws, rows, rules={"isolate": True}, dry_run=True, confirm=stop)
    assert (len(history(ws).tree), sorted(ws.holdout_folder("main").iterdir())) == (size, stored)
    assert dry.changes.fixtures == harness.FixtureChanges(["f0"], ["f1"], ["f2"], ["f500"], ["f79"], ["f3"])
    text = asked.value.cause
    for part in (
        "Labels corrected: 1 (f0)",
        "isolate: from false to true",
        "empty board",
        "can't be rescored",
    ):
        assert part in text
    assert not any(secret in text for secret in ("secret", "Another?", ROWS[0]["answer"][:12]))
    assert reseal(ws, rows, rules={"isolate": True}).changes == dry.changes


@pytest.mark.slow
def test_ids_given_by_position_do_not_make_a_removal_look_like_rewording(tmp_path):
    ws = make_workspace(tmp_path, unnamed(ROWS))
    rows = unnamed([*ROWS[1:-1], *fixture_rows(2, 0, start=500)])
    found = reseal(ws, rows, dry_run=True).changes.fixtures
    assert (found.reworded, len(found.added), len(found.removed), found.relabelled) == ([], 2, 2, [])


def test_the_same_fixtures_in_another_order_keep_the_edition_and_its_evidence(ws):
    enter_answered_run(ws)
    before = harness.evidence("main", workspace=ws).runs
    assert reseal(ws, [row | {"note": "checked"} for row in reversed(ROWS)]).manifest.edition == 1
    assert harness.evidence("main", workspace=ws).runs == before
    assert {row["note"] for row in exported(ws)} == {"checked"}


def test_adding_fixtures_keeps_every_promised_run_and_can_be_repeated(ws, tmp_path):
    enter_answered_run(ws)
    more = write_jsonl(tmp_path / "more.jsonl", unnamed(fixture_rows(60, 60, 30, start=300)))
    said = []
    changes = reseal(ws, add=more, confirm=said.append).changes
    old, new = changes.run_bits
    assert changes.carried_bits == 2 * (new - old) == changes.budget_bits[1] - changes.budget_bits[0] > 0
    assert (len(changes.fixtures.added), "learn more of the holdout" in said[0]) == (150, True)
    again = reseal(ws, add=more)
    assert (again.manifest.edition, again.manifest.fixtures, again.changes.carried_bits) == (2, 230, 0)
    assert [enter_answered_run(ws).result.runs_allowed for _ in range(2)] == [3, 3]
    audited(ws)


def test_a_budget_is_set_in_organisations_and_never_below_what_is_reserved(ws, tmp_path):
    source = write_jsonl(tmp_path / "b.jsonl", fixture_rows(start=200))
    made = harness.seal(source, name="b", rules=harness.Rules(organisations=3), workspace=ws)
    assert made.bits_left == 3 * made.organisation_bits
    with pytest.raises(harness.Refused, match="at least 54 bits"):
        reseal(ws, rules={"budget_bits": 53})
    with pytest.raises(harness.Refused, match="would break what is promised"):
        reseal(ws, rules={"budget_bits": 54, "deadline_s": 1 << 20}, add=sealed_more(tmp_path))
    grown = reseal(ws, rules={"organisations": 12})
    assert (grown.bits_left, grown.manifest.edition) == (12 * grown.organisation_bits, 1)
    assert reservations.reserved_bits(history(ws).holdout("main")) == 54
    for rules in ({"organisations": 0}, {"organisations": 2, "budget_bits": 900}, {"organisations": 10**9}):
        with pytest.raises(harness.BadInput):
            reseal(ws, rules=rules)


def sealed_more(folder):
    return write_jsonl(folder / "more.jsonl", fixture_rows(0, 0, 30, start=600))


@pytest.mark.slow
def test_what_changes_during_the_question_is_asked_again(ws, tmp_path):
    said = []

    def confirm(text):
        if not said:
            harness.agree("Other", holdout="main", workspace=ws)
        said.append(text)

    changes = reseal(ws, add=sealed_more(tmp_path), confirm=confirm).changes
    assert len(set(said)) == 2
    assert f"get {changes.carried_bits} more bits" in said[1]


@pytest.mark.slow
def test_a_lost_ciphertext_is_replaced_from_the_custodians_own_copy(ws, tmp_path):
    enter_answered_run(ws)
    next(ws.holdout_folder("main").glob("*.age")).unlink()
    with pytest.raises(harness.BadInput, match="Cannot read"):
        reseal(ws, add=sealed_more(tmp_path))
    changes = reseal(ws, ROWS).changes
    assert (changes.fixtures, changes.edition) == (None, 2)
    assert "Edition 1 can't be opened" in changes.results[0].reason


@pytest.mark.parametrize(
    "suffix", ["csv", *(pytest.param(s, marks=pytest.mark.slow) for s in ("xlsx", "jsonl"))]
)
@pytest.mark.parametrize(
    "rows",
    [ROWS, choice_rows({"a": 30}, bias=2), judged_rows({"a": 30})],
    ids=["verdict", "choice", "judged"],
)
def test_an_export_is_private_and_reseals_as_the_same_edition(tmp_path, rows, suffix):
    text = "answer" if "answer" in rows[0] else "question"
    rows = [row | {"المراجع": "=1+1", text: f'=" {row[text]}\r\nسطر '} for row in rows]
    with with_any_judge():
        ws = make_workspace(tmp_path, rows, judge="judge" if "reference" in rows[0] else None)
        harness.export_holdout("main", out=(out := tmp_path / f"back.{suffix}"), workspace=ws)
        changes = harness.reseal(out, name="main", workspace=ws).changes
    assert out.stat().st_mode & 0o777 == 0o600
    assert (changes.new_edition, changes.fixtures.annotated) == (False, [])
    assert exported(ws)[0]["المراجع"] == "=1+1"


@pytest.mark.slow
def test_twins_that_were_allowed_need_no_second_permission_but_new_ones_do(ws):
    def twin(at):
        return ROWS[at] | {"id": f"twin{at}", "context": "Another?", "expected_verdict": "pass"}

    reseal(ws, [*ROWS, twin(0)], allow_twins=True)
    assert reseal(ws, [*ROWS, twin(0)]).manifest.edition == 2
    with pytest.raises(harness.BadInput, match="--allow-twins"):
        reseal(ws, [*ROWS, twin(0), twin(1)])


@pytest.mark.slow
def test_a_new_edition_warns_of_a_run_that_it_would_strand(ws):
    enter_run(ws, status=None)
    assert reseal(ws, ROWS, dry_run=True).changes.unfinished == []
    with pytest.raises(harness.Refused, match="A run of Acme is paid for and unfinished"):
        reseal(ws, relabelled(ROWS, 0), confirm=stop)


@pytest.mark.slow
def test_a_passage_that_release_0_1_never_sent_is_exported_as_an_own_column(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        header = sealed._Header
        earlier.setattr(sealed, "_Header", lambda **given: header(**given | {"passages": False}))
        earlier.setattr(sealed, "open_plaintext", lambda *_: b"")
        ws = make_workspace(tmp_path, [row | {"passage": "The key."} for row in choice_rows({"a": 30})])
    assert exported(ws)[0]["passage (not used)"] == "The key."
    assert not harness.reseal(tmp_path / "back.jsonl", name="main", workspace=ws).changes.new_edition


def test_retiring_says_what_is_lost_first(ws):
    with pytest.raises(harness.Refused, match=r"can't be undone.*3 standard runs \(54 bits\)"):
        harness.retire("main", confirm=stop, workspace=ws)
    assert not history(ws).holdout("main").retired
