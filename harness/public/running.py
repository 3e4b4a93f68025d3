"""A public run from start to end: launch, ask, and save the record."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import CheckFailed
from harness.evaluation.asking import Evaluation, OnProgress
from harness.fixtures.read import FixtureSet
from harness.profile import ModelImage, Profile
from harness.public.launch import Launched, Process, launch
from harness.public.outputs import Outputs, Scored
from harness.public.plan import RunPlan
from harness.public.record import Origin, Record, Source
from harness.public.transcript import Transcript
from harness.public.unreachable_files import name_missed_file
from harness.runner.outcome import Listener
from harness.text import excerpt
from harness.trust.bundle import Subject
from harness.trust.statements import Manifest


@dataclass(frozen=True, repr=False)
class PublicRun(Scored):
    """What `run` returns: the scored record, and how it was made."""

    fixture_set: FixtureSet
    """The whole set, before any filter."""
    evaluation: Evaluation
    """What this run asked. After a rerun, `record` holds the earlier answers too."""
    answers: list[Any]
    """One for each of `evaluation.fixtures`."""
    profile: Profile
    """The limits and the runtime that applied."""
    image: Subject | None
    """The verifier's name and config digest. None for a local command."""
    judge: Subject | None
    """The same for the judge. None if there was none, or it was a local command."""


def run_plan(
    plan: RunPlan,
    outputs: Outputs,
    *,
    listener: Listener | None = None,
    on_progress: OnProgress | None = None,
    on_stop: Callable[[Record, Path], None] | None = None,
) -> PublicRun:
    """If the run is stopped and there is an output file or an `on_stop`, what was answered is saved."""
    evaluation, launched = plan.evaluation, None
    try:
        with launch(plan, listener or Transcript()) as launched:
            judge = launched.judge.runner if launched.judge else None
            if judge:
                judge.ready()  # Find out that the judge can't start before the answers are paid for.
            evaluation.conduct(launched.verifier.runner, judge, on_progress=on_progress)
        answers = evaluation.answers()
        record = evaluation.record(_origin(plan, launched), answers)
        outputs.write(record)
    except BaseException as error:
        if launched and evaluation.begun and (outputs.saves_record or on_stop):
            partial = evaluation.record(_origin(plan, launched), evaluation.answers())
            path = outputs.rescue(partial)
            if on_stop:
                on_stop(partial, path)
        if isinstance(error, CheckFailed):
            judge_failed = launched and launched.judge and not launched.judge.runner.greeting
            name_missed_file(error, (plan.judge if judge_failed else plan.verifier).image)
        raise
    return PublicRun(
        record,
        outputs.gates(record),
        plan.fixture_set,
        evaluation,
        answers,
        launched.profile,
        launched.verifier.image,
        launched.judge.image if launched.judge else None,
    )


def _origin(plan: RunPlan, launched: Launched) -> Origin:
    verifier, manifest = launched.verifier, plan.manifest
    return Origin(
        verifier=_source(verifier),
        judge=_source(launched.judge) if launched.judge else None,
        set=plan.set_name,
        set_size=plan.set_size,
        shots=plan.shots,
        sandbox=launched.profile if verifier.image else None,
        like=_holdout_copied(manifest, launched.judge, launched.profile) if manifest else None,
        ranking_gates=dict(manifest.policy.gates if manifest else plan.fixture_set.task.gates),
        seconds=round(time.monotonic() - launched.started, 3),
        peak_memory=verifier.runner.peak_memory,
        restarts=verifier.runner.restarts,
        model=launched.profile.model,
        model_usage=verifier.runner.model_usage,
    )


def _source(process: Process) -> Source:
    greeting = process.runner.greeting
    said = (greeting.name, greeting.version) if greeting else ()
    calls_itself = " ".join(excerpt(str(part), 60) for part in said if isinstance(part, str | int | float))
    if process.image:
        return Source(
            kind="image",
            name=excerpt(process.image.name, 200),
            digest=process.image.reference,
            calls_itself=calls_itself,
        )
    if function := process.source.function:
        from harness.public.function import digest_of, name_of

        return Source(kind="function", name=f"the function {name_of(function)}", digest=digest_of(function))
    digest = hashlib.sha256(ascii(process.source.command).encode()).hexdigest()
    return Source(
        kind="command", name="a local command", digest=f"sha256:{digest}", calls_itself=calls_itself
    )


def _holdout_copied(manifest: Manifest, judge: Process | None, profile: Profile) -> str:
    """Names the holdout of `--like`, and says where this run differed from its policy."""
    theirs, ours = manifest.policy.judge, judge.image if judge else None
    other_judge = theirs and (ours is None or ours.digest != theirs.digest)
    pinned, model = manifest.policy.model, profile.model
    differences = {
        "judge": other_judge,
        "model": pinned and not (isinstance(model, ModelImage) and model.digest == pinned.digest),
        "runtime": manifest.policy.runtime not in (None, profile.runtime),
    }
    others = " and ".join(name for name, differs in differences.items() if differs)
    return f"{manifest.name}, edition {manifest.edition}" + (f", but with another {others}" if others else "")
