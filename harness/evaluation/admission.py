"""Everything that can refuse a holdout run before a container starts."""

from dataclasses import dataclass, replace

from harness import tasks
from harness.custody import holdout_folder, results, sealed
from harness.custody.workspace import Workspace
from harness.disclosure.release import Level
from harness.errors import Refused
from harness.evaluation.asking import Evaluation
from harness.evaluation.launch import Placement
from harness.profile import Profile
from harness.trust import policy
from harness.trust.bundle import Subject
from harness.trust.history import History, Run
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, today


@dataclass(frozen=True)
class Admitted:
    """The terms on which an organisation may have a run."""

    manifest: Signed[Manifest]
    agreement: Signed[Agreement]
    level: Level
    sandbox: Profile


@dataclass(frozen=True)
class Request:
    terms: Admitted
    image: Subject
    earlier: Run | None
    """An interrupted run of this image, whose charge is reused."""

    @property
    def sandbox(self) -> Profile:
        return self.earlier.charge.terms.sandbox if self.earlier else self.terms.sandbox


def admit(
    ws: Workspace,
    history: History,
    holdout: str,
    org: str,
    level: Level,
    placement: Placement,
    *,
    resume: bool,
) -> Admitted:
    """Check the agreement, the policy and, unless there may be a run to resume, the budgets."""
    target = history.holdout(holdout)
    sandbox = policy.profile_for(
        target.manifest.policy, isolate=placement.isolate, runtime=placement.runtime, gpus=placement.gpus
    )
    sandbox = replace(sandbox, process_list_waived=placement.allow_open_process_list)
    account = target.admit(org, level, sandbox, today())
    if not (resume and ws.undelivered(history.runs_of(holdout, org))):
        target.require_affordable(account, policy.price(target.manifest, level).bits)
    return Admitted(target.current, account.agreement, level, sandbox)


def identify(
    ws: Workspace, history: History, terms: Admitted, image: Subject, resume: bool, again: bool
) -> Request:
    """Find out whether the image has run on this edition before, and resume or refuse it if so."""
    manifest, organisation = terms.manifest.predicate, terms.agreement.predicate.organisation
    # A rotation or a new budget makes a revision, and leaves the edition's fixtures and terms as they were.
    same_image = [
        run
        for run in history.runs_of(manifest.name, organisation)
        if (run.manifest.predicate.edition, run.charge.image.digest) == (manifest.edition, image.digest)
    ]
    for run in ws.undelivered(same_image) if resume else ():
        # A waiver is signed at the charge, so a resumed run keeps the one that it had.
        sandbox = replace(run.charge.terms.sandbox, process_list_waived=terms.sandbox.process_list_waived)
        same_terms = (run.charge.disclosure.level, sandbox) == (terms.level, terms.sandbox)
        if same_terms and results.can_sign(ws.keyring(), history, run):
            return Request(terms, image, run)
    if not again and (scored := [run for run in same_image if run.status == "scored"]):
        raise Refused(
            f"This image already has a result on edition {manifest.edition} of {manifest.name}: "
            f"run {scored[-1].charge.terms.run} of {organisation}. Nothing was charged.",
            f"Write that result out with `harness ledger export {scored[-1].position} --out FILE`, "
            "or pay for another run with --again.",
        )
    target = history.holdout(manifest.name)
    target.require_affordable(target.account(organisation), policy.price(manifest, terms.level).bits)
    return Request(terms, image, None)


def open_holdout(ws: Workspace, history: History, terms: Admitted) -> Evaluation:
    """Decrypt the fixtures. Whatever would stop the signing must stop the run now, while it is free."""
    manifest, keyring = terms.manifest.predicate, ws.keyring()
    results.operator_keys(keyring, history, terms.manifest, terms.agreement)
    results.require_signed_terms(history, terms.manifest, terms.agreement)
    home, task = ws.holdout_folder(manifest.name), tasks.get(manifest.task)
    holdout_folder.require_known_manifest(home, history.holdout(manifest.name))
    ciphertext = holdout_folder.locate(home, terms.manifest, terms.agreement)
    return Evaluation(task, sealed.open_fixtures(ciphertext, keyring.identities, task), manifest.policy.shots)
