"""The data that ships with the package: public sets, example images and the sample holdout."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import tasks
from harness.errors import BadInput
from harness.models import from_lines
from harness.tasks.base import AnyTask

_PACKAGE = Path(__file__).parent
# A wheel carries copies of the checkout's folders; an editable install uses the folders themselves.
ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

IMAGES = ROOT / "images"
SAMPLE_HOLDOUT = ROOT / "holdout_encrypted" / "sample"
SAMPLE_IDENTITY = ROOT / "keys" / "sample.identity"
SAMPLE_KEY = ROOT / "keys" / "sample.pub"


def public_set(task: str = tasks.DEFAULT) -> Path:
    if not tasks.get(task).public_set:
        raise BadInput(f"The {task} task has no public set.", "Give a file of fixtures with --fixtures.")
    return ROOT / "fixtures_public" / f"{task}.jsonl"


def public_fixtures(task: AnyTask) -> Sequence[Any]:
    """The task's public set or, if it has none, the fixtures of its rehearsal."""
    if not task.public_set:
        return task.rehearsal_fixtures()
    return from_lines(task.fixture_type, public_set(task.name).read_bytes())
