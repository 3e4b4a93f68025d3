"""What an entailment model says of two texts."""

from typing import NamedTuple


class Inference(NamedTuple):
    """The probability of each relation between a premise and a hypothesis."""

    entailment: float
    neutral: float
    contradiction: float
