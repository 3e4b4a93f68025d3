"""What the terminal, the report and the board say of a second operator."""

from collections.abc import Sequence

from harness.text import counted
from harness.trust.confirmations import Allowance, SecondRun


def allowance_text(allowance: Allowance) -> str:
    return (
        f"{allowance.operator.name} may run {counted(allowance.confirmations, 'confirmation')} on edition "
        f"{allowance.edition} of {allowance.holdout}. The holdout has paid {allowance.bits} bits for each."
    )


def mark(second_runs: Sequence[SecondRun]) -> str:
    """A few words for a result's row. One run that disagrees outweighs any that agree."""
    if not second_runs:
        return ""
    if not all(run.stands for run in second_runs):
        return "Disputed by a second operator"
    operators = "Two" if len(second_runs) == 1 else len(second_runs) + 1
    return f"{operators} independent operators ran it"


def sentences(second_runs: Sequence[SecondRun]) -> list[str]:
    """The mark, and then what each operator found."""
    findings = [
        f"{run.operator} ({run.key}) ran the same image on {run.date}, and "
        + (
            "every count came within one band of this result, so it stands."
            if run.stands
            else "a count was more than one band from this result, so it does not stand."
        )
        for run in second_runs
    ]
    return [f"{mark(second_runs)}.", *findings] if second_runs else []
