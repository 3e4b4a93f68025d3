"""Everything that can refuse a holdout run before a container starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness import tasks
from harness.custody import holdout_folder, results, sealed
from harness.custody.submissions import image_in
from harness.custody.workspace import Workspace
from harness.disclosure.release import Level
from harness.errors import BadInput, Refused
from harness.evaluation import refusals
from harness.evaluation.asking import Evaluation
from harness.evaluation.launch import Launcher, Placement, find_model, find_pinned
from harness.profile import Profile
from harness.trust import policy
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, Subject
from harness.trust.history import History, Run
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, Submission, today


@dataclass(frozen=True, kw_only=True)
class Order:
    """What the operator asked for. `harness.evaluate` explains each field."""

    image: str
    holdout: str
    organisation: str
    level: Level
    placement: Placement
    judge: str | None
    resume: bool
    again: bool
    allow_unranked: bool
    model: str | None = None
    product: str | None = None
    if_better: bool = False
    submission: Signed[Submission] | None = None
    """The team's request, which then gives the holdout, the organisation, the level, the product and `if_better`."""


@dataclass(frozen=True)
class Admitted:
    """The terms on which an organisation may have a run."""

    manifest: Signed[Manifest]
    agreement: Signed[Agreement]
    level: Level
    sandbox: Profile
    product: str | None = None
    """Which of the agreement's products the run is of, if that names any."""
    if_better: bool = False
    rivals: Sequence[Run] = ()
    """With `if_better`, the results of which it has to beat the best. With none, it is an ordinary run."""


@dataclass(frozen=True)
class Request:
    """A run that may go ahead, with its images found."""

    terms: Admitted
    image: Subject
    """As the launcher knows it."""
    product: Subject
    """The same image, under the name that is published."""
    submission: Bundle | None
    judge: Subject | None
    model: Subject | None
    earlier: Run | None
    """An interrupted run of this image, whose charge is reused."""

    @property
    def sandbox(self) -> Profile:
        return self.earlier.charge.terms.sandbox if self.earlier else self.terms.sandbox


def admit(ws: Workspace, history: History, order: Order) -> Admitted:
    """Check the agreement, the policy and, unless there may be a run to resume, the budgets."""
    target, placement = history.holdout(order.holdout), order.placement
    sandbox = policy.profile_for(
        target.manifest.policy, isolate=placement.isolate, runtime=placement.runtime, gpus=placement.gpus
    )
    sandbox = replace(sandbox, process_list_waived=placement.allow_open_process_list)
    with refusals.told_to_team():
        account = target.admit(order.organisation, order.level, sandbox, today())
        agreement, named = account.agreement.predicate, order.submission and order.submission.subject.name
        product = policy.product_named(agreement, named or order.product) if agreement.products else None
    rivals = history.rivals(order.holdout, order.organisation, product) if order.if_better else ()
    terms = Admitted(
        target.current, account.agreement, order.level, sandbox, product, order.if_better, rivals
    )
    if order.judge and not target.manifest.policy.judge:
        raise BadInput(f"The holdout {order.holdout} has no judge.", "Leave --judge out.")
    if not (order.resume and ws.undelivered(history.runs_of(order.holdout, order.organisation))):
        _require_affordable(target, terms)
    # Last, so that no refusal waits for the engine. It differs only where the policy allows any runtime.
    runtime = placement.runtime_under(target.manifest.policy) or sandbox.runtime
    return replace(terms, sandbox=replace(sandbox, runtime=runtime))


def identify(ws: Workspace, history: History, order: Order, terms: Admitted, launcher: Launcher) -> Request:
    """Find the images. If this one has run on this edition before, resume that run or refuse another."""
    manifest, image = terms.manifest.predicate, None
    if order.submission:
        # Its archive is read last, so that a refusal costs nothing however often cron repeats it.
        product, submission = order.submission.subject, order.submission.bundle
    else:
        image = launcher.find(order.image)
        product, submission = Subject.of(terms.product or order.product or image.name, image.reference), None
    # A rotation or a new budget makes a revision, and leaves the edition's fixtures and terms as they were.
    same_image = [
        run
        for run in history.runs_of(order.holdout, order.organisation)
        if (run.manifest.predicate.edition, run.charge.image.digest) == (manifest.edition, product.digest)
    ]
    resumable = ws.undelivered(same_image) if order.resume else []
    earlier = next((run for run in resumable if _can_resume(ws, history, run, terms, submission)), None)
    if not earlier:
        target = history.holdout(order.holdout)
        with refusals.told_to_team():
            target.account(order.organisation).require_requested(submission, product, order.level)
            if not order.again:
                _require_no_result(same_image, is_try=bool(terms.rivals))
        _require_affordable(target, terms)
        if target.granted and not target.custodian_key and not order.allow_unranked:
            raise refusals.unrankable(manifest.name, terms.agreement.predicate.organisation)
    image = image or _find_submitted(launcher, order.image, product)
    pinned = manifest.policy.judge
    judge = find_pinned(launcher, pinned, order.judge) if pinned else None
    model = find_model(launcher, manifest.policy.model, order.model)
    return Request(terms, image, product, submission, judge, model, earlier)


def _require_no_result(same_image: list[Run], *, is_try: bool) -> None:
    # An image that was not better has not had its counts released, so an ordinary run of it is no repeat.
    answered = ("scored", "not_better") if is_try else ("scored",)
    if scored := [run for run in same_image if run.status in answered and not run.withdrawal]:
        manifest, terms = scored[-1].manifest.predicate, scored[-1].charge.terms
        raise Refused(
            f"This image already has a result on edition {manifest.edition} of {manifest.name}: run "
            f"{terms.run} of {terms.organisation}. Nothing was charged.",
            f"Write that result out with `harness ledger export {scored[-1].position} --out FILE`, "
            "or pay for another run with --again.",
        )


def _require_affordable(target: Holdout, terms: Admitted) -> None:
    account, is_try = target.account(terms.agreement.predicate.organisation), bool(terms.rivals)
    bits = (policy.try_price if is_try else policy.price)(target.manifest, terms.level).bits
    # What is left of the holdout's own budget would tell a team of the others' runs.
    with refusals.told_to_team(None if bits > account.left else refusals.HOLDOUT_SPENT):
        target.require_affordable(account, bits, is_try=is_try)


def _find_submitted(launcher: Launcher, archive: str, signed_for: Subject) -> Subject:
    with refusals.about_archive(archive):
        source = image_in(archive)
        image = launcher.find(source)
        if image.digest != signed_for.digest:
            raise BadInput(f"{source} does not hold the image that the team signed for.")
    return image


def _can_resume(
    ws: Workspace, history: History, run: Run, terms: Admitted, submission: Bundle | None
) -> bool:
    charged = run.charge.terms
    # A waiver is signed at the charge, so a resumed run keeps the one that it had.
    sandbox = replace(charged.sandbox, process_list_waived=terms.sandbox.process_list_waived)
    same_terms = (run.charge.disclosure.level, sandbox) == (terms.level, terms.sandbox)
    # The result will carry the submission that was charged, so no other can take its run over.
    same_request = not submission or bool(charged.submission and charged.submission.id == submission.id)
    # Whether it is a try was fixed at the charge, and stays so whichever way it is resumed.
    same_run = same_terms and same_request and run.may_be_of(terms.product)
    return same_run and results.can_sign(ws.keyring(), history, run)


def open_holdout(ws: Workspace, history: History, terms: Admitted) -> Evaluation:
    """Decrypt the fixtures. Whatever would stop the signing must stop the run now, while it is free."""
    manifest, keyring = terms.manifest.predicate, ws.keyring()
    results.operator_keys(keyring, history, terms.manifest, terms.agreement)
    results.require_signed_terms(history, terms.manifest, terms.agreement)
    home, task = ws.holdout_folder(manifest.name), tasks.get(manifest.task)
    holdout_folder.require_known_manifest(home, history.holdout(manifest.name))
    ciphertext = holdout_folder.locate(home, terms.manifest, terms.agreement)
    return Evaluation(task, sealed.open_fixtures(ciphertext, keyring.identities, task), manifest.policy.shots)
