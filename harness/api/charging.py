"""Paying for a run: a new charge, or an earlier one that its submitter has had nothing for."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.api import results
from harness.disclosure.release import Level
from harness.errors import BadInput, NotReady
from harness.holdout.progress import Progress
from harness.ledger.store import Ledger, Writer
from harness.profile import Profile
from harness.trust.bundle import Signed, Subject
from harness.trust.history import Run
from harness.trust.statements import Agreement, Manifest, today
from harness.version import VERSION
from harness.workspace import Workspace


@dataclass(frozen=True)
class Request:
    manifest: Signed[Manifest]
    agreement: Signed[Agreement]
    image: Subject
    level: Level
    sandbox: Profile

    def is_that_of(self, run: Run) -> bool:
        # A rotation or a new budget makes a revision, and leaves the edition's fixtures and terms as they were.
        charge, edition = run.charge, self.manifest.predicate.edition
        charged = (
            run.manifest.predicate.edition,
            charge.image.digest,
            charge.disclosure.level,
            charge.terms.sandbox,
        )
        return charged == (edition, self.image.digest, self.level, self.sandbox)


def pay(
    ws: Workspace, ledger: Ledger, request: Request, *, resume: bool, notify: Callable[[str], None]
) -> tuple[Run, Progress]:
    """When this returns, the run's charge is on disk and this process holds its lock."""
    name, organisation = request.manifest.predicate.name, request.agreement.predicate.organisation
    with ledger.write(ws.keyring()) as writer:
        holdout = writer.history.holdout(name)
        account = holdout.admit(organisation, request.level, request.sandbox, today())
        if (holdout.current, account.agreement) != (request.manifest, request.agreement):
            raise NotReady(
                "The holdout or the agreement changed just now; nothing was charged.", "Try again."
            )
        owed = [
            run
            for run in ws.undelivered(writer.history.runs_of(name, organisation))
            if _can_sign(writer, run)
        ]
        for run in filter(request.is_that_of, owed if resume else ()):
            if progress := Progress.claim(ws.progress_file(run.position)):
                notify(f"Resuming run {run.charge.terms.run}, at no further charge.")
                return run, progress
        charge = holdout.next_charge(
            organisation, request.level, request.image, request.sandbox, today(), VERSION
        )
        charged = writer.history.runs[writer.append(charge)]
        voided = [run for run in owed if run.attested_at is None and results.void_if_dead(ws, writer, run)]
        # The lock is taken before anyone else can see the charge, so no one takes the run for dead.
        progress = Progress.claim(ws.progress_file(charged.position))
        if not progress:
            raise NotReady("Another process holds this run's progress file.", "Try again.")
    for run in voided:
        ws.progress_file(run.position).unlink(missing_ok=True)
        notify(f"Run {run.charge.terms.run} was never finished, and is now closed as void.")
    return charged, progress


def _can_sign(writer: Writer, run: Run) -> bool:
    try:
        results.operator_keys(writer.keyring, writer.history, run.manifest, run.agreement)
    except BadInput:
        return False  # It is for someone else to sign, and reads as void meanwhile.
    return True
