"""Keeping a holdout's fixtures out of other holdouts and public results, where they would escape its budget."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.custody import holdout_folder, sample, sealed
from harness.custody.editions import editions_of
from harness.custody.workspace import Workspace
from harness.errors import BadInput, Refused
from harness.fixtures.overlap import copied
from harness.fixtures.read import FixtureSet
from harness.tasks.base import AnyTask
from harness.trust.budgets import Holdout
from harness.trust.history import History


def samples_of(task: AnyTask) -> Sequence[Any]:
    return sample.published_samples() if task.name == sample.TASK else ()


def all_published(task: AnyTask, fixtures: Sequence[Any]) -> bool:
    """Whether there is nothing to protect. One fixture of the sample marks a holdout, so the mark can't tell."""
    published = set(map(task.text, samples_of(task)))
    return published.issuperset(map(task.text, fixtures))


def require_apart(
    ws: Workspace, history: History, found: FixtureSet, next_step: str, *, but: str | None = None
) -> None:
    """Refuse a set that shares a fixture with any edition of a holdout, other than the one called `but`."""
    task = found.task
    holdouts = [h for name, h in history.holdouts.items() if name != but and h.manifest.task == task.name]
    published = set(map(task.text, samples_of(task))) if holdouts else set()
    for holdout in holdouts:
        secret = [
            each for each in _every_fixture(ws, history, holdout, task) if task.text(each) not in published
        ]
        if shared := copied(task, found.fixtures, secret):
            raise Refused(
                f"{found.name} overlaps the holdout {holdout.manifest.name}: {len(shared):,} of its fixtures "
                f"are the same or nearly so ({found.where(*shared)}).",
                next_step,
            )


def _every_fixture(ws: Workspace, history: History, holdout: Holdout, task: AnyTask) -> Iterator[Any]:
    home, name = ws.holdout_folder(holdout.manifest.name), holdout.manifest.name
    if holdout.custodian_key:
        grants = [
            (run.manifest, run.agreement) for run in history.runs.values() if run.charge.holdout == name
        ]
        grants += [(holdout.current, account.agreement) for account in holdout.accounts.values()]
        copies = [holdout_folder.locate(home, *grant) for grant in grants]
    else:
        copies = [holdout_folder.locate(home, manifest) for manifest in editions_of(holdout).values()]
    if not copies[-1].path.exists() and not holdout.retired:
        raise BadInput(
            f"{copies[-1].path} is missing, so overlap with the holdout {name} can't be ruled out.",
            "Put its folder back. If it is lost for good, its custodian can retire it.",
        )
    for copy in dict.fromkeys(copies):
        if copy.path.exists():
            yield from sealed.open_fixtures(copy, ws.keyring().identities, task)
