"""What a fixture is, what is sent and how a reply is scored. No I/O.

Each folder here is one task, and defines `TASK`. CONTRIBUTING.md says how to add one.
"""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules

from harness.errors import BadInput
from harness.tasks.base import AnyTask

DEFAULT = "verdict"
"""The task of a command that is given no task and no fixtures."""

NAMES = (DEFAULT, *sorted({module.name for module in iter_modules(__path__) if module.ispkg} - {DEFAULT}))


def get(name: str) -> AnyTask:
    """The task of this name. No other task is imported."""
    if name not in NAMES:
        raise BadInput(f"There is no task called {name!r}.", f"The tasks are {', '.join(NAMES)}.")
    task: AnyTask = import_module(f"{__name__}.{name}").TASK
    return task


def every() -> list[AnyTask]:
    return [get(name) for name in NAMES]


def owner(name: str) -> AnyTask:
    """The task of this name, or the one whose judge is greeted by this name."""
    if name not in NAMES:
        for task in every():
            if task.judge and task.judge.task == name:
                return task
    return get(name)


def detect(fields: Iterable[str]) -> AnyTask | None:
    """The task whose label is among a file's fields."""
    present = set(fields)
    labelled = next((task for task in map(get, NAMES) if task.label in present), None)
    return labelled or next((task for task in every() if present.intersection(task.signs)), None)
