"""`harness.run` with a plain function."""

import sqlite3
from functools import partial

import numpy as np
import pytest

import harness

IDS = ["pub-001", "pub-002", "pub-003"]


def answers(function, **options):
    entries = harness.run(function, ids=IDS, **options).record.entries
    return [entry.fault or entry.answer.verdict for entry in entries]


class Checker:
    def __call__(self, answer):
        return "warn"


@pytest.mark.parametrize(
    "function",
    [
        lambda answer, context: {"verdict": "warn"},
        lambda context, answer: "warn" if len(answer) > len(context) else "pass",
        lambda answer: "warn",
        lambda text: "warn",
        lambda text, context: "warn",
        lambda text, context=None: "warn" if context is not None else "pass",
        lambda *texts: "warn" if len(texts) == 2 else "pass",
        lambda **fields: "warn" if fields.keys() == {"answer", "context"} else "pass",
        partial(lambda answer, context, verdict: verdict, verdict="warn"),
        Checker(),
    ],
)
def test_it_gets_the_fields_that_it_takes(function):
    assert answers(function) == ["warn"] * 3


def test_it_scores_as_the_same_answers_do_and_keeps_reasons_and_scores(tmp_path):
    database = sqlite3.connect(":memory:")  # It can be used only in the thread that made it.

    def verify(answer, context):
        [(length,)] = database.execute("SELECT length(?)", [answer])
        return {"verdict": "fail", "flags": {"b", "a"}, "reason": "Long.", "score": np.float32(length)}

    done = harness.run(verify, out=tmp_path / "run.json")
    assert (done.score["fixtures"], done.score["errors"], done.counts["false_reject"].low) == (420, 0, 70)
    saved = harness.read_record(tmp_path / "run.json")
    first = saved.entries[0]
    assert (first.answer.flags, first.reason, first.score) == (("a", "b"), "Long.", len(first.fixture.answer))
    assert saved.origin.verifier.label == "the function verify"


def test_an_exception_or_a_bad_result_costs_one_fixture():
    results = iter([object(), "maybe"])
    assert answers(lambda answer: next(results)) == ["invalid-result", "invalid-result", "error-reply"]


def test_ctrl_c_saves_what_was_answered(tmp_path):
    results = ["pass"]

    def verify(answer):
        if not results:
            raise KeyboardInterrupt
        return results.pop()

    with pytest.raises(KeyboardInterrupt):
        answers(verify, out=tmp_path / "run.json")
    assert len(harness.read_record(tmp_path / "run.json").asked) == 1


def test_it_answers_another_task():
    record = harness.run(lambda question, options: min(options), task="choice").record
    assert record.score["errors"] == 0 and all(entry.answer.choice for entry in record.entries)


async def later(answer):
    return "pass"


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (later, {}, "is async"),
        (lambda: "pass", {}, "can't take a verdict question"),
        (lambda a, b, c: "pass", {}, "can't take a verdict question"),
        (Checker(), {"command": "true"}, "both a function and a command"),
        (Checker(), {"limits": {"timeout_s": 1}}, "runs in this process"),
        (Checker(), {"model": "llm"}, "runs in this process"),
        (Checker(), {"placement": harness.Placement(jobs=2)}, "runs in this process"),
    ],
)
def test_what_cannot_apply_to_a_function_is_refused(function, options, message):
    with pytest.raises(harness.BadInput, match=message):
        answers(function, **options)
