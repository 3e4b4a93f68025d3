"""Rows and data frames go in, and results come out as tables and views."""

import subprocess
import sys
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from results_support import HOSTILE, PUBLIC, make_set

import harness
from support import fixture_row

IDS, VERDICTS = ["f0", "f1", "f2"], ["pass", None, "pass"]
COLUMNS = {"id": IDS, "verdict": VERDICTS}
Guess = namedtuple("Guess", "id verdict")


@dataclass
class Prediction:
    id: str
    verdict: str | None


@pytest.fixture
def fixtures(tmp_path):
    return make_set(tmp_path, ("fail",), ("fail",), ("pass",))


@pytest.mark.parametrize(
    "make",
    [
        lambda: [{"id": name, "verdict": verdict} for name, verdict in zip(IDS, VERDICTS, strict=True)],
        lambda: map(Guess, IDS, VERDICTS),
        lambda: list(map(Prediction, IDS, VERDICTS)),
        lambda: COLUMNS,
        lambda: {name: np.array(cells) for name, cells in COLUMNS.items()},
        lambda: dict(zip(IDS, VERDICTS, strict=True)),
        lambda: pd.DataFrame(COLUMNS).iloc[::-1],
        lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
        lambda: pd.DataFrame(COLUMNS).convert_dtypes().itertuples(),
        lambda: pd.DataFrame(COLUMNS).astype("category").set_index("id"),
        lambda: pd.DataFrame(COLUMNS).set_index("id", drop=False),
        lambda: pd.DataFrame({"prediction": VERDICTS, 7: pd.Timestamp("2020-01-01")}, index=IDS),
        lambda: pd.Series(VERDICTS, index=IDS),
        lambda: pa.table(COLUMNS),
    ],
)
def test_score_takes_rows_in_any_usual_form(fixtures, make):
    entries = harness.score(make(), fixtures=fixtures).record.entries
    assert [entry.answer and entry.answer.verdict for entry in entries] == VERDICTS


def test_numpys_numbers_and_arrays_are_read_and_fixtures_may_be_a_frame_too():
    fixtures = pd.DataFrame([fixture_row(0, "fail"), fixture_row(1, "pass")]).assign(id=[1, 2])
    flags = [np.array(["a", "b"]), np.array([])]
    frame = pd.DataFrame(
        {"id": [1.0, 2.0], "verdict": "fail", "flags": flags, "score": np.float32([0.5, np.nan])}
    )
    rows = harness.score(frame, fixtures=fixtures).table()
    assert [(row["id"], row["flags"], row["score"]) for row in rows] == [("1", "a; b", 0.5), ("2", "", None)]


LOOP = {"id": "f0"}
LOOP["self"] = LOOP


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "There is nothing in the table of predictions"),
        (["pass"] * 3, "row 1: it is a str, which has no named fields"),
        (7, "holds no rows"),
        ([LOOP], "nests deeper"),
        ({"id": IDS, "verdict": ["pass"]}, "differ in length"),
        (pd.DataFrame({"verdict": VERDICTS}), "the table of predictions, row 1: it lacks `id`"),
        (pd.DataFrame([["f0", "pass", "fail"]], columns=["id", "verdict", "verdict"]), "the same name"),
        (pd.DataFrame(COLUMNS).head(2), "missing: f2"),
        ({"f0": "maybe", "f1": "pass", "f2": "pass"}, "row 1: `verdict` must be fail, pass or warn"),
    ],
)
def test_bad_rows_are_refused_with_their_cause(fixtures, rows, cause):
    with pytest.raises(harness.BadInput, match=cause):
        harness.score(rows, fixtures=fixtures)


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("verdict", {"verdict": "pass", "reason": "So.", "score": 0.5}),
        ("choice", {"choice": "B", "reason": "So."}),
        ("judged", {"score": 1, "hallucination": False, "reason": "So."}),
    ],
)
def test_a_table_is_flat_and_scores_as_it_came(task, answer):
    found = harness.read_fixtures(PUBLIC / f"{task}.jsonl")
    done = harness.score({fixture.id: answer for fixture in found.fixtures}, task=task)
    rows = done.table()
    assert len({tuple(row) for row in rows}) == 1 and len(rows) == len(found.fixtures)
    assert {type(cell) for row in rows for cell in row.values()} <= {str, int, float, bool, type(None)}
    again = harness.score(pd.DataFrame(rows), task=task)
    assert (again.score, again.table()) == (done.score, rows)
    assert repr(done).startswith("<Scored predictions, on") and len(repr(done)) < 200


def test_no_ones_text_becomes_markup_or_drives_a_terminal(tmp_path, visit):
    fixtures = [fixture_row(0, "fail") | {"id": HOSTILE, "category": HOSTILE, "answer": f"$x$ {HOSTILE}"}]
    fixtures.append(fixture_row(1, "fail"))
    (file := tmp_path / "<b>\x1b.csv").write_text("id,verdict\nf1,pass\n")
    assert repr(harness.score(file, fixtures=fixtures[1:])).isprintable()
    done = harness.score(
        [{"id": f["id"], "verdict": "pass", "reason": HOSTILE} for f in fixtures], fixtures=fixtures
    )
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{done._repr_html_()}")
    page = visit(tmp_path / "cell.html")
    assert page.locator("img, script").count() == 0
    assert page.inner_text("body").count("<img src=x onerror=alert(1)>") == 5


def test_rows_need_no_pandas(fixtures):
    code = (
        f"import harness, sys; done = harness.score({COLUMNS}, fixtures={str(fixtures)!r});"
        "done.table(), repr(done), done._repr_html_(); assert not {'pandas', 'numpy'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
