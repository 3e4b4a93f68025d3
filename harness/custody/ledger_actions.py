"""What an operator does to a ledger's runs by hand: export a result, void a run, import a pilot's result."""

from harness import files, published
from harness.custody import results
from harness.custody.workspace import Workspace
from harness.errors import BadInput, Refused
from harness.trust import entries
from harness.trust.attestation import Verified, charge_of, verify_attestation, verify_proof
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Proof
from harness.trust.history import History, Run
from harness.trust.statements import Result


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


def void_run(ws: Workspace, entry: int) -> None:
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        run = _run(writer.history, entry)
        if run.attested_at is not None:
            raise Refused(f"The run at entry {entry} is finished.", "A result can't be withdrawn.")
        results.enter_result(writer, run, None)
    ws.progress_file(entry).unlink(missing_ok=True)


def import_attestation(ws: Workspace, file: files.StrPath) -> Verified:
    attachment = published.read_attachment(file)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        bundle = Bundle.parse(attachment.attestation)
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


def _run(history: History, entry: int) -> Run:
    if entry not in history.runs:
        raise BadInput(
            f"Entry {entry} of the ledger is not a run.", "`harness ledger` lists the runs' entries."
        )
    return history.runs[entry]
