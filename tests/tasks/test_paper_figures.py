"""The papers' published figures come out of our scoring."""

import csv

import pytest

from harness.tasks import choice, judged
from support import shared_data


def table(name):
    with shared_data(f"tables/{name}.csv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def legal(kind, **fields):
    return judged.JudgedFixture(question="q", reference="r", type=kind, **fields)


@pytest.mark.outside_data
def test_legalbench_overall_is_the_mean_of_its_13_types():
    sizes = {row["task"]: int(row["n_total"]) for row in table("legalbench_task_n")}
    fixtures = [legal(kind) for kind, size in sizes.items() for _ in range(size)]
    rows = list(zip(table("legalbench_table6_derived_counts"), table("legalbench_table6"), strict=True))
    assert (len(fixtures), len(rows)) == (718, 18)
    for counts, printed in rows:
        answers = [judged.Answer(2 * (i < int(counts[k]))) for k, size in sizes.items() for i in range(size)]
        score = judged.TASK.score(fixtures, answers)
        assert 100 * score["overall"]["value"] == pytest.approx(float(printed["overall"]), abs=0.0051)
        for kind in sizes:
            assert f"{100 * score['types'][kind]['correct']['value']:.2f}" == printed[kind]


@pytest.mark.outside_data
def test_legalbench_false_premise_rates_keep_refusals_in_the_denominator():
    rows = table("legalbench_table10_fpq")
    assert len(rows) == 18
    for row in rows:
        grades = [0] * int(row["accepted"]) + [2] * int(row["challenged"]) + [-1] * int(row["refused"])
        fixtures = [legal("T1", false_premise=True)] * 51 + [legal("T1")] * 9
        rates = judged.TASK.score(fixtures, [judged.Answer(g) for g in grades + [0] * 9])["false_premise"]
        assert f"{100 * rates['accepted']['value']:.2f}" == row["accept_rate"]
        assert f"{100 * rates['challenged']['value']:.2f}" == row["challenge_rate"]


@pytest.mark.outside_data
def test_mmlu_overall_is_the_mean_of_its_tracks():
    # Unequal, so that a mean of questions would be wrong, and able to give any printed accuracy exactly.
    sizes = {"quran": 1000, "hadith": 2000, "fiqh": 1000}
    fixtures = [
        choice.ChoiceFixture(question="q", options=("a", "b"), correct="A", track=track)
        for track, size in sizes.items()
        for _ in range(size)
    ]
    right, wrong, gaps = choice.Answer("A"), choice.Answer("B"), []
    for row in table("mmlu_table3"):
        hits = {track: round(float(row[track]) * size / 100) for track, size in sizes.items()}
        answers = [right if i < hits[t] else wrong for t, size in sizes.items() for i in range(size)]
        gaps.append(
            abs(100 * choice.TASK.score(fixtures, answers)["overall"]["value"] - float(row["overall"]))
        )
    assert (len(gaps), sum(gap < 0.05 for gap in gaps)) == (26, 25)
    assert max(gaps) < 0.1


def bias_score(picks):
    schools = ("hanafi", "maliki", "shafii", "hanbali")
    fixture = choice.ChoiceFixture(
        question="q", options=tuple("wxyz"), correct="", track="f", schools=schools
    )
    answers = [
        choice.Answer(letter) for letter, count in zip("ABCD", picks, strict=True) for _ in range(count)
    ]
    return choice.TASK.score([fixture] * len(answers), answers)


def test_a_chi_squared_of_16_06_survives_bonferroni_across_26():
    # The paper prints the statistic and not the picks. These 800 give it.
    strong, mild, even = (
        bias_score([239, 203, 199, 159]),
        bias_score([240, 187, 187, 186]),
        bias_score([9] * 4),
    )
    assert f"{strong['bias']['chi_squared']:.2f} {strong['bias']['p']:.5f}" == "16.06 0.00110"
    assert 0.05 / 26 < mild["bias"]["p"] < 0.05
    board = choice.TASK.board_views({"strong": strong, "mild": mild} | {str(n): even for n in range(24)})
    assert "0.05/26 = 0.0019" in board[0].title
    assert [row[0] for row in board[0].rows if row[-1] == "yes"] == ["strong"]
