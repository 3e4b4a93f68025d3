"""Signing results on a holdout's current edition from the stored answers of earlier runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import files, published
from harness.custody import reservations, results
from harness.custody.editions import open_edition, require_holder
from harness.custody.evidence import seal_evidence
from harness.custody.ledger import Ledger, Writer
from harness.custody.rescorable import EarlierResult, Rescorable, assess
from harness.custody.workspace import Workspace
from harness.disclosure.release import Count
from harness.errors import HarnessError
from harness.trust import policy
from harness.trust.bundle import Bundle, unverified
from harness.trust.history import History, Run
from harness.trust.statements import Rescoring, Result, today


@dataclass(frozen=True, slots=True)
class RescoredResult:
    """A result on the current edition that was made from an earlier run's answers."""

    organisation: str
    """Whose result it is."""
    run: int
    """The number of the run that gave the answers."""
    entry: int
    """Its position in the ledger, for `harness ledger export`."""
    bits: int
    """What it cost the holdout."""
    counts: dict[str, Count]
    """What it releases."""
    file: Path | None
    """Where its attestation was written, if a folder was named."""


@dataclass(frozen=True, slots=True)
class Rescored:
    """What `rescore` did."""

    holdout: str
    """The holdout's name."""
    edition: int
    """The edition that the new results are on."""
    rescored: list[RescoredResult]
    """The results that this call signed."""
    already_rescored: list[RescoredResult]
    """Those that an earlier call had signed on this edition."""
    skipped: list[EarlierResult]
    """The results that can't be rescored, each with its reason."""
    bits: int
    """What this call took from the holdout's budget. No organisation was charged."""


def rescore(
    ws: Workspace,
    name: str,
    reason: str,
    out: Path | None,
    confirm: Callable[[int, list[EarlierResult]], None] | None,
) -> Rescored:
    """`confirm` hears the edition and what would be rescored on it."""
    with ws.ledger() as ledger:
        keyring, agreed = ws.keyring(), None
        entered: list[int] | None = None
        # No lock is held while someone reads the question, so the plan is made again if the ledger has grown.
        while entered is None:
            history = ledger.read()
            size, edition = len(history.tree), history.holdout(name).manifest.edition
            earlier, due = _plan(ws, ledger, history, name)
            if due and confirm and agreed != (edition, earlier):
                confirm(edition, earlier)
                agreed = edition, earlier
            if out:
                files.check_writable(files.make_folder(out) / _file_name(size, ""))
            with ledger.write(keyring) as writer:
                if len(writer.history.tree) == size:
                    entered = [_enter(writer, each, reason) for each in due]
        # Those of an earlier call are written out too, since it may have been killed before it could.
        found = [
            _deliver(ledger, run, out)
            for run in writer.history.runs.values()
            if run.rescores
            and not run.withdrawal
            and (run.charge.holdout, run.manifest.predicate.edition) == (name, edition)
        ]
    return Rescored(
        name,
        edition,
        [each for each in found if each.entry in entered],
        [each for each in found if each.entry not in entered],
        [each for each in earlier if each.reason],
        sum(each.bits for each in due),
    )


def _plan(
    ws: Workspace, ledger: Ledger, history: History, name: str
) -> tuple[list[EarlierResult], list[Rescorable]]:
    """Either all that can be rescored is affordable or nothing is done, so that no team is favoured."""
    holdout = history.holdout(name)
    holdout.require_ours()
    require_holder(holdout.manifest, ws.keyring(), "evidence")
    assessed = list(assess(ws, ledger, history, holdout.manifest, open_edition(ws, holdout.current)))
    due = [found for _, found in assessed if found]
    reservations.require_unreserved(holdout, sum(each.bits for each in due), "Rescoring costs")
    return [earlier for earlier, _ in assessed], due


def _enter(writer: Writer, due: Rescorable, reason: str) -> int:
    manifest = writer.history.holdout(due.run.charge.holdout).manifest
    task, fixtures = due.correspondence.task, due.correspondence.after
    answers = due.correspondence.carry(due.evidence.answers)
    faults = [due.evidence.faults[at] for at in due.correspondence.sources]
    counts = policy.plan_for(manifest, due.run.charge.disclosure.level).release(task.tally(fixtures, answers))
    rescoring = Rescoring(
        of=due.attestation, counts=due.counts, changed=due.changed, reason=reason, date=today()
    )
    evidence = seal_evidence(answers, faults, manifest.holders)
    return results.enter_rescore(writer, due.run, rescoring, due.bits, counts, evidence)


def _deliver(ledger: Ledger, run: Run, out: Path | None) -> RescoredResult:
    terms, attachment = run.charge.terms, ledger.attachment(run.position)
    path = out and out / _file_name(run.position, terms.organisation)
    if path:
        assert attachment.proof
        try:
            results.write_once(path, attachment.attestation)
            results.write_once(published.proof_path(path), attachment.proof)
        except HarnessError as error:
            raise type(error)(
                error.cause, "The results are safe in the ledger. Repeat the command to write them out."
            ) from None
    counts = unverified(Bundle.parse(attachment.attestation), Result).predicate.counts
    return RescoredResult(
        terms.organisation, terms.run, run.position, run.charge.disclosure.bits, counts, path
    )


def _file_name(position: int, organisation: str) -> str:
    return "-".join([*re.findall(r"\w+", organisation[:40]), "rescore", f"{position}.json"])
