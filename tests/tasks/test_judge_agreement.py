from random import Random

import pytest
from sklearn.metrics import cohen_kappa_score

from harness import BadInput
from harness.api.grader_agreement import kappa
from support import cli, cli_json, write_jsonl


def test_kappa_agrees_with_scikit_learn_on_the_sample_that_people_graded(tmp_path):
    rng = Random(0)
    judged = rng.choices([2, 1, 0, -1], k=90)
    sample = {n: judged[n] if rng.random() < 0.7 else rng.choice([2, 1, 0, -1]) for n in range(0, 90, 2)}
    rows = [{"id": str(n), "score": score, "hallucination": False} for n, score in enumerate(judged)]
    judge, people = write_jsonl(tmp_path / "judge.jsonl", rows), tmp_path / "people.csv"
    lines = [f"{n},{score},yes" for n, score in sample.items()]
    people.write_text("\n".join(["ID,Score,Hallucination", *lines, "1,,", "other,2,"]))
    result = cli_json("kappa", judge, people)
    assert (result["compared"], result["unmatched"]) == (45, 1)
    assert result["score"]["kappa"] == pytest.approx(cohen_kappa_score(judged[::2], [*sample.values()]))
    flags = [score == 0 for score in judged[::2]], [score in (0, 1) for score in sample.values()]
    assert result["hallucination"]["kappa"] == pytest.approx(cohen_kappa_score(*flags))
    assert f"{result['score']['kappa']:.3f}" in cli("kappa", judge, people).stdout


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "b", "score": 2}], "in common"),
        ([{"id": "a", "score": 2}, {"id": "a", "score": 0}], "line 2.*already"),
        ([{"id": "a", "score": 5}], "line 1.*score"),
        ([{"score": 2}], "`id`"),
    ],
)
def test_faulty_grades_are_named(tmp_path, rows, cause):
    judge = write_jsonl(tmp_path / "judge.jsonl", [{"id": "a", "score": 2}])
    with pytest.raises(BadInput, match=cause):
        kappa(judge, write_jsonl(tmp_path / "people.jsonl", rows))
