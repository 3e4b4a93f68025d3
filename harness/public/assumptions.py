"""Reading the assumptions under which `fixtures check` sizes a set."""

from harness.errors import BadInput
from harness.fixtures.sizing import DIFFERENCES, ERROR_RATES, SHARED, Assumptions
from harness.public.gates import parse_rate
from harness.trust.statements import MAX_COMPARED


def read_assumptions(
    difference: float | str | None, error_rate: float | str | None, shared: float | str | None, results: int
) -> Assumptions:
    if not 2 <= results <= MAX_COMPARED:
        raise BadInput(
            f"A comparison can't have {results} results.", f"Give --results from 2 to {MAX_COMPARED}."
        )
    rates = ERROR_RATES if error_rate is None else (_above_zero("--error-rate", error_rate),)
    differences = DIFFERENCES if difference is None else (_above_zero("--difference", difference),)
    if difference is not None and differences[0] > max(rates):
        raise BadInput(
            f"A rate of mistakes of {100 * max(rates):g}% can't fall by {100 * differences[0]:g} points.",
            "Give a smaller --difference, or a larger --error-rate.",
        )
    possible = tuple(each for each in differences if each <= max(rates)) or (rates[0] / 2,)
    return Assumptions(
        rates, possible, SHARED if shared is None else float(parse_rate("--shared", shared)), results
    )


def _above_zero(option: str, given: float | str) -> float:
    if not (rate := parse_rate(option, given)):
        raise BadInput(f"{option} must be above zero.", "Give a rate such as 0.05 or 5%.")
    return float(rate)
