"""From a run to a signed result in the ledger, and from there to a file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from harness import files, published, tasks
from harness.custody.keys import Keyring, KeySet
from harness.custody.ledger import Ledger, Writer
from harness.custody.workspace import Workspace
from harness.disclosure.release import Count
from harness.errors import BadInput, CheckFailed, HarnessError
from harness.trust import chain, entries, fate, policy
from harness.trust.attestation import Verified, verify_attestation
from harness.trust.authority import Authority
from harness.trust.bundle import Bundle, unverified
from harness.trust.history import History, Run
from harness.trust.keyfile import KeyFile
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Best, Manifest, Rescoring, Result, Status


def operator_keys(
    keyring: Keyring, history: History, manifest: Signed[Manifest], agreement: Signed[Agreement]
) -> KeySet:
    """The keys that sign a result under these terms."""
    operators = chain.operators(manifest.predicate, agreement.predicate)
    if agreement.predicate.self_run:
        return keyring.acting_as(operators)
    return keyring.acting_as([history.owner, *(party for party in operators[1:] if party in history.writers)])


def require_signed_terms(history: History, manifest: Signed[Manifest], agreement: Signed[Agreement]) -> None:
    Authority(*custodian_of(history, manifest.predicate.name)).open_pair(manifest.bundle, agreement.bundle)


def enter_result(
    writer: Writer, run: Run, counts: dict[str, Count] | None, evidence: bytes | None = None
) -> tuple[int, Verified]:
    """Sign a release, or a void run if there are no `counts`. Nothing else of the run gets here.

    If the run is a try, and its counts are not clearly better than the best, they go no further.
    """
    best = run.charge.terms.if_better
    status: Status = "void" if counts is None else "scored"
    if best and counts is not None and not policy.clearly_better(run.manifest.predicate, counts, best.counts):
        status, counts = "not_better", None
    attestation = _sign(writer, dataclasses.replace(run, status=status), counts, None)
    bundle = attestation.signed.bundle
    entry = entries.Finish(charge=run.position, status=status, attestation=bundle.id)
    position = writer.attest(entry, bundle.to_bytes(), evidence=evidence)
    return position, with_fate(writer.history, attestation)


def enter_rescore(
    writer: Writer, earlier: Run, rescoring: Rescoring, bits: int, counts: dict[str, Count], evidence: bytes
) -> int:
    """Sign an earlier run's release under the holdout's current manifest, and return its position."""
    disclosure = earlier.charge.disclosure.model_copy(update={"bits": bits})
    run = dataclasses.replace(
        earlier,
        charge=earlier.charge.model_copy(update={"disclosure": disclosure}),
        manifest=writer.history.holdout(earlier.charge.holdout).current,
    )
    bundle = _sign(writer, run, counts, rescoring).signed.bundle
    entry = entries.Rescore(of=rescoring.of, bits=bits, date=rescoring.date, attestation=bundle.id)
    return writer.attest(entry, bundle.to_bytes(), evidence=evidence)


def _sign(writer: Writer, run: Run, counts: dict[str, Count] | None, rescoring: Rescoring | None) -> Verified:
    manifest = run.manifest.predicate
    figures, unranked = (
        ({}, policy.VOID if run.status == "void" else policy.NOT_BETTER)
        if counts is None
        else policy.derived(tasks.get(manifest.task), counts, manifest.policy.gates)
    )
    key, rotations = custodian_of(writer.history, manifest.name)
    result = Result(
        **dict(run.charge.terms),
        holdout=manifest.name,
        task=manifest.task,
        sample=manifest.sample,
        status=run.status,
        disclosure=run.charge.disclosure.model_copy(update={"bits": run.bits}),
        counts=counts or {},
        figures=figures,
        unranked=unranked,
        log_key=writer.keys.party.log_key,
        manifest=run.manifest.bundle,
        agreement=run.agreement.bundle,
        rotations=rotations,
        rescoring=rescoring,
    )
    keys = operator_keys(writer.keyring, writer.history, run.manifest, run.agreement)
    return verify_attestation(keys.sign(run.charge.image, result), key)


def can_sign(keyring: Keyring, history: History, run: Run) -> bool:
    try:
        operator_keys(keyring, history, run.manifest, run.agreement)
    except BadInput:
        return False  # It is for someone else to sign, and reads as void meanwhile.
    return True


def deliver(ws: Workspace, ledger: Ledger, run: Run, out: files.StrPath) -> Verified:
    """Write a finished run's attestation to `out`."""
    assert run.attested_at is not None
    hand_over(ledger, run.attested_at, out)
    # Only now: while the file is there, repeating the command delivers this result and charges nothing.
    ws.progress_file(run.position).unlink(missing_ok=True)
    return stored(ledger, run.charge.holdout, run.attested_at)


def hand_over(ledger: Ledger, position: int, out: files.StrPath, *, again: bool = False) -> None:
    """With `again`, the very same files may be there already."""
    attachment = ledger.attachment(position)
    try:
        if not again:
            published.write_attachment(out, attachment)
            return
        write_once(Path(out), attachment.attestation)
        if attachment.proof:
            write_once(published.proof_path(out), attachment.proof)
    except HarnessError as error:
        raise type(error)(
            error.cause,
            f"The result is safe: write it out with `harness ledger export {position} --out FILE`.",
        ) from None


def write_once(path: Path, data: bytes) -> None:
    """An interrupted call may have left this very file, or an empty one. Any other is not overwritten."""
    if files.holds(path, b""):
        files.replace(path, data)
    elif not files.holds(path, data):
        files.create(path, data)


def released(ledger: Ledger, run: Run) -> Result:
    """What a finished run's attestation says. The ledger names that by its hash, so no signature is checked."""
    assert run.attested_at is not None
    bundle = Bundle.parse(ledger.attachment(run.attested_at).attestation)
    if bundle.id != run.attestation:
        raise CheckFailed(f"{ledger.path} was changed outside the harness.", "Restore it from a backup.")
    return unverified(bundle, Result).predicate


def best_of(ledger: Ledger, rivals: Sequence[Run]) -> Best | None:
    """What a try has to beat: the best of these results, and the latest of those that tie."""
    if not rivals:
        return None
    found = [Best(attestation=str(run.attestation), counts=released(ledger, run).counts) for run in rivals]
    return min(reversed(found), key=lambda each: policy.merit(rivals[0].manifest.predicate, each.counts))


def stored(ledger: Ledger, holdout: str, position: int) -> Verified:
    key, _ = custodian_of(ledger.read(), holdout)
    return with_fate(
        ledger.read(), verify_attestation(Bundle.parse(ledger.attachment(position).attestation), key)
    )


def with_fate(history: History, attestation: Verified) -> Verified:
    """A holdout's result that this ledger holds, with what has become of it."""
    result, position = attestation.result, history.attestations[attestation.id]
    assert isinstance(result, Result)
    [run] = (
        run for run in history.runs_of(result.holdout, result.organisation) if run.attested_at == position
    )
    return dataclasses.replace(attestation, fate=fate.fate_of(history, run, result))


def custodian_of(history: History, holdout: str) -> tuple[KeyFile, tuple[Bundle, ...]]:
    """The key file of the holdout's custodian, and the rotations that a result carries."""
    found = history.holdout(holdout)
    if found.custodian_key:
        return KeyFile(found.custodian_key), found.rotations
    return history.key_file, tuple(history.rotations)
