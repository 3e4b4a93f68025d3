"""A holdout's life: `seal`, `reseal` and `retire`."""

import re
from collections.abc import Callable

from harness.custody import resealing, sealing
from harness.custody.changes import Changes
from harness.custody.rules import Rules
from harness.custody.sealing import Sealed
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.evaluation.asking import OnProgress
from harness.evaluation.for_sealing import DockerForSealing
from harness.evaluation.launch import Placement
from harness.fixtures.columns import ColumnMap
from harness.fixtures.combine import Sources, as_list, combine, read_each
from harness.fixtures.read import FixtureSet
from harness.report.corrections import changes_text
from harness.trust.statements import HOLDOUT_NAME


@guarded
def seal(
    fixtures: Sources,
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
        fixtures: A file of fixtures, a set that `read_fixtures` returned, or a list of these to seal as one.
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
        CheckFailed: The judge or the model failed its trial.
    """
    if not re.fullmatch(HOLDOUT_NAME, name):
        raise BadInput(f"{name!r} can't name a holdout.", "Use up to 64 letters, digits, dots and dashes.")
    if not (sources := as_list(fixtures)):
        raise BadInput("No file of fixtures was named.", "Run `harness seal FILE --name NAME`.")

    def read() -> FixtureSet:
        return combine(read_each(sources, encoding, columns))

    engine = DockerForSealing(placement or Placement(), on_progress)
    return sealing.seal(
        Workspace.of(workspace), name, read, rules or Rules(), engine, allow_twins=allow_twins
    )


@guarded
def reseal(
    fixtures: Sources | None = None,
    *,
    name: str,
    add: Sources | None = None,
    dry_run: bool = False,
    confirm: Callable[[str], None] | None = None,
    rules: Rules | None = None,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    placement: Placement | None = None,
    on_progress: OnProgress | None = None,
) -> Sealed:
    """Change a holdout's fixtures, its policy or both. Agreements and everything spent carry over.

    A new edition starts only if what is asked, or how it is scored, changes. If a run's price rises, each
    agreement keeps the runs that it had left, and the holdout's budget grows by as much. A judge is tried
    again if it is new or fixtures are given.

    Args:
        fixtures: The new fixtures, as for `seal`. Default: keep the present ones.
        name: The holdout's name.
        add: Fixtures to add to those.
        dry_run: Only work out what would change. No judge is tried.
        confirm: Called with what will change, before anything does. It raises to stop the reseal.
        rules: The parts of the policy to change.
        allow_twins: Accept near-identical texts with different labels. The manifest will say so.
        encoding: The file's text encoding, if it is not Unicode, such as cp1256.
        columns: Which of the file's columns hold which fields, where their names differ.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
        placement: Where a judge's trial runs. Default: this machine's engine.
        on_progress: Called during a judge's trial with how many answers are graded, and the total.

    Returns:
        The holdout's manifest and folder, what a run costs, and what changed.

    Raises:
        BadInput: The name, the fixtures or the rules can't be used.
        Refused: The fixtures overlap another holdout, or the budget is below what agreements reserve.
        CheckFailed: The judge or the model failed its trial.
    """
    replacing, adding = as_list(fixtures), as_list(add)
    if columns and not replacing and not adding:
        raise BadInput(
            "--column is for a file of fixtures, and none was named.", "Name one, or leave it out."
        )

    def read() -> resealing.Request:
        sets = read_each([*replacing, *adding], encoding, columns)
        return resealing.Request(
            name=name,
            replacing=sets[: len(replacing)],
            adding=sets[len(replacing) :],
            rules=rules or Rules(),
            allow_twins=allow_twins,
        )

    def ask(changes: Changes) -> None:
        if confirm:
            confirm(changes_text(changes))

    engine = DockerForSealing(placement or Placement(), on_progress)
    return resealing.reseal(Workspace.of(workspace), read, engine, dry_run=dry_run, confirm=ask)


@guarded
def retire(holdout: str, *, confirm: Callable[[str], None] | None = None, workspace: Where = None) -> None:
    """End all runs on a holdout, for good. Its results stay valid and its files stay where they are.

    Args:
        holdout: The holdout's name.
        confirm: Called with what will happen, before it does. It raises to stop that.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
    """
    sealing.retire(Workspace.of(workspace), holdout, confirm)
