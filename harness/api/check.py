"""`check`: would this verifier work on a holdout? It sees public questions alone, so nothing is withheld."""

import random
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness import files, shipped, tasks
from harness.errors import BadInput, CheckFailed, HarnessError
from harness.evaluation.asking import OnProgress, dialect
from harness.evaluation.launch import Placement
from harness.kit.conformance.findings import Finding, Findings
from harness.kit.conformance.probe import ProtocolProbe
from harness.kit.conformance.protocol import MOST, check_protocol
from harness.profile import Limits, Profile
from harness.public import run_options
from harness.public.run_options import LimitChanges, VerifierSource
from harness.runner.outcome import Listener, RpcSpec
from harness.sandbox.channel import Sandbox
from harness.tasks.base import AnyTask, Question

if TYPE_CHECKING:
    from harness.sandbox.container import DockerSandbox


@dataclass(frozen=True, slots=True)
class Conformance:
    passed: bool
    """No check failed. A warning is no failure."""
    checks: list[Finding]
    task: str
    image: str | None
    """Its config digest. None for a local command, which has no sandbox either."""
    sandbox: Profile | None
    startup_s: float
    slowest_reply_s: float
    peak_memory: int | None
    log: str
    """The last MiB of its stderr and stray stdout. A `listener` hears all of it."""


def check(
    image: files.StrPath | None = None,
    *,
    command: str | None = None,
    task: str | None = None,
    like: files.StrPath | None = None,
    limits: Limits | LimitChanges | None = None,
    runtime: str | None = None,
    gpus: str | None = None,
    listener: Listener | None = None,
    on_progress: OnProgress | None = None,
) -> Conformance:
    """Try an image, or a local `command`. `task` is a task's name, or "judge" for an image that grades.

    `like` is a holdout's manifest, whose task and sandbox then apply.
    """
    if (image is None) == (command is None):
        raise BadInput("There must be an image or a command to check.", "Give exactly one of the two.")
    manifest = None if like is None else run_options.read_manifest(like)
    placement, findings = Placement(runtime=runtime, gpus=gpus), Findings(on_progress)
    profile = run_options.profile_for(
        limits, placement, manifest, VerifierSource(image, command), VerifierSource(None, None)
    )
    task, shots = (
        task or (manifest.task if manifest else tasks.DEFAULT),
        manifest.policy.shots if manifest else 0,
    )
    if manifest and manifest.task != tasks.owner(task).name:
        raise BadInput(f"{manifest.name} is a {manifest.task} holdout.", "Leave --task out.")
    speaks, questions = _public_questions(task, shots)
    with ExitStack() as stack:
        sandbox: Sandbox
        if command is None:
            contained = _contained(stack, str(image), profile, findings, fit=not manifest, runtime=runtime)
            sandbox, digest, profile = contained, contained.image.digest, contained.profile
        else:
            sandbox, digest = _local(command, findings), None
        bench = ProtocolProbe(sandbox, speaks, profile.limits, findings, listener)
        check_protocol(bench, questions, profile.limits, findings)
        can_grade = task not in tasks.NAMES and not findings.failed(
            "start", "flush", "ids", "stays-up", "replies"
        )
        trial = [_judge_trial(tasks.owner(task), sandbox, profile, listener)] if can_grade else []
    log = bench.log.decode(errors="replace")
    if command is None and findings.failed("start", "replies"):
        said = "\n".join(
            [log, *(each.cause for each in findings.listed() if each.name in ("start", "replies"))]
        )
        if origin := _missed_file(str(image), said):
            findings.trace_to(origin)
    checks = findings.listed() + trial
    return Conformance(
        passed=all(finding.status != "fail" for finding in checks),
        checks=checks,
        task=task,
        image=digest,
        sandbox=profile if digest else None,
        startup_s=round(bench.startup_s, 3),
        slowest_reply_s=round(bench.slowest_s, 3),
        peak_memory=bench.peak_memory,
        log=log,
    )


def _judge_trial(task: AnyTask, sandbox: Sandbox, profile: Profile, listener: Listener | None) -> Finding:
    from harness.evaluation.judge_trial import try_on_sample

    title = "It passes the trial that `seal` holds"
    try:
        try_on_sample(task, sandbox, profile, listener)
    except CheckFailed as failure:
        return Finding("trial", title, "fail", failure.cause, failure.next_step)
    return Finding("trial", title, "pass")


def name_missed_file(failure: CheckFailed, image: files.StrPath | None) -> None:
    """If a file out of reach explains why an image did not start on a public run, raise a failure that says so."""
    origin = None
    if image is not None:
        with suppress(HarnessError):  # On a cluster, this machine may have neither the image nor an engine.
            origin = _missed_file(str(image), failure.cause)
    if origin:
        raise CheckFailed(f"{failure.cause} {origin.cause}", origin.fix) from None


def _missed_file(reference: str, log: str) -> Finding | None:
    """The file, hidden or unreadable in the sandbox, that may explain why this image failed with this log."""
    from harness.kit.conformance.files import out_of_reach
    from harness.sandbox.engine import connect
    from harness.sandbox.images import resolve

    with connect() as engine:
        return out_of_reach(engine, resolve(engine, reference), log)


def _contained(
    stack: ExitStack, reference: str, profile: Profile, findings: Findings, *, fit: bool, runtime: str | None
) -> "DockerSandbox":
    from harness.kit.conformance.files import check_files
    from harness.sandbox.container import DockerSandbox
    from harness.sandbox.engine import connect
    from harness.sandbox.host import fit_profile, require_capacity
    from harness.sandbox.images import resolve
    from harness.sandbox.turns import take_turn

    engine = stack.enter_context(connect())
    image = resolve(engine, reference)
    stack.enter_context(take_turn(engine))
    if fit:
        profile = fit_profile(engine, profile, choose_runtime=runtime is None)
    require_capacity(engine, profile.limits)
    sandbox = stack.enter_context(DockerSandbox(engine, image, profile))
    check_files(engine, image, findings)
    return sandbox


def _local(command: str, findings: Findings) -> Sandbox:
    from harness.public.local_command import LocalSandbox

    for name in ("masked-files", "caches"):
        findings.note(name, "skip", "A local command has no image.")
    return LocalSandbox(command)


def _public_questions(name: str, shots: int) -> tuple[RpcSpec, list[Question]]:
    task = tasks.owner(name)
    public = shipped.public_fixtures(task)
    # As in a rehearsal: the public samples are too small for more than one worked example.
    scored, examples = task.split_examples(public, min(shots, 1))
    chosen = random.Random(0).sample(scored, min(MOST, len(scored)))
    if task.judge and name == task.judge.task:
        return dialect(task.judge), [task.judge.rehearsal(fixture) for fixture in chosen]
    return dialect(task), [task.question(fixture, examples) for fixture in chosen]
