"""A holdout's life: `seal`, `reseal` and `retire`."""

import re
from functools import partial

from harness import files
from harness.custody import sealing
from harness.custody.rules import Rules
from harness.custody.sealing import Sealed
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.evaluation.asking import OnProgress
from harness.evaluation.for_sealing import DockerForSealing
from harness.evaluation.launch import Placement
from harness.fixtures.columns import ColumnMap
from harness.fixtures.read import FixtureSet, read_fixtures
from harness.trust.statements import HOLDOUT_NAME


@guarded
def seal(
    fixtures: files.StrPath | FixtureSet,
    *,
    name: str,
    rules: Rules | None = None,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    placement: Placement | None = None,
    on_progress: OnProgress | None = None,
) -> Sealed:
    """Encrypt fixtures as a new holdout, and sign its manifest and policy. A judge must first pass a trial.

    Args:
        fixtures: A file of fixtures, or a set that `read_fixtures` returned.
        name: The holdout's name: up to 64 letters, digits, dots and dashes.
        rules: The policy, where it differs from the defaults.
        allow_twins: Accept near-identical texts with different labels. The manifest will say so.
        encoding: The file's text encoding, if it is not Unicode, such as cp1256.
        columns: Which of the file's columns hold which fields, where their names differ.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
        placement: Where a judge's trial runs. Default: this machine's engine.
        on_progress: Called during a judge's trial with how many answers are graded, and the total.

    Returns:
        The holdout's manifest and folder, and what a run costs.

    Raises:
        BadInput: The name, the fixtures or the rules can't be used.
        Refused: The fixtures overlap another holdout.
        CheckFailed: The judge failed its trial.
    """
    if not re.fullmatch(HOLDOUT_NAME, name):
        raise BadInput(f"{name!r} can't name a holdout.", "Use up to 64 letters, digits, dots and dashes.")
    read = partial(_read, fixtures, encoding, columns)
    engine = DockerForSealing(placement or Placement(), on_progress)
    return sealing.seal(
        Workspace.of(workspace), name, read, rules or Rules(), engine, allow_twins=allow_twins
    )


@guarded
def reseal(
    fixtures: files.StrPath | FixtureSet | None = None,
    *,
    name: str,
    rules: Rules | None = None,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    placement: Placement | None = None,
    on_progress: OnProgress | None = None,
) -> Sealed:
    """Change a holdout's fixtures, its policy or both. Agreements and everything spent carry over.

    A judge is tried again if it or the fixtures change.

    Args:
        fixtures: The new fixtures, as a file or a set that `read_fixtures` returned. Default: keep the present ones.
        name: The holdout's name.
        rules: The parts of the policy to change.
        allow_twins: Accept near-identical texts with different labels. The manifest will say so.
        encoding: The file's text encoding, if it is not Unicode, such as cp1256.
        columns: Which of the file's columns hold which fields, where their names differ.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
        placement: Where a judge's trial runs. Default: this machine's engine.
        on_progress: Called during a judge's trial with how many answers are graded, and the total.

    Returns:
        The holdout's manifest and folder, and what a run costs.

    Raises:
        BadInput: The name, the fixtures or the rules can't be used.
        Refused: The fixtures overlap another holdout.
        CheckFailed: The judge failed its trial.
    """
    if columns and fixtures is None:
        raise BadInput(
            "--column is for a file of fixtures, and none was named.", "Name one, or leave it out."
        )
    read = None if fixtures is None else partial(_read, fixtures, encoding, columns)
    engine = DockerForSealing(placement or Placement(), on_progress)
    return sealing.reseal(
        Workspace.of(workspace), name, read, rules or Rules(), engine, allow_twins=allow_twins
    )


@guarded
def retire(holdout: str, *, workspace: Where = None) -> None:
    """End all runs on a holdout, for good. Its results stay valid and its files stay where they are.

    Args:
        holdout: The holdout's name.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
    """
    sealing.retire(Workspace.of(workspace), holdout)


def _read(source: files.StrPath | FixtureSet, encoding: str | None, columns: ColumnMap | None) -> FixtureSet:
    if isinstance(source, FixtureSet):
        return source
    return read_fixtures(source, encoding=encoding, columns=columns)
