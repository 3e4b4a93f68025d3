"""What an operator does to a ledger's runs by hand: export a result, void or withdraw one, import a pilot's result."""

from harness import files, published
from harness.custody import comparing, results
from harness.custody.confirming import Confirm, confirmed_write
from harness.custody.ledger import Ledger, Writer
from harness.custody.workspace import Workspace
from harness.errors import BadInput, Refused
from harness.trust import entries
from harness.trust.attestation import Verified, charge_of, verify_attestation, verify_proof
from harness.trust.bundle import Bundle, Subject, unverified
from harness.trust.checkpoint import Proof
from harness.trust.comparisons import VerifiedComparison, is_comparison
from harness.trust.confirmed import is_confirmation, verify_confirmation
from harness.trust.history import History, Run
from harness.trust.statements import PublicResult, Result, Withdrawal, today


def export_attestation(ws: Workspace, entry: int, out: files.StrPath) -> None:
    published.check_attachment_writable(out)
    with ws.ledger() as ledger:
        history = ledger.read()
        position = entry if entry in history.attestations.values() else _run(history, entry).attested_at
        if position is None:
            raise BadInput(
                f"The run at entry {entry} is unfinished, so it has no attestation.",
                f"Repeat its `harness evaluate` to resume it, or close it with `harness ledger void {entry}`.",
            )
        published.write_attachment(out, ledger.attachment(position))
    for run in history.runs.values():
        if run.attested_at == position:  # Delivered, so the next `evaluate` is a new run.
            ws.progress_file(run.position).unlink(missing_ok=True)


def void_run(ws: Workspace, entry: int, confirm: Confirm) -> None:
    def describe(history: History) -> str:
        run = _run(history, entry)
        if run.status != "void":
            raise Refused(
                f"The run at entry {entry} is finished.",
                f"If its result was a mistake, use `harness ledger withdraw {entry} --reason TEXT`.",
            )
        if run.attested_at is not None:
            return ""
        return (
            f"This closes {_run_text(run)} as void, for good: it can no longer be resumed, and its "
            f"{run.charge.disclosure.bits} bits are not refunded. Repeating its `harness evaluate` instead "
            "would finish it at no further charge."
        )

    with ws.ledger() as ledger, confirmed_write(ws, ledger, describe, confirm) as writer:
        if (run := _run(writer.history, entry)).attested_at is None:
            results.enter_result(writer, run, None)
    ws.progress_file(entry).unlink(missing_ok=True)


def withdraw_result(ws: Workspace, entry: int, reason: str, confirm: Confirm) -> None:
    def describe(history: History) -> str:
        ws.keyring().acting_as([history.owner])
        position, earlier = _result_at(history, entry)
        if earlier and earlier.reason != reason:
            raise Refused(
                f"The result at entry {entry} was withdrawn on {earlier.date} (UTC): {earlier.reason}",
                "A withdrawal and its reason can't be changed.",
            )
        if earlier:
            return ""
        return (
            f"This withdraws {_result_text(ledger, position)}, for good. It loses any rank, and the latest other "
            "run of that organisation on its board counts, if there is one. The result stays in the ledger and "
            f"on the site, and nothing is refunded. This reason is published with it: {reason}"
        )

    with ws.ledger() as ledger, confirmed_write(ws, ledger, describe, confirm) as writer:
        position, earlier = _result_at(writer.history, entry)
        if not earlier:
            [attestation] = (id_ for id_, at in writer.history.attestations.items() if at == position)
            withdrawal = Withdrawal(reason=reason, date=today())
            signed = writer.owner_keys.sign(Subject.of("attestation", attestation), withdrawal)
            writer.append(entries.Withdraw(withdrawal=signed))


def _result_at(history: History, entry: int) -> tuple[int, Withdrawal | None]:
    """The position of the attestation that `entry` stands for, and its withdrawal if it has one."""
    if compared := history.comparisons.get(entry):
        raise Refused(
            f"Entry {entry} is a signed comparison, which only follows from its results and stands while they do.",
            f"Withdraw the result that was a mistake: entry {' or '.join(str(run.position) for run in compared.runs)}.",
        )
    if entry in history.public_runs:
        return entry, history.withdrawn_public.get(entry)
    run = _run_attested_at(history, entry) or _run(history, entry)
    history.holdout(run.charge.holdout).require_custodian()
    if run.attested_at is None:
        raise Refused(
            f"The run at entry {entry} is unfinished, so it has no result to withdraw.",
            f"Close it first, with `harness ledger void {entry}`.",
        )
    return run.attested_at, run.withdrawal


def _run_attested_at(history: History, position: int) -> Run | None:
    return next((run for run in history.runs.values() if run.attested_at == position), None)


def _result_text(ledger: Ledger, position: int) -> str:
    history = ledger.read()
    if run := _run_attested_at(history, position):
        others = history.runs_of(run.charge.holdout, run.charge.terms.organisation)
        scorings = [str(each.position) for each in others if each.charge.terms == run.charge.terms]
        rescores = f" with its rescores, at entries {', '.join(scorings)}" if len(scorings) > 1 else ""
        return _run_text(run) + rescores
    signed = unverified(Bundle.parse(ledger.attachment(position).attestation), PublicResult)
    result = signed.predicate
    return f"the public result of {result.organisation} on {result.set.name} ({signed.subject.name}, {result.date} UTC)"


def _run_text(run: Run) -> str:
    charge, terms = run.charge, run.charge.terms
    return (
        f"run {terms.run} of {terms.organisation} on {charge.holdout} ({charge.image.name}, {terms.date} UTC)"
    )


def import_attestation(ws: Workspace, file: files.StrPath) -> Verified | VerifiedComparison:
    attachment = published.read_attachment(file)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        bundle = Bundle.parse(attachment.attestation)
        if is_confirmation(bundle):
            return _import_confirmation(writer, bundle, file)
        if is_comparison(bundle):
            return comparing.take_in(ledger, writer, file, attachment)
        attestation = verify_attestation(bundle, writer.history.key_file)
        result = attestation.result
        if attestation.id in writer.history.attestations:
            raise BadInput(f"{file} is in the ledger already.", "Nothing more is needed.")
        if not isinstance(result, Result) or result.operator != "pilot":
            raise BadInput(f"{file} is not a pilot's result.", "Only those are imported.")
        if attachment.proof:
            verify_proof(attestation, Proof.parse(attachment.proof))
        entry = entries.Import(
            agreement=result.agreement.id,
            charge=charge_of(attestation),
            status=result.status,
            attestation=attestation.id,
        )
        writer.attest(entry, bundle.to_bytes(), proof=attachment.proof)
    return results.with_fate(writer.history, attestation)


def _import_confirmation(writer: Writer, bundle: Bundle, file: files.StrPath) -> Verified:
    history = writer.history
    confirmed = verify_confirmation(bundle, history.key_file)
    if confirmed.id not in history.attestations:
        raise BadInput(
            f"{file} confirms a result that this ledger does not have.", "Import that result first."
        )
    if confirmed.confirmation in results.with_fate(history, confirmed).second_runs:
        raise BadInput(f"{file} is in the ledger already.", "Nothing more is needed.")
    writer.append(entries.Confirm(confirmation=bundle))
    return results.with_fate(history, confirmed)


def _run(history: History, entry: int) -> Run:
    if entry not in history.runs:
        raise BadInput(
            f"Entry {entry} of the ledger is not a run.", "`harness ledger` lists the runs' entries."
        )
    return history.runs[entry]
