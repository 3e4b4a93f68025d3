"""Would this verifier work on a holdout? It sees only public questions, so nothing is withheld."""

import random
from contextlib import ExitStack
from dataclasses import dataclass, replace

from harness import shipped, tasks
from harness.errors import BadInput, CheckFailed
from harness.evaluation.asking import OnProgress, rpc_spec
from harness.evaluation.judge_trial import try_on_sample
from harness.evaluation.launch import EngineLauncher, Placement
from harness.kit.conformance.findings import Finding, Findings
from harness.kit.conformance.probe import ProtocolProbe
from harness.kit.conformance.protocol import MOST, check_protocol
from harness.profile import Limits, Profile
from harness.public import run_options
from harness.public.local_command import LocalSandbox
from harness.public.model import open_model
from harness.public.model_options import ModelPlan, ModelSource, plan_model
from harness.public.run_options import LimitChanges, VerifierSource
from harness.public.unreachable_files import file_problems, missed_file
from harness.runner.chat import Usage
from harness.runner.outcome import Listener, RpcSpec
from harness.sandbox import host
from harness.sandbox.channel import Sandbox
from harness.sandbox.container import DockerSandbox
from harness.sandbox.engine import connect
from harness.tasks.base import AnyTask, Question
from harness.trust.bundle import Subject
from harness.trust.statements import Manifest


@dataclass(frozen=True, slots=True)
class Conformance:
    """What `check` found."""

    passed: bool
    """No check failed. A warning is not a failure."""
    checks: list[Finding]
    """Each check in order, with the cause and the fix of any failure."""
    task: str
    """The task whose questions were asked, or "judge"."""
    image: str | None
    """The image's config digest. None for a local command."""
    sandbox: Profile | None
    """The limits and the runtime that applied. None for a local command."""
    startup_s: float
    """The longest that the verifier took to answer `initialize`, in seconds."""
    slowest_reply_s: float
    """The longest that it took to answer a question, in seconds."""
    peak_memory: int | None
    """The most memory that it used, in bytes, where the system reports it."""
    log: str
    """The last MiB of its stderr and stray stdout. A `listener` receives all of it."""
    model_usage: Usage | None = None
    """What it asked of its language model. None if it had none."""


def check_verifier(
    source: VerifierSource,
    task: str | None,
    manifest: Manifest | None,
    limits: Limits | LimitChanges | None,
    placement: Placement,
    listener: Listener | None,
    on_progress: OnProgress | None,
    *,
    as_near_as_possible: bool = False,
    model: ModelSource | None = None,
) -> Conformance:
    """With `as_near_as_possible`, what this machine lacks of the manifest's sandbox is left out, not refused."""
    profile = run_options.profile_for(limits, placement, manifest, source, VerifierSource(None, None), model)
    task = task or (manifest.task if manifest else tasks.DEFAULT)
    shots = manifest.policy.shots if manifest else 0
    if manifest and manifest.task != tasks.owner(task).name:
        raise BadInput(f"{manifest.name} is a {manifest.task} holdout.", "Leave --task out.")
    spec, questions = _public_questions(task, shots)
    findings = Findings(on_progress)
    if model and model != ModelSource() and not spec.may_chat:
        raise BadInput("A judge is given no model.", "Leave the model out, or put one in the judge's image.")
    plan = plan_model(model or ModelSource(), manifest, placement) if spec.may_chat else None
    with ExitStack() as stack:
        sandbox: Sandbox
        launcher = image = None
        if source.command is None or (plan and plan.needs_engine):
            launcher = EngineLauncher(stack, placement, secret=False)
            image = launcher.find(str(source.image)) if source.command is None else None
            launcher.take_turn()
            if as_near_as_possible:
                profile = _nearest_here(profile)
            if not manifest:
                profile = launcher.fit(profile, choose_runtime=placement.runtime is None)
        if launcher and image:
            sandbox, digest = _open_image(stack, launcher, image, profile, findings), image.reference
        else:
            sandbox, digest = _open_command(str(source.command), plan, findings), None
        # Replies are kept, so that a model which varies is not taken for a verifier that does.
        opened = open_model(stack, launcher, plan, profile, dict[str, bytes]()) if plan else None
        probe = ProtocolProbe(
            sandbox, spec, profile.limits, findings, listener, opened.access if opened else None
        )
        check_protocol(probe, questions, profile.limits, findings)
        can_grade = task not in tasks.NAMES and not findings.failed(
            "start", "flush", "ids", "stays-up", "replies"
        )
        trial = [_judge_trial(tasks.owner(task), sandbox, profile, listener)] if can_grade else []
    log = probe.log.decode(errors="replace")
    if source.command is None:
        _explain_by_files(str(source.image), log, findings)
    checks = findings.listed() + trial
    return Conformance(
        passed=all(finding.status != "fail" for finding in checks),
        checks=checks,
        task=task,
        image=digest,
        sandbox=replace(profile, model=opened.used if opened else None) if digest else None,
        startup_s=round(probe.startup_s, 3),
        slowest_reply_s=round(probe.slowest_s, 3),
        peak_memory=probe.peak_memory,
        log=log,
        model_usage=opened.access.meter.usage if opened else None,
    )


def _judge_trial(task: AnyTask, sandbox: Sandbox, profile: Profile, listener: Listener | None) -> Finding:
    title = "It passes the judge's trial that `seal` runs"
    try:
        try_on_sample(task, sandbox, profile, listener)
    except CheckFailed as failure:
        return Finding("trial", title, "fail", failure.cause, failure.next_step)
    return Finding("trial", title, "pass")


def _nearest_here(profile: Profile) -> Profile:
    with connect() as engine:
        runtime = profile.runtime
        # Few gVisor set-ups have GPUs.
        if profile.gpus or runtime not in host.usable_runtimes(engine):
            runtime = host.fit_profile(engine, replace(profile, runtime="runc"), choose_runtime=True).runtime
        lowered = {
            name: min(most, getattr(profile.limits, name)) for name, most in host.capacity(engine).items()
        }
    return replace(profile, limits=profile.limits.changed(**lowered), runtime=runtime)


def _open_image(
    stack: ExitStack, launcher: EngineLauncher, image: Subject, profile: Profile, findings: Findings
) -> DockerSandbox:
    launcher.require_fit(profile)
    sandbox = launcher.open_sandbox(stack, image, profile)
    for name, problem in file_problems(sandbox.engine, sandbox.image).items():
        if problem:
            findings.fail(name, problem.cause, problem.fix)
        else:
            findings.passed(name)
    return sandbox


def _open_command(command: str, model: ModelPlan | None, findings: Findings) -> Sandbox:
    for name in ("masked-files", "caches"):
        findings.note(name, "skip", "A local command has no image.")
    return LocalSandbox(command, model.key_env if model else None)


def _explain_by_files(reference: str, log: str, findings: Findings) -> None:
    """If the image failed to start or to reply, add any file out of its reach to the cause."""
    if findings.failed("start", "replies"):
        causes = (each.cause for each in findings.listed() if each.name in ("start", "replies"))
        if problem := missed_file(reference, "\n".join([log, *causes])):
            findings.trace_to(problem.cause, problem.fix)


def _public_questions(name: str, shots: int) -> tuple[RpcSpec, list[Question]]:
    task = tasks.owner(name)
    public = shipped.public_fixtures(task)
    # As in a rehearsal: the public samples are too small for more than one worked example.
    scored, examples = task.split_examples(public, min(shots, 1))
    chosen = random.Random(0).sample(scored, min(MOST, len(scored)))
    if task.judge and name == task.judge.task:
        return rpc_spec(task.judge), [task.judge.rehearsal(fixture) for fixture in chosen]
    return rpc_spec(task), [task.question(fixture, examples) for fixture in chosen]
