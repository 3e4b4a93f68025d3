"""`evaluate`: run an image on a holdout, and sign what may be released."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

from harness import files, published, tasks
from harness.custody import overlap, results
from harness.custody.ledger import Ledger
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput, CheckFailed
from harness.evaluation import admission, charging, rehearsal
from harness.evaluation.asking import Evaluation, OnNotice, OnProgress, dialect
from harness.evaluation.charged_run import ChargedRun
from harness.evaluation.launch import Launcher, Placement, Running, find_pinned, open_launcher
from harness.evaluation.run_clock import Clock
from harness.trust import policy
from harness.trust.attestation import Verified
from harness.trust.bundle import Subject
from harness.trust.statements import Manifest


@guarded
def evaluate(
    image: files.StrPath,
    *,
    holdout: str,
    org: str,
    out: files.StrPath,
    level: str = "standard",
    placement: Placement | None = None,
    judge: str | None = None,
    resume: bool = True,
    again: bool = False,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
    on_notice: OnNotice | None = None,
) -> Verified:
    """Write the attestation to `out` and its ledger proof beside it, and return it.

    A run that was interrupted with the same image and options is resumed at no further charge,
    unless `resume` is false. An image that already has a result on this edition is refused, unless
    `again` is true. `judge` says where to find the image that the manifest pins.
    `on_progress` is outside the disclosure bound: show it to the operator alone.
    """
    ws, placement, notify = Workspace.of(workspace), placement or Placement(), on_notice or (lambda _: None)
    chosen = policy.level_named(level)
    with ws.ledger() as ledger, ExitStack() as locks:
        ws.ask_passphrase()
        locks.enter_context(ledger.locked())
        published.check_attachment_writable(out)

        # Admit: refuse whatever can be refused for free.
        terms = admission.admit(ws, ledger.read(), holdout, org, chosen, placement, resume=resume)
        manifest, task = terms.manifest.predicate, tasks.get(terms.manifest.predicate.task)
        # The holdout is opened as late as possible, so that its decryption overlaps the container's start.
        opened = cache(lambda: admission.open_holdout(ws, ledger.read(), terms))
        secret = not (manifest.sample and overlap.all_published(task, opened().fixtures))
        launcher = locks.enter_context(open_launcher(placement, secret=secret))
        request = admission.identify(ws, ledger.read(), terms, launcher.find(str(image)), resume, again)
        if request.earlier:
            notify(f"Resuming run {request.earlier.charge.terms.run}, at no further charge.")
            if request.earlier.attested_at is not None:
                return results.deliver(ws, ledger, request.earlier, out)
        judge_image = _find_judge(launcher, manifest, judge)

        # Lock the engine, start, rehearse, charge and ask.
        launcher.take_turn()
        containers = locks.enter_context(ExitStack())
        candidate, grader = _start_and_rehearse(
            ws, ledger, launcher, containers, request, judge_image, opened, secret=secret
        )
        run = charging.pay(ws, ledger, request, notify)
        charged = locks.enter_context(ChargedRun(ws, run, opened(), secret=secret))

        # Remove the containers, wait for the next moment, and only then sign.
        release = charged.conduct(candidate, grader, containers.close, on_progress)
        with charged.fixed_errors(), ledger.write(ws.keyring()) as writer:
            results.enter_result(writer, writer.history.runs[run.position], release.counts, release.evidence)
        attestation = results.deliver(ws, ledger, ledger.read().runs[run.position], out)
    if release.counts is None:
        raise charged.void_error()
    return attestation


def _find_judge(launcher: Launcher, manifest: Manifest, reference: str | None) -> Subject | None:
    pinned = manifest.policy.judge
    if not pinned:
        if reference:
            raise BadInput(f"The holdout {manifest.name} has no judge.", "Leave --judge out.")
        return None
    return find_pinned(launcher, pinned, reference)


def _start_and_rehearse(
    ws: Workspace,
    ledger: Ledger,
    launcher: Launcher,
    containers: ExitStack,
    request: admission.Request,
    judge_image: Subject | None,
    opened: Callable[[], Evaluation],
    *,
    secret: bool,
) -> tuple[Running, Running | None]:
    """The candidate and its judge, ready for the holdout. No one listens to what they say beside their replies."""
    manifest = request.terms.manifest.predicate
    task, clock = tasks.get(manifest.task), Clock(policy.deadline_of(manifest.policy))
    questions, to_grade = rehearsal.public_questions(task, manifest.policy.shots)
    seconds_each = clock.asking_s / (2 if task.judge else 1) / manifest.fixtures
    grader = None
    if task.judge and judge_image:
        # The judge goes first, so that a candidate cannot make it fail and escape the record.
        grader = launcher.start(containers, judge_image, dialect(task.judge), request.sandbox, None)
        if fault := rehearsal.rehearse(grader, to_grade, seconds_each):
            raise CheckFailed(
                f"The judge failed its rehearsal, and nothing was charged. {rehearsal.CAUSES[fault]}",
                "Find the cause with `harness check JUDGE --task judge --like MANIFEST`.",
            )
    candidate = launcher.start(containers, request.image, dialect(task), request.sandbox, None)
    opened()
    if fault := rehearsal.rehearse(candidate, questions, seconds_each):
        containers.close()
        if secret:
            clock.wait_for_moment()
        left = charging.record_failed_rehearsal(ws, ledger, request, fault)
        raise CheckFailed(
            f"The verifier failed its rehearsal, and nothing was charged. {rehearsal.CAUSES[fault]}",
            "The team can find the cause on its own machine, with `harness check IMAGE --like MANIFEST`. "
            f"The ledger records the failure, and the agreement allows {left} more.",
        )
    return candidate, grader
