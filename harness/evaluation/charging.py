"""What a run enters in the ledger before it sees the holdout: its charge, or its failed rehearsal."""

from harness.custody import results
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.evaluation.admission import Request
from harness.evaluation.asking import OnNotice
from harness.trust import entries, policy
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
        # Another product's stays open, since this run does not take its place.
        abandoned = [
            run
            for run in history.runs_of(name, organisation)
            if run.attested_at is None
            and run.may_be_of(request.terms.product)
            and results.can_sign(writer.keyring, history, run)
        ]
        charge = history.holdout(name).next_charge(
            organisation,
            request.terms.level,
            request.product,
            request.sandbox,
            today(),
            VERSION,
            submission=request.submission,
            best=results.best_of(ledger, request.terms.rivals),
        )
        charged = history.runs[writer.append(charge)]
        for run in abandoned:
            results.enter_result(writer, run, None)
        # Creating the file now shows, while it is free, that the run could be saved.
        ws.start_progress_file(charged.position)
    for run in abandoned:
        ws.progress_file(run.position).unlink(missing_ok=True)
        notify(f"Run {run.charge.terms.run} was never finished, and is now closed as void.")
    if request.terms.if_better:
        notify(_try_text(charged))
    return charged


def _try_text(run: Run) -> str:
    best, cost = run.charge.terms.if_better, run.charge.disclosure
    if not best:
        return f"There is no result on this edition to beat yet, so this is an ordinary run, for {cost.bits} bits."
    [rival] = (rival for rival in run.rivals if rival.attestation == best.attestation)
    least = policy.try_price(run.manifest.predicate, cost.level, "not_better").bits
    return f"This try costs {least} bits unless it is clearly better than {rival}, and {cost.bits} if it is."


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
