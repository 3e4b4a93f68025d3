"""What a fixture is, what is sent and how a reply is scored: one module a task. No I/O.

To add a task, write a module that defines `TASK` and list it in `NAMES`.
"""

from collections.abc import Iterable
from importlib import import_module

from harness.errors import BadInput
from harness.tasks.base import AnyTask

NAMES = ("verdict", "choice", "judged")


def get(name: str) -> AnyTask:
    if name not in NAMES:
        raise BadInput(f"There is no task called {name!r}.", f"The tasks are {', '.join(NAMES)}.")
    task: AnyTask = import_module(f"harness.tasks.{name}").TASK
    return task


def detect(fields: Iterable[str]) -> AnyTask | None:
    """The task whose label is among a file's fields."""
    present = set(fields)
    labelled = next((task for task in map(get, NAMES) if task.label in present), None)
    return labelled or next((task for task in map(get, NAMES) if present.intersection(task.signs)), None)
