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


COMPLEXITY = {f"T{n}": "low" if n <= 6 else "moderate" if n <= 9 else "high" for n in range(1, 14)}
SIZES = dict(zip(COMPLEXITY, (49, 48, 49, 267, 83, 13, 34, 21, 57, 63, 12, 5, 17), strict=True))


def legal_score(percentages, grade, otherwise):
    """The paper's 718 questions, with `grade` for these percentages of its 13 types."""
    fixtures = [legal(kind, complexity=COMPLEXITY[kind]) for kind, size in SIZES.items() for _ in range(size)]
    answers = [
        judged.Answer(grade if at < round(share * size / 100) else otherwise)
        for size, share in zip(SIZES.values(), percentages, strict=True)
        for at in range(size)
    ]
    return judged.TASK.score(fixtures, answers)


def test_legalbench_complexity_figures_are_means_of_their_types():
    # GPT-5, few-shot: its row of table 6 gives the three figures of figure 10.
    row = (91.84, 83.33, 81.63, 93.63, 46.99, 61.54, 47.06, 57.14, 57.89, 77.78, 50.00, 60.00, 70.59)
    correct = {name: group["correct"] for name, group in legal_score(row, 2, 0)["complexities"].items()}
    assert {name: f"{100 * figure['value']:.2f}" for name, figure in correct.items()} == {
        "low": "76.49",
        "moderate": "54.03",
        "high": "64.59",
    }
    assert (correct["low"]["count"], correct["low"]["of"], correct["low"]["types"]) == (422, 509, 6)


def test_legalbench_severity_follows_the_mean_of_types():
    # Qwen3, few-shot, in table 7: 38.10%, which the paper puts in its middle tier.
    row = (32.65, 52.08, 61.22, 3.00, 54.22, 30.77, 64.71, 47.62, 49.12, 20.63, 33.33, 40.00, 5.88)
    score = legal_score(row, 0, 2)
    assert (f"{100 * score['hallucination_rate']['value']:.2f}", score["severity"]) == ("38.10", "moderate")
    assert score["severity_by_complexity"] == {"low": "moderate", "moderate": "critical", "high": "low"}


def test_legalbench_acceptance_of_false_premises_falls_as_accuracy_rises():
    # The nine few-shot rows of tables 6 and 10, for which the paper's text has p < 0.01.
    # Its r of -0.87 does not follow from those tables.
    correct = (65.63, 54.21, 62.79, 67.65, 61.69, 46.78, 30.96, 32.72, 48.87)
    accepted = (4, 31, 4, 9, 13, 21, 37, 44, 24)
    scores = {
        str(at): {"overall": {"value": share / 100}, "false_premise": {"accepted": {"value": count / 51}}}
        for at, (share, count) in enumerate(zip(correct, accepted, strict=True))
    }
    found = judged.TASK.across(scores)["premise_accuracy_correlation"]["pearson"]
    assert (f"{found['r']:.2f}", found["p"] < 0.01) == ("-0.91", True)
