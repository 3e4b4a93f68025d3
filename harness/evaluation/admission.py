"""Everything that can refuse a holdout run before a container starts."""

from dataclasses import dataclass, replace

from harness import tasks
from harness.custody import holdout_folder, results, sealed
from harness.custody.workspace import Workspace
from harness.disclosure.release import Level
from harness.errors import BadInput, Refused
from harness.evaluation.asking import Evaluation
from harness.evaluation.launch import Launcher, Placement, find_pinned
from harness.profile import Profile
from harness.trust import policy
from harness.trust.bundle import Subject
from harness.trust.history import History, Run
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, today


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


@dataclass(frozen=True)
class Admitted:
    """The terms on which an organisation may have a run."""

    manifest: Signed[Manifest]
    agreement: Signed[Agreement]
    level: Level
    sandbox: Profile


@dataclass(frozen=True)
class Request:
    """A run that may go ahead, with its images found."""

    terms: Admitted
    image: Subject
    judge: Subject | None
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
    account = target.admit(order.organisation, order.level, sandbox, today())
    if order.judge and not target.manifest.policy.judge:
        raise BadInput(f"The holdout {order.holdout} has no judge.", "Leave --judge out.")
    if not (order.resume and ws.undelivered(history.runs_of(order.holdout, order.organisation))):
        target.require_affordable(account, policy.price(target.manifest, order.level).bits)
    return Admitted(target.current, account.agreement, order.level, sandbox)


def identify(ws: Workspace, history: History, order: Order, terms: Admitted, launcher: Launcher) -> Request:
    """Find the images. If this one has run on this edition before, resume that run or refuse another."""
    manifest, image = terms.manifest.predicate, launcher.find(order.image)
    # A rotation or a new budget makes a revision, and leaves the edition's fixtures and terms as they were.
    same_image = [
        run
        for run in history.runs_of(order.holdout, order.organisation)
        if (run.manifest.predicate.edition, run.charge.image.digest) == (manifest.edition, image.digest)
    ]
    resumable = ws.undelivered(same_image) if order.resume else []
    earlier = next((run for run in resumable if _can_resume(ws, history, run, terms)), None)
    if not earlier:
        if not order.again and (scored := [run for run in same_image if run.status == "scored"]):
            raise Refused(
                f"This image already has a result on edition {manifest.edition} of {manifest.name}: run "
                f"{scored[-1].charge.terms.run} of {scored[-1].charge.terms.organisation}. Nothing was charged.",
                f"Write that result out with `harness ledger export {scored[-1].position} --out FILE`, "
                "or pay for another run with --again.",
            )
        target = history.holdout(order.holdout)
        target.require_affordable(
            target.account(order.organisation), policy.price(manifest, terms.level).bits
        )
    pinned = manifest.policy.judge
    return Request(terms, image, find_pinned(launcher, pinned, order.judge) if pinned else None, earlier)


def _can_resume(ws: Workspace, history: History, run: Run, terms: Admitted) -> bool:
    # A waiver is signed at the charge, so a resumed run keeps the one that it had.
    sandbox = replace(run.charge.terms.sandbox, process_list_waived=terms.sandbox.process_list_waived)
    same_terms = (run.charge.disclosure.level, sandbox) == (terms.level, terms.sandbox)
    return same_terms and results.can_sign(ws.keyring(), history, run)


def open_holdout(ws: Workspace, history: History, terms: Admitted) -> Evaluation:
    """Decrypt the fixtures. Whatever would stop the signing must stop the run now, while it is free."""
    manifest, keyring = terms.manifest.predicate, ws.keyring()
    results.operator_keys(keyring, history, terms.manifest, terms.agreement)
    results.require_signed_terms(history, terms.manifest, terms.agreement)
    home, task = ws.holdout_folder(manifest.name), tasks.get(manifest.task)
    holdout_folder.require_known_manifest(home, history.holdout(manifest.name))
    ciphertext = holdout_folder.locate(home, terms.manifest, terms.agreement)
    return Evaluation(task, sealed.open_fixtures(ciphertext, keyring.identities, task), manifest.policy.shots)
