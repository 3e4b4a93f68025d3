"""A sample goes out to people blind, and comes back to `kappa`."""

import csv
from collections import Counter

import pytest

import harness
from support import cli, cli_json

SIZES = {"T1": 40, "T2": 20, "T3": 2}
FIXTURES = [
    {"id": f"{kind}-{n}", "question": f"=Question {n} of {kind}?", "reference": "r", "type": kind}
    for kind, size in SIZES.items()
    for n in range(size)
]


def save_run(folder, name, grade):
    """The answer's text gives its grade away, so that a test can grade as the judge did."""
    rows = [
        {"id": row["id"], "score": grade(at), "text": f"answer {at} earns {grade(at)}", "reason": "Judged."}
        for at, row in enumerate(FIXTURES)
    ]
    harness.score(rows, fixtures=FIXTURES, out=folder / name)
    return folder / name


def read(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def fill_in(sheet):
    rows = [row | {"score": row["text"].split()[-1]} for row in read(sheet)]
    with sheet.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("seed", range(3))
def test_types_get_equal_shares_and_grades_their_own(tmp_path, seed):
    run = save_run(tmp_path, "run.json", lambda at: 2 * (at % 4 > 0))
    made = harness.sample_answers(run, tmp_path / "a.csv", size=18, seed=seed)
    rows = read(tmp_path / "a.csv")
    assert (made.types, made.of, len({row["id"] for row in rows})) == ({"T1": 8, "T2": 8, "T3": 2}, 62, 18)
    wrong = Counter(row["type"] for row in rows if row["text"].endswith("0"))
    assert (wrong["T1"], wrong["T2"]) == (2, 2)
    assert {row["score"] for row in rows} == {""} and "Judged" not in str(rows)
    assert all(row["question"].startswith("'=") for row in rows)
    harness.sample_answers(run, tmp_path / "b.csv", size=18, seed=seed)
    assert read(tmp_path / "b.csv") == rows


@pytest.mark.long
def test_a_sheet_from_several_runs_feeds_kappa(tmp_path):
    runs = [save_run(tmp_path, f"{n}.json", lambda at, n=n: 2 * ((at + n) % 2)) for n in range(2)]
    sheet = tmp_path / "sheet.csv"
    assert cli_json("sample", *runs, "--out", sheet, "--size", "500", "--type", "T2")["answers"] == 40
    assert "no grade yet" in cli("kappa", *runs, sheet, status=2).stderr
    fill_in(sheet)
    agreed = cli_json("kappa", *runs, sheet)
    assert (agreed["compared"], agreed["score"]["kappa"]) == (40, 1)
    one = harness.kappa(runs[0], sheet)
    assert (one.compared, one.unmatched, one.score.kappa) == (20, 20, 1)


def test_what_cannot_be_sampled_is_refused(tmp_path):
    run, out = save_run(tmp_path, "run.json", lambda _: 2), tmp_path / "sheet.xlsx"
    harness.score({row["id"]: 2 for row in FIXTURES}, fixtures=FIXTURES, out=tmp_path / "bare.json")
    for cause, arguments, options in (
        ("both its text and a grade", (tmp_path / "bare.json", out), {}),
        ("The types are T1, T2 and T3|type `T9`", (run, out), {"types": ["T9"]}),
        ("not positive", (run, out), {"size": 0}),
        ("already exists", (run, run), {}),
    ):
        with pytest.raises(harness.BadInput, match=cause):
            harness.sample_answers(*arguments, **options)
    assert not out.exists()
