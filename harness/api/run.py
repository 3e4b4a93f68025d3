"""`run`: a verifier on a public set, with exact figures and nothing withheld."""

from collections.abc import Callable, Collection
from pathlib import Path

from harness import files
from harness.evaluation.asking import OnProgress
from harness.evaluation.launch import Placement
from harness.fixtures.columns import ColumnMap
from harness.fixtures.read import FixtureSet
from harness.profile import Limits
from harness.public.model_options import ModelSettings, ModelSource
from harness.public.outputs import Outputs
from harness.public.plan import plan_run
from harness.public.record import Record
from harness.public.run_options import LimitChanges, VerifierSource
from harness.public.running import PublicRun, run_plan
from harness.public.selection import Filter
from harness.runner.outcome import Listener


def run(
    image: files.StrPath | Callable[..., object] | None = None,
    *,
    command: str | None = None,
    fixtures: files.StrPath | FixtureSet | None = None,
    task: str | None = None,
    shots: int | None = None,
    judge: str | None = None,
    judge_command: str | None = None,
    model: files.StrPath | None = None,
    model_url: str | None = None,
    model_settings: ModelSettings | None = None,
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
    """Run a verifier on a public set, and score it exactly.

    Args:
        image: A tag, a digest, `NAME@DIGEST` in a registry, or an archive. Or a function such as
            `verify(answer, context)`, which returns a reply's `result` or just the verdict. It is called in this
            thread, with no sandbox and no time-out.
        command: A local command to run in place of an image. It has no sandbox.
        fixtures: A file of public fixtures, or a set that was already read. Default: the task's public set.
        task: The task's name. Default: that of `fixtures`, or else `verdict`.
        shots: How many worked examples go with each question.
        judge: The image that grades the answers, for a task that has a judge.
        judge_command: A local command to run in place of `judge`.
        model: The image of a language model, which answers the verifier's `chat` requests.
        model_url: An OpenAI-compatible endpoint to answer them, in place of `model`.
        model_settings: The model's limits and cache, and an endpoint's name for it and key.
        categories: Ask only the fixtures in these categories.
        ids: Ask only the fixtures with these ids.
        rerun: A run record. Ask again what it got wrong, and ask what it never asked.
        resume: The record of a stopped run. Ask only what it never asked.
        like: A holdout's manifest, its folder or an attestation. That holdout's task, shots and limits apply.
        limits: The sandbox's limits, or a mapping of those to change.
        placement: Where the containers run, and how many at once. Default: one, on this machine.
        encoding: The text encoding of the input files. Default: it is detected.
        columns: Which columns hold which fields, where the input files use other names.
        out: Where to save the run record. If the run is stopped, the answers so far are saved there.
        junit: Where to save the results as JUnit XML.
        max_false_pass: The highest false-pass rate that passes, such as 0.1 or "10%".
        max_false_reject: The highest false-reject rate that passes, written in the same way.
        listener: Receives the verifier's stderr, and any line on its stdout that is not a reply.
        on_progress: Called with the number of fixtures answered, and their total.
        on_stop: Called if the run is stopped, with the record so far and the file in which it was saved.

    Returns:
        The record, the figures and the gates of the run.

    Raises:
        BadInput: The options contradict one another, or a file can't be used.
        CheckFailed: The verifier or its judge did not start.
        NotReady: The machine or the model failed. The answers so far are saved in `out`.
        GateFailed: A rate is over its limit, or could not be measured. The files are written first.
    """
    plan = plan_run(
        VerifierSource(None, command, image) if callable(image) else VerifierSource(image, command),
        VerifierSource(judge, judge_command),
        fixtures=fixtures,
        task=task,
        shots=shots,
        limits=limits,
        placement=placement,
        only=Filter(categories, ids),
        rerun=rerun,
        resume=resume,
        like=like,
        encoding=encoding,
        columns=columns,
        model=ModelSource.of(model, model_url, model_settings),
    )
    outputs = Outputs(plan.fixture_set.task, out, junit, max_false_pass, max_false_reject)
    done = run_plan(plan, outputs, listener=listener, on_progress=on_progress, on_stop=on_stop)
    done.require_gates()
    return done
