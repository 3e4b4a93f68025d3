"""Setting some fixtures aside as worked examples, for `--shots`."""

from collections.abc import Sequence
from typing import Any

from harness.errors import BadInput
from harness.tasks.base import AnyTask


def split_examples(task: AnyTask, fixtures: Sequence[Any], shots: int) -> tuple[Sequence[Any], Sequence[Any]]:
    """The fixtures to score, and the worked examples."""
    if shots < 0:
        raise BadInput(f"--shots {shots} is negative.", "Give 0 or more.")
    scored, examples = task.split_examples(fixtures, shots)
    if shots and not examples:
        raise BadInput(f"This {task.name} set has no worked examples to show.", "Leave --shots out.")
    return scored, examples
