"""What a public run will do, settled from its options before anything is started."""

from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.errors import BadInput
from harness.evaluation.launch import Placement
from harness.fixtures.columns import ColumnMap, Columns, mapping
from harness.fixtures.read import FixtureSet
from harness.profile import Limits, Profile
from harness.public import run_options
from harness.public.model_options import ModelPlan, ModelSource, plan_model
from harness.public.outputs import open_set
from harness.public.record import Record
from harness.public.run_options import LimitChanges, VerifierSource
from harness.public.selection import Filter, PublicEvaluation
from harness.tasks.examples import split_examples
from harness.trust.statements import Manifest


@dataclass(frozen=True)
class RunPlan:
    verifier: VerifierSource
    judge: VerifierSource
    fixture_set: FixtureSet
    set_name: str
    set_size: int
    """The fixtures that there are to score, before any filter."""
    shots: int
    evaluation: PublicEvaluation
    """The fixtures to ask. The run fills in their outcomes."""
    profile: Profile
    placement: Placement
    manifest: Manifest | None
    """The holdout whose conditions the run copies, under `--like`."""
    model: ModelPlan | None = None


def plan_run(
    verifier: VerifierSource,
    judge: VerifierSource,
    *,
    fixtures: files.StrPath | FixtureSet | None,
    task: str | None,
    shots: int | None,
    limits: Limits | LimitChanges | None,
    placement: Placement | None,
    only: Filter | None = None,
    rerun: files.StrPath | None = None,
    resume: files.StrPath | None = None,
    like: files.StrPath | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    model: ModelSource | None = None,
) -> RunPlan:
    """Read the fixtures, and refuse options that contradict one another."""
    placement, only = placement or Placement(), only or Filter()
    manifest = None if like is None else run_options.read_manifest(like)
    earlier = _earlier_record(rerun, resume)
    task, shots = _task_and_shots(task, shots, manifest, earlier)
    with mapping(columns) as mapped:
        if earlier:
            found = _same_set(earlier, Path(rerun or resume or ""), fixtures, encoding, mapped)
            evaluation = PublicEvaluation.following(earlier, only, mistakes=rerun is not None)
            name, size = earlier.origin.set, earlier.origin.set_size
        else:
            # Under --like, a file of another task is refused below, with a message that names the holdout.
            found, name = open_set(fixtures, None if fixtures and manifest else task, encoding, mapped)
            evaluation = PublicEvaluation.fresh(found, shots, only)
            size = len(found.fixtures) - len(evaluation.examples)
    if manifest and manifest.task != found.task.name:
        raise BadInput(f"{manifest.name} is a {manifest.task} holdout.", f"Give {manifest.task} fixtures.")
    run_options.check_sources(found.task, verifier, judge)
    profile = run_options.profile_for(limits, placement, manifest, verifier, judge, model)
    chosen = plan_model(model or ModelSource(), manifest, placement)
    return RunPlan(
        verifier, judge, found, name, size, shots, evaluation, profile, placement, manifest, chosen
    )


def _earlier_record(rerun: files.StrPath | None, resume: files.StrPath | None) -> Record | None:
    if rerun is not None and resume is not None:
        raise BadInput("--rerun already asks all that --resume would.", "Give one of the two.")
    if (path := resume if rerun is None else rerun) is None:
        return None
    from harness.public.saved import read_record  # Only a repeated run needs it.

    return read_record(path)


def _task_and_shots(
    task: str | None, shots: int | None, manifest: Manifest | None, earlier: Record | None
) -> tuple[str | None, int]:
    """The task and shots, on which the options, the holdout and the earlier run must agree."""
    fixed = [("--like", manifest.task, manifest.policy.shots)] if manifest else []
    fixed += [("The earlier run", earlier.task.name, earlier.origin.shots)] if earlier else []
    for who, their_task, their_shots in fixed:
        if task not in (None, their_task) or shots not in (None, their_shots):
            raise BadInput(
                f"{who} sets the task to {their_task} and the shots to {their_shots}.",
                "Leave out the option that says otherwise.",
            )
        task, shots = their_task, their_shots
    return task, shots or 0


def _same_set(
    earlier: Record,
    path: Path,
    fixtures: files.StrPath | FixtureSet | None,
    encoding: str | None,
    columns: Columns,
) -> FixtureSet:
    """A record holds its fixtures. A file named beside it must still be the set that it ran."""
    held = [entry.fixture for entry in earlier.entries]
    if fixtures is None:
        return FixtureSet(earlier.task, held, path, list(range(1, len(held) + 1)), "result", {})
    found, _ = open_set(fixtures, None, encoding, columns)
    scored = (
        split_examples(found.task, found.fixtures, earlier.origin.shots)[0]
        if found.task is earlier.task
        else ()
    )
    by_id = {fixture.id: fixture for fixture in scored}
    if len(scored) != earlier.origin.set_size or any(by_id.get(fixture.id) != fixture for fixture in held):
        raise BadInput(
            f"{fixtures} is not the set that {path} ran, or it has changed since.",
            "Run it afresh, or leave --fixtures out to use the record's own.",
        )
    return found
