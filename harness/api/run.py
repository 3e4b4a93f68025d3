"""`run`: a verifier on a public set, with exact figures and nothing withheld."""

import hashlib
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import files
from harness.errors import BadInput, CheckFailed
from harness.evaluation.asking import Evaluation, OnProgress, dialect, split_examples
from harness.evaluation.launch import Placement, open_launcher
from harness.fixtures.columns import ColumnMap, Columns, mapping
from harness.fixtures.read import FixtureSet
from harness.models import to_lines
from harness.profile import Limits, Profile
from harness.public import run_options
from harness.public.launch import Launched, launch_command
from harness.public.outputs import Outputs, Scored, open_set
from harness.public.record import Origin, Record, Source
from harness.public.run_options import LimitChanges, VerifierSource
from harness.public.selection import Filter, PublicEvaluation
from harness.public.transcript import Transcript
from harness.runner.outcome import Listener, RpcSpec
from harness.text import excerpt
from harness.trust.bundle import Subject
from harness.trust.statements import Manifest


@dataclass(frozen=True)
class PublicRun(Scored):
    fixture_set: FixtureSet
    evaluation: Evaluation
    """What this run asked. After a rerun, `record` holds the earlier answers too."""
    answers: list[Any]
    """One for each of `evaluation.fixtures`."""
    profile: Profile
    image: Subject | None
    judge: Subject | None


def run(
    image: files.StrPath | None = None,
    *,
    command: str | None = None,
    fixtures: files.StrPath | FixtureSet | None = None,
    task: str | None = None,
    shots: int | None = None,
    judge: str | None = None,
    judge_command: str | None = None,
    categories: Collection[str] = (),
    ids: Collection[str] = (),
    rerun: files.StrPath | None = None,
    resume: files.StrPath | None = None,
    like: files.StrPath | None = None,
    limits: Limits | LimitChanges | None = None,
    placement: Placement | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    out: files.StrPath | None = None,
    junit: files.StrPath | None = None,
    max_false_pass: str | float | None = None,
    max_false_reject: str | float | None = None,
    listener: Listener | None = None,
    on_progress: OnProgress | None = None,
    on_stop: Callable[[Record, Path], None] | None = None,
) -> PublicRun:
    """Run an image, or a local `command`, on `fixtures` or else on the task's public set. Raises GateFailed.

    `resume` asks what a record never asked, and `rerun` also what it got wrong. If the run is stopped
    and there is an `out` or an `on_stop`, what was answered is saved, and `on_stop` hears where.
    """
    placement, listener = placement or Placement(), listener or Transcript()
    manifest = None if like is None else run_options.read_manifest(like)
    earlier = _earlier(rerun, resume)
    task, shots = _terms(task, shots, manifest, earlier)
    only = Filter(categories, ids)
    with mapping(columns) as mapped:
        if earlier:
            found = _same_set(earlier, Path(rerun or resume or ""), fixtures, encoding, mapped)
            name, paper = (
                earlier.origin.set,
                PublicEvaluation.following(earlier, only, mistakes=rerun is not None),
            )
        else:
            # Under --like, a file of another task is the manifest's to refuse, below.
            found, name = open_set(fixtures, None if fixtures and manifest else task, encoding, mapped)
            paper = PublicEvaluation.fresh(found, shots, only)
    if manifest and manifest.task != found.task.name:
        raise BadInput(f"{manifest.name} is a {manifest.task} holdout.", f"Give {manifest.task} fixtures.")
    verifier, grader = VerifierSource(image, command), VerifierSource(judge, judge_command)
    run_options.check_speakers(found.task, verifier, grader)
    profile = run_options.profile_for(limits, placement, manifest, verifier, grader)
    outputs = Outputs(found.task, out, junit, max_false_pass, max_false_reject)
    started = time.monotonic()
    candidate = judging = launcher = None

    def launch(stack: ExitStack, speaker: VerifierSource, speaks: RpcSpec) -> Launched:
        if speaker.command is not None:
            return launch_command(stack, speaker.command, speaks, profile, placement, listener)
        assert launcher
        image = launcher.find(str(speaker.image))
        return Launched(launcher.start(stack, image, speaks, profile, listener), image)

    def record(candidate: Launched, answers: Sequence[Any]) -> Record:
        origin = Origin(
            verifier=_source(verifier, candidate),
            judge=_source(grader, judging) if judging else None,
            set=name,
            set_size=earlier.origin.set_size if earlier else len(found.fixtures) - len(paper.examples),
            shots=shots,
            sandbox=profile if candidate.image else None,
            like=_likeness(manifest, judging, profile) if manifest else None,
            ranking_gates=dict(manifest.policy.gates if manifest else found.task.gates),
            seconds=round(time.monotonic() - started, 3),
            peak_memory=candidate.runner.peak_memory,
            restarts=candidate.runner.restarts,
        )
        return paper.record(origin, answers)

    try:
        with ExitStack() as stack:
            if verifier.image is not None or grader.image is not None:
                launcher = stack.enter_context(open_launcher(placement, secret=False))
                if manifest is None:
                    profile = launcher.fit(profile, choose_runtime=placement.runtime is None)
                launcher.take_turn()
                started = time.monotonic()
            candidate = launch(stack, verifier, dialect(found.task))
            judging = launch(stack, grader, dialect(found.task.judge)) if found.task.judge else None
            if judging:
                judging.runner.ready()  # A judge that can't start is better found before the answers.
            paper.conduct(candidate.runner, judging.runner if judging else None, on_progress=on_progress)
        answers = paper.answers()
        whole = record(candidate, answers)
        outputs.write(whole)
    except BaseException as error:
        if candidate and paper.begun and (out or on_stop):
            partial = record(candidate, paper.answers())
            path = outputs.rescue(partial)
            if on_stop:
                on_stop(partial, path)
        if isinstance(error, CheckFailed):
            from harness.api.check import name_missed_file

            name_missed_file(error, judge if judging and not judging.runner.greeting else image)
        raise
    judged_by = judging.image if judging else None
    done = PublicRun(whole, outputs.gates(whole), found, paper, answers, profile, candidate.image, judged_by)
    done.require_gates()
    return done


def set_digest(fixtures: Sequence[Any]) -> str:
    """Names a PUBLIC set by its content, whatever the format of its file."""
    return hashlib.sha256(to_lines(fixtures)).hexdigest()


def _earlier(rerun: files.StrPath | None, resume: files.StrPath | None) -> Record | None:
    if rerun is not None and resume is not None:
        raise BadInput("--rerun already asks all that --resume would.", "Give one of the two.")
    if (path := resume if rerun is None else rerun) is None:
        return None
    from harness.public.saved import read_record

    return read_record(path)


def _terms(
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


def _source(speaker: VerifierSource, launched: Launched) -> Source:
    greeting = launched.runner.greeting
    said = (greeting.name, greeting.version) if greeting else ()
    calls_itself = " ".join(excerpt(str(part), 60) for part in said if isinstance(part, str | int | float))
    if launched.image:
        return Source(
            kind="image",
            name=excerpt(launched.image.name, 200),
            digest=launched.image.reference,
            calls_itself=calls_itself,
        )
    digest = hashlib.sha256(ascii(speaker.command).encode()).hexdigest()
    return Source(
        kind="command", name="a local command", digest=f"sha256:{digest}", calls_itself=calls_itself
    )


def _likeness(manifest: Manifest, judging: Launched | None, profile: Profile) -> str:
    theirs, ours = manifest.policy.judge, judging.image if judging else None
    other_judge = theirs and (ours is None or ours.digest != theirs.digest)
    differences = {"judge": other_judge, "runtime": manifest.policy.runtime not in (None, profile.runtime)}
    others = " and ".join(name for name, differs in differences.items() if differs)
    return f"{manifest.name}, edition {manifest.edition}" + (f", but with another {others}" if others else "")
