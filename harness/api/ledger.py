"""`ledger`: list spend and runs, write an attestation out again, close a run, take in a pilot's result."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

from harness import files, published
from harness.custody import results
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput, Refused
from harness.trust import entries
from harness.trust.attestation import Verified, charge_of, verify_attestation, verify_proof
from harness.trust.budgets import Account, Holdout
from harness.trust.bundle import Bundle, unverified
from harness.trust.checkpoint import Proof
from harness.trust.fate import Fate, fates
from harness.trust.history import History, Run
from harness.trust.statements import Operator, PublicResult, Result, Status, today


@dataclass(frozen=True, slots=True)
class Spend:
    organisation: str
    state: str
    self_run: bool
    expires: datetime.date
    budget_bits: int
    spent_bits: int
    left_bits: int


@dataclass(frozen=True, slots=True)
class HoldoutSpend:
    name: str
    edition: int
    sample: bool
    retired: bool
    budget_bits: int
    spent_bits: int
    left_bits: int
    organisations: list[Spend]


@dataclass(frozen=True, slots=True)
class RunLine:
    entry: int
    holdout: str
    organisation: str
    run: int
    runs_allowed: int
    date: datetime.date
    operator: Operator
    level: str
    bits: int
    image: str
    digest: str
    status: Status
    open: bool
    """Void for now: it is running, or was interrupted and can be resumed."""
    fate: Fate
    process_list_waived: bool


@dataclass(frozen=True, slots=True)
class FailedRehearsal:
    entry: int
    holdout: str
    organisation: str
    date: datetime.date
    image: str
    digest: str
    fault: str


@dataclass(frozen=True, slots=True)
class Listing:
    owner: str
    entries: int
    holdouts: list[HoldoutSpend]
    runs: list[RunLine]
    public_runs: list[int]
    """The entries of signed runs on public sets."""
    public_fates: dict[int, Fate]
    failed_rehearsals: list[FailedRehearsal]


def list_ledger(*, workspace: Where = None) -> Listing:
    with Workspace.of(workspace).ledger() as ledger:
        history = ledger.read()
        public = set(history.public_runs)

        def result_at(position: int) -> Result | PublicResult:
            bundle = Bundle.parse(ledger.attachment(position).attestation)
            if position in public:
                return unverified(bundle, PublicResult).predicate
            return unverified(bundle, Result).predicate

        return listing(history, fates(history, result_at))


def listing(history: History, found: Mapping[int, Fate]) -> Listing:
    return Listing(
        owner=history.owner.name,
        entries=len(history.tree),
        holdouts=[_holdout_spend(holdout) for holdout in history.holdouts.values()],
        runs=[_run_line(run, found[run.position]) for run in history.runs.values()],
        public_runs=history.public_runs,
        public_fates={at: found[at] for at in history.public_runs},
        failed_rehearsals=[
            FailedRehearsal(at, e.holdout, e.organisation, e.date, e.image.name, e.image.reference, e.fault)
            for at, e in history.failed_rehearsals.items()
        ],
    )


def export_attestation(entry: int, *, out: files.StrPath, workspace: Where = None) -> None:
    """Write out a run's attestation and proof, byte for byte as first written. `entry` is from the listing."""
    published.check_attachment_writable(out)
    ws = Workspace.of(workspace)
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


@guarded
def void_run(entry: int, *, workspace: Where = None) -> None:
    """Close an interrupted run for good, with a signed void result. Nothing is refunded."""
    ws = Workspace.of(workspace)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        run = _run(writer.history, entry)
        if run.attested_at is not None:
            raise Refused(f"The run at entry {entry} is finished.", "A result can't be withdrawn.")
        results.enter_result(writer, run, None)
    ws.progress_file(entry).unlink(missing_ok=True)


@guarded
def import_attestation(file: files.StrPath, *, workspace: Where = None) -> Verified:
    """Enter a result that a pilot handed in, so that it is published with this ledger."""
    ws, attachment = Workspace.of(workspace), published.read_attachment(file)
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


def _holdout_spend(holdout: Holdout) -> HoldoutSpend:
    manifest = holdout.manifest
    return HoldoutSpend(
        manifest.name,
        manifest.edition,
        manifest.sample,
        holdout.retired,
        manifest.policy.budget_bits,
        holdout.spent,
        holdout.left,
        [_spend(account) for account in holdout.accounts.values()],
    )


def _spend(account: Account) -> Spend:
    agreement = account.agreement.predicate
    state = "revoked" if account.revoked else "expired" if agreement.expires < today() else "active"
    self_run = agreement.self_run is not None
    return Spend(
        agreement.organisation,
        state,
        self_run,
        agreement.expires,
        agreement.budget_bits,
        account.spent,
        account.left,
    )


def _run_line(run: Run, fate: Fate) -> RunLine:
    charge, terms = run.charge, run.charge.terms
    return RunLine(
        run.position,
        charge.holdout,
        terms.organisation,
        terms.run,
        terms.runs_allowed,
        terms.date,
        terms.operator,
        charge.disclosure.level,
        charge.disclosure.bits,
        charge.image.name,
        charge.image.reference,
        run.status,
        run.attested_at is None,
        fate,
        terms.sandbox.process_list_waived,
    )
