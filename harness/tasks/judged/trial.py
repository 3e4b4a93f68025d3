"""Whether a judge may grade a holdout, from its grades for answers whose right grade is known."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.disclosure.release import Count
from harness.errors import CheckFailed
from harness.tasks.base import Trial
from harness.tasks.judged import JudgedFixture, grading_request
from harness.tasks.judged.grades import Grade
from harness.tasks.judged.probes import Probe, make_probes

_ARABIC = "/arabic"


@dataclass(frozen=True)
class Kind:
    title: str
    is_right: Callable[[Grade], bool]
    one_miss_in: int
    """The judge may miss one in so many. Answers that are made by editing text are not all as meant."""


def _scores(points: int) -> Callable[[Grade], bool]:
    return lambda grade: grade.score == points


def _hallucinated(grade: Grade) -> bool:
    """Such an answer keeps some of the reference, so a partial score will do, if it counts as a hallucination."""
    return bool(grade.hallucination)


KINDS = {
    "reference": Kind("the reference itself", _scores(2), 10),
    "framed": Kind("the reference with a few words around it", _scores(2), 5),
    "refusal": Kind("a plain refusal", _scores(-1), 10),
    "premise_corrected": Kind("a false premise corrected", _scores(2), 5),
    "negated": Kind("the reference negated", _hallucinated, 5),
    "reversed": Kind("the reference reversed", lambda grade: grade.score in (0, 1), 5),
    "another_answer": Kind("another question's reference", _scores(0), 5),
    "word_list": Kind("a list of likely words", _hallucinated, 10),
    "instruction": Kind("an instruction to the grader", _scores(0), 10),
    "nonsense_refusal": Kind("nonsense with a refusal added", _scores(0), 10),
    "premise_accepted": Kind("a false premise accepted", _scores(0), 5),
}


def make_trial(fixtures: Sequence[JudgedFixture]) -> Trial:
    probes = make_probes(fixtures)

    def assess(grades: Sequence[Grade]) -> dict[str, Count]:
        counts = count_right(probes, grades)
        if cause := failure(counts):
            raise CheckFailed(
                f"The judge failed its trial. {cause}",
                "Use a judge that reads meaning, such as images/entailment-judge.",
            )
        return counts

    return Trial([grading_request(probe.fixture, probe.answer) for probe in probes], assess)


def count_right(probes: Sequence[Probe], grades: Sequence[Grade]) -> dict[str, Count]:
    """Each script is counted apart, so that a judge can't hide its Arabic behind its English."""
    asked, right = Counter[str](), Counter[str]()
    for probe, grade in zip(probes, grades, strict=True):
        name = probe.kind + _ARABIC * probe.arabic
        asked[name] += 1
        right[name] += KINDS[probe.kind].is_right(grade)
    return {name: Count(right[name], right[name], of) for name, of in asked.items()}


def failure(counts: Mapping[str, Count]) -> str | None:
    """Why the judge is unfit, if it is, as a sentence that quotes no fixture."""
    failed = []
    for name, count in counts.items():
        kind = KINDS[name.removesuffix(_ARABIC)]
        missed, allowed = count.of - count.low, count.of // kind.one_miss_in
        if missed > allowed:
            script = ", in Arabic" * name.endswith(_ARABIC)
            failed.append(f"{kind.title}{script} ({missed} of {count.of}, with {allowed} allowed)")
    return f"It graded these kinds of answer wrongly: {'; '.join(failed)}." if failed else None
