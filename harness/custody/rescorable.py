"""Which results of earlier editions can be scored again, and at what price.

The answer follows from the ledger, the fixtures and each run's release. Nothing else that a verifier did
may bear on it, since anyone can see which results were rescored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from harness import tasks
from harness.custody.editions import editions_of, open_edition
from harness.custody.evidence import Evidence, open_evidence
from harness.custody.ledger import Ledger
from harness.custody.workspace import Workspace
from harness.disclosure.release import Count
from harness.disclosure.rescoring import rescore_bits
from harness.errors import BadInput, Refused
from harness.tasks.changes import Correspondence, pair, request_key
from harness.tasks.examples import split_examples
from harness.text import counted
from harness.trust import policy, rescores
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, unverified
from harness.trust.history import History, Run
from harness.trust.statements import Manifest, Result


@dataclass(frozen=True, slots=True)
class EarlierResult:
    """An organisation's latest result on an earlier edition, and whether it can be scored again."""

    organisation: str
    """Whose result it is."""
    run: int
    """Its number among that organisation's runs."""
    edition: int
    """The edition that it was scored on."""
    bits: int | None
    """What a rescore costs the holdout, or None if there can be none."""
    reason: str | None
    """Why it can't be rescored, or None if it can."""
    product: str | None = None
    """Which of the organisation's products it is of, if its agreement names any."""


@dataclass(frozen=True, repr=False)
class Rescorable:
    """All that is needed to score one run again."""

    run: Run
    attestation: str
    counts: dict[str, Count]
    evidence: Evidence[Any]
    correspondence: Correspondence
    changed: int
    bits: int


def assess(
    ws: Workspace, ledger: Ledger, history: History, manifest: Manifest, fixtures: Sequence[Any]
) -> Iterator[tuple[EarlierResult, Rescorable | None]]:
    """For each organisation or product with a result before this manifest's edition and none on it.

    The manifest may not be entered yet.
    """
    holdout = history.holdout(manifest.name)
    correspond = cache(lambda edition: _correspond(ws, holdout, edition, manifest, fixtures))
    by_entrant: dict[tuple[str, str], list[Run]] = {}
    for organisation in holdout.organisations:
        # A try that was not better released no counts, so it has none to correct, and must not gain any.
        for run in history.runs_of(manifest.name, organisation):
            if run.replaces:
                by_entrant.setdefault(run.entrant, []).append(run)
    for runs in by_entrant.values():
        organisation, product = runs[-1].charge.terms.organisation, runs[-1].product
        scored = [run for run in runs if run.status == "scored"]
        if not scored or any(run.manifest.predicate.edition == manifest.edition for run in runs):
            continue
        number = max(run.charge.terms.run for run in scored)
        if any(run.charge.terms.run > number for run in runs):
            reason = (
                "Its latest run is void, and an earlier one does not take its place unless that is withdrawn."
            )
            yield (
                EarlierResult(
                    organisation, number, scored[-1].manifest.predicate.edition, None, reason, product
                ),
                None,
            )
            continue
        # The newest scoring comes first. An older one may still have fixtures that were taken out and put back.
        scorings = [run for run in reversed(scored) if run.charge.terms.run == number]
        attempts = ((run, _prepare(ws, ledger, run, manifest, correspond)) for run in scorings)
        run, found = next(attempts)
        if isinstance(found, str):
            run, found = next((each for each in attempts if not isinstance(each[1], str)), (run, found))
        edition = run.manifest.predicate.edition
        if isinstance(found, str):
            yield EarlierResult(organisation, number, edition, None, found, product), None
        else:
            yield EarlierResult(organisation, number, edition, found.bits, None, product), found


def _prepare(
    ws: Workspace,
    ledger: Ledger,
    run: Run,
    manifest: Manifest,
    correspond: Callable[[int], Correspondence | str],
) -> Rescorable | str:
    """What a rescore of this run needs, or the reason that there can be none."""
    if reason := _changed_terms(run, manifest):
        return reason
    before, level = run.manifest.predicate, run.charge.disclosure.level
    correspondence = correspond(before.edition)
    if isinstance(correspondence, str):
        return correspondence
    if obstacle := rescores.obstacle(run.original.manifest.predicate, manifest):
        return f"Since it ran, {obstacle}."
    assert run.attested_at is not None
    if not (stored := ledger.evidence(run.attested_at)):
        return "The ledger does not have its evidence."
    task = correspondence.task
    if not (evidence := open_evidence(stored, ws.keyring(), task)):
        return "Its evidence is not encrypted to these keys, or is damaged."
    bundle = Bundle.parse(ledger.attachment(run.attested_at).attestation)
    counts = unverified(bundle, Result).predicate.counts
    # Evidence is not signed. What a run stored always passes this check, whatever its verifier answered.
    if (
        ledger.read().attestations.get(bundle.id) != run.attested_at
        or not len(evidence.answers) == len(evidence.faults) == len(correspondence.before)
        or policy.plan_for(before, level).release(task.tally(correspondence.before, evidence.answers))
        != counts
    ):
        return "Its evidence does not give the counts that were signed."
    changed = correspondence.changed(level)
    bits = rescore_bits(policy.plan_for(manifest, level), counts, changed)
    return Rescorable(run, bundle.id, counts, evidence, correspondence, changed, bits)


def _changed_terms(run: Run, manifest: Manifest) -> str | None:
    terms, before, after = run.charge.terms, run.manifest.predicate.policy, manifest.policy
    if terms.operator == "pilot":
        return "It is a pilot's result, and its answers are on the pilot's machine."
    if policy.deadline_of(before) != policy.deadline_of(after):
        return "The deadline has changed."
    try:
        policy.require_allowed(
            manifest, run.agreement.predicate, run.charge.disclosure.level, terms.sandbox, terms.date
        )
    except Refused:
        return "The policy now requires another sandbox than the one that it ran in."
    return None


def _correspond(
    ws: Workspace, holdout: Holdout, edition: int, manifest: Manifest, fixtures: Sequence[Any]
) -> Correspondence | str:
    """Match the fixtures by what was sent for each, or say why some have no stored answer."""
    task, signed = tasks.get(manifest.task), editions_of(holdout)[edition]
    try:
        earlier = open_edition(ws, signed)
    except BadInput as error:
        return f"Edition {edition} can't be opened. {error.cause}"
    before, shown_before = split_examples(task, earlier, signed.predicate.policy.shots)
    after, shown_after = split_examples(task, fixtures, manifest.policy.shots)

    def paired(*, with_examples: bool, with_judge: bool) -> list[int | None]:
        old = request_key(task, shown_before if with_examples else (), with_judge=with_judge)
        new = request_key(task, shown_after if with_examples else (), with_judge=with_judge)
        return pair(list(map(old, before)), list(map(new, after)))

    sources = paired(with_examples=True, with_judge=True)
    if None not in sources:
        return Correspondence(task, before, after, [at for at in sources if at is not None])
    if unasked := paired(with_examples=False, with_judge=False).count(None):
        return (
            f"It has no answer to {counted(unasked, 'fixture')}, added or reworded since edition {edition}."
        )
    if unasked := paired(with_examples=True, with_judge=False).count(None):
        return f"The worked examples of {counted(unasked, 'fixture')} have changed since edition {edition}."
    return (
        f"The reference, or something else that the judge is sent, has changed for "
        f"{counted(sources.count(None), 'fixture')} since edition {edition}."
    )
