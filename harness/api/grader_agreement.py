"""`kappa`: how far a judge agrees with people."""

from harness.errors import BadInput
from harness.files import StrPath
from harness.public.grade_files import read_grades
from harness.tasks.judged.agreement import GraderAgreement, agreement


def kappa(judge: StrPath, people: StrPath, *, encoding: str | None = None) -> GraderAgreement:
    """Measure a judge's agreement with people, on the answers that both graded.

    Args:
        judge: A saved public run of the `judged` task, or a file with `id` and `score`.
        people: People's grades, in either form. They may cover only some of the answers.
        encoding: The files' text encoding, if it is not UTF-8 and they have no byte-order mark.

    Returns:
        Cohen's kappa for the score and for hallucination, and the table of grades.

    Raises:
        BadInput: A file holds no grades, or the two have no answer in common.
    """
    ours, theirs = read_grades(judge, encoding), read_grades(people, encoding)
    pairs = [(grade, ours[name]) for name, grade in theirs.items() if name in ours]
    if not pairs:
        raise BadInput(f"{judge} and {people} grade no answer in common.", "Give both the fixtures' ids.")
    return agreement(pairs, len(theirs) - len(pairs))
