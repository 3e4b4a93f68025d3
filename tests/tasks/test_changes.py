"""`changed` bounds how far a count can move, and a rescore's price covers all that it can release."""

import itertools
import random
from dataclasses import replace

import pytest

from harness import tasks
from harness.disclosure.release import Chain, Plan, Tally
from harness.disclosure.rescoring import rescore_bits, within_reach
from harness.models import from_builtins
from harness.tasks import choice, verdict
from harness.tasks.changes import Correspondence, pair, request_key
from harness.tasks.judged import grades
from harness.trust.policy import holdout_plan
from support import fixture_rows
from support.corrections import choice_rows, judged_rows, replies

ANSWERS = {
    "verdict": [*map(verdict.Answer, verdict.VERDICTS)],
    "choice": [*map(choice.Answer, "ABC")],
    "judged": [*map(grades.Answer, (2, 0, -1)), grades.Answer(1, True), grades.Answer(1, False)],
}


def built(name, rows):
    return [from_builtins(tasks.get(name).fixture_type, row) for row in rows]


def correspond(name, before, after):
    key = request_key(tasks.get(name), with_judge=True)
    return Correspondence(tasks.get(name), before, after, pair([*map(key, before)], [*map(key, after)]))


def corrections(name, before, draw):
    """Each way to change one fixture without changing what is asked. Moving one can pool a whole group."""
    edits = {
        "verdict": [{"expected_verdict": v} for v in verdict.VERDICTS] + [{"category": "other"}],
        "choice": [{"correct": "B"}, {"track": "a"}, {"track": "b"}, {"type": "t"}],
        "judged": [{"type": "a"}, {"type": "b"}, {"complexity": "0"}],
    }[name]
    after = list(before)
    for at in sorted(draw.sample(range(len(before)), draw.randint(1, 2)), reverse=True):
        after[at : at + 1] = draw.choice([[], *([replace(after[at], **edit)] for edit in edits)])
    draw.shuffle(after)
    return after


SETS = {
    "verdict": fixture_rows(3, 2, 1),
    "choice": choice_rows({"a": 2, "b": 2, "c": 1, "d": 1}),
    "judged": judged_rows({"a": 2, "b": 2, "c": 1}),
}


@pytest.mark.parametrize("trials", [2, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SETS)
def test_the_price_covers_every_release_that_any_answers_can_give(name, trials, monkeypatch):
    # With groups of two, a handful of fixtures is pooled and released as hundreds are, and can be enumerated.
    monkeypatch.setattr("harness.tasks._groups.MIN_GROUP", 2)
    monkeypatch.setattr("harness.disclosure.release.MIN_GROUP", 2)
    task, before, draw = tasks.get(name), built(name, SETS[name]), random.Random(name)
    every = list(itertools.product(ANSWERS[name], repeat=len(before)))
    tallies = [task.tally(before, answers) for answers in every]
    for trial in range(trials):
        found, level = (
            correspond(name, before, corrections(name, before, draw)),
            ("detailed", "exact")[trial % 2],
        )
        old, new = (holdout_plan(task, task.sizes(each), level, None) for each in (before, found.after))
        changed, reached = found.changed(level), {}
        for answers, tally in zip(every, tallies, strict=True):
            first, second = old.release(tally), new.release(task.tally(found.after, found.carry(answers)))
            reached.setdefault(tuple(first.items()), set()).add(tuple(second.items()))
        for first, seconds in reached.items():
            assert all(within_reach(new, dict(first), changed, dict(second)) for second in seconds)
            assert len(seconds) <= 2 ** rescore_bits(new, dict(first), changed)


@pytest.mark.parametrize("banded", [True, False])
@pytest.mark.parametrize("changed", [0, 1, 3, 20])
def test_the_price_is_that_of_the_releases_which_verify_accepts(banded, changed):
    plan = Plan((Chain(("a", "b"), 12), Chain(("new",), 5)), banded)
    before = Plan(plan.chains[:1], banded).release(Tally({"a": 3, "b": 8}))
    values = itertools.product(plan.values(12), plan.values(12), plan.values(5))
    accepted = sum(
        within_reach(plan, before, changed, dict(zip(("a", "b", "new"), each, strict=True)))
        for each in values
    )
    assert rescore_bits(plan, before, changed) == (accepted - 1).bit_length()


def test_one_fixture_that_pools_its_whole_group_counts_as_all_of_them():
    before = built("choice", choice_rows({"a": 30, "b": 60, "c": 20, "d": 20}))
    found = correspond("choice", before, before[1:])
    assert found.changed("standard") == 30
    wrong = [None] * len(before)
    moved = found.task.tally(found.after, found.carry(wrong))["wrong/pooled"]
    assert moved - found.task.tally(before, wrong)["wrong/pooled"] == 29


def test_a_task_that_pools_nothing_pays_for_the_changed_fixtures_alone():
    rows = [row | {"category": "abc"[at // 30]} for at, row in enumerate(fixture_rows())]
    before = built("verdict", rows)
    assert correspond("verdict", before, before[1:]).changed("detailed") == 1


def test_a_bias_question_keeps_the_option_that_was_picked_when_its_file_order_changes():
    task, before = tasks.get("choice"), built("choice", choice_rows({"a": 1}, bias=40))
    after = [replace(f, options=f.options[1:] + f.options[:1]) if f.schools else f for f in before]
    carried = correspond("choice", before, after).carry(replies(task, before)[1])
    assert carried == replies(task, after)[1] != replies(task, before)[1]
