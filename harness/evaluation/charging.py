"""What a run enters in the ledger before it sees the holdout: its charge, or its failed rehearsal."""

from harness.custody import results
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.evaluation.admission import Request
from harness.evaluation.asking import OnNotice
from harness.trust import entries
from harness.trust.budgets import MAX_FAILED_REHEARSALS
from harness.trust.history import Run
from harness.trust.statements import today
from harness.version import VERSION


def pay(ws: Workspace, ledger: Ledger, request: Request, notify: OnNotice) -> Run:
    """When this returns, the run's charge is on disk. No holdout byte is sent before."""
    name, organisation = request.terms.manifest.predicate.name, request.terms.agreement.predicate.organisation
    with ledger.write(ws.keyring()) as writer:
        history = writer.history
        if request.earlier:
            return history.runs[request.earlier.position]
        # A live run would hold the ledger's lock, so every unfinished one was interrupted.
        abandoned = [
            run
            for run in history.runs_of(name, organisation)
            if run.attested_at is None and results.can_sign(writer.keyring, history, run)
        ]
        charge = history.holdout(name).next_charge(
            organisation,
            request.terms.level,
            request.product,
            request.sandbox,
            today(),
            VERSION,
            submission=request.submission,
        )
        charged = history.runs[writer.append(charge)]
        for run in abandoned:
            results.enter_result(writer, run, None)
        # Creating the file now shows, while it is free, that the run could be saved.
        ws.start_progress_file(charged.position)
    for run in abandoned:
        ws.progress_file(run.position).unlink(missing_ok=True)
        notify(f"Run {run.charge.terms.run} was never finished, and is now closed as void.")
    return charged


def record_failed_rehearsal(
    ws: Workspace, ledger: Ledger, request: Request, fault: entries.RehearsalFault
) -> int:
    """Enter the failure, and say how many more the agreement allows."""
    name, organisation = request.terms.manifest.predicate.name, request.terms.agreement.predicate.organisation
    with ledger.write(ws.keyring()) as writer:
        writer.append(
            entries.Rehearsal(
                holdout=name,
                organisation=organisation,
                image=request.product,
                fault=fault,
                date=today(),
                submission=request.submission.id if request.submission else None,
            )
        )
        return MAX_FAILED_REHEARSALS - writer.history.holdout(name).account(organisation).failed_rehearsals
