"""What has become of a result. It is a function of the ledger, and is decided here alone.

The terminal, the board and the badge all ask this module, so they can't disagree.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness import tasks
from harness.disclosure.release import Counts
from harness.tasks.base import Standing
from harness.tasks.comparing import standard_bands
from harness.text import name_key
from harness.trust import policy
from harness.trust.confirmations import SecondRun
from harness.trust.history import History
from harness.trust.runs import Compared, Run
from harness.trust.statements import Manifest, PublicResult, Result, Withdrawal

Reason = Literal["void", "unfinished", "granted", "gate", "replaced", "withdrawn", "not_better"]
ResultAt = Callable[[int], Result | PublicResult]
"""The result whose attestation is named at this position of the ledger."""

_SENTENCES: dict[Reason, str] = {
    "void": policy.VOID,
    "not_better": policy.NOT_BETTER,
    "unfinished": "The run was charged and has no result, so it counts as void.",
    "granted": "A pilot had been given a copy of this holdout before this run.",
    "replaced": "A later run by the same organisation counts in its place.",
    "withdrawn": "The custodian withdrew it.",
}
_PRODUCT_REPLACED = "A later run of the same product counts in its place."


@dataclass(frozen=True, kw_only=True, slots=True)
class Fate:
    ranked: bool
    reason: Reason | None = None
    unranked: str | None = None
    """The reason as a sentence."""
    latest: bool = True
    """It is the last run of its organisation, or of its product, that counts on its board."""
    superseded: bool = False
    """The holdout has a later edition. This and the next two are marks: the result keeps its place."""
    retired: bool = False
    revoked: bool = False
    """Its agreement was revoked after the run."""
    rescored_as: int | None = None
    """The ledger entry that scores the same answers on a later edition, if there is one."""
    withdrawal: Withdrawal | None = None
    """The custodian's reason, if it was withdrawn."""
    awaits_import: bool = False
    """This is a pilot's own ledger, and the board is the custodian's."""
    second_runs: tuple[SecondRun, ...] = ()
    """What co-custodians found when they ran the image again. This too is a mark."""


def holdout_standing(manifest: Manifest, counts: Counts) -> Standing:
    """By standard bands: a finer level must buy no place, nor a way past a gate."""
    task = tasks.get(manifest.task)
    return task.standing(standard_bands(task, manifest.sizes, counts), manifest.policy.gates)


def public_standing(result: PublicResult) -> Standing:
    task = tasks.get(result.task)
    standing = task.standing(result.counts, task.gates)
    return Standing(standing.key, policy.ungraded(result.score) or standing.unranked)


def own_bar(result: Result | PublicResult, manifest: Manifest | None) -> str | None:
    """Why no ledger can rank this result, if its own file shows that."""
    if isinstance(result, PublicResult):
        return public_standing(result).unranked
    assert manifest
    if result.status != "scored":
        return _SENTENCES[result.status]
    return holdout_standing(manifest, result.counts).unranked


def board_of(run: Run) -> Hashable:
    return run.board


def public_board_of(result: PublicResult) -> Hashable:
    described = result.set
    return result.task, described.sha256, described.shots, described.judge and described.judge.digest


def fates(history: History, result_at: ResultAt) -> dict[int, Fate]:
    """Of every run, by the position of its charge, and of every public result and comparison, by its own."""
    public = {at: result for at in history.public_runs if isinstance(result := result_at(at), PublicResult)}
    of_runs = _run_fates(history, list(history.runs.values()), result_at)
    compared = {at: comparison_fate(each, of_runs) for at, each in history.comparisons.items()}
    return of_runs | compared | _public_fates(public, history.withdrawn_public)


def comparison_fate(compared: Compared, of_runs: Mapping[int, Fate]) -> Fate:
    """A comparison is ranked while all its results are. Each pair's findings stay true of those two results."""
    found = [(run, of_runs[run.position]) for run in compared.runs]
    run, gravest = min(found, key=lambda each: (not each[1].withdrawal, each[1].ranked))
    return replace(
        gravest,
        unranked=gravest.unranked and f"It holds {run}, which is not ranked. {gravest.unranked}",
        latest=all(fate.latest for _, fate in found),
        revoked=any(fate.revoked for _, fate in found),
        rescored_as=None,
    )


def fate_of(history: History, run: Run, result: Result) -> Fate:
    """Of one run, for which no other run's result is needed."""
    latest = _latest(history.runs_of(run.charge.holdout, run.charge.terms.organisation))
    return _run_fate(history, run, run.position in latest, lambda _: result)


def _run_fates(history: History, runs: Sequence[Run], result_at: ResultAt) -> dict[int, Fate]:
    latest = _latest(runs)
    return {run.position: _run_fate(history, run, run.position in latest, result_at) for run in runs}


def _latest(runs: Sequence[Run]) -> set[int]:
    # By number: a pilot chooses the order in which it hands results in.
    # A withdrawn run replaces nothing, so the one before it counts again. Nor does a try without counts.
    ordered = sorted((run for run in runs if run.replaces), key=lambda run: run.order)
    last = {(run.board, run.entrant): run for run in ordered}
    # A run that had been replaced stays replaced when it is rescored, even if its successor is not.
    # Otherwise a custodian could bring back an organisation's best run, or the one before a void run.
    latest, highest = set(), dict[Hashable, int]()
    for run in sorted(last.values(), key=lambda run: run.manifest.predicate.edition):
        terms = run.charge.terms
        account = run.charge.holdout, terms.operator, run.entrant
        highest[account] = max(terms.run, highest.get(account, 0))
        if not run.rescores or terms.run == highest[account]:
            latest.add(run.position)
    return latest


def _run_fate(history: History, run: Run, latest: bool, result_at: ResultAt) -> Fate:
    holdout, manifest, terms = history.holdout(run.charge.holdout), run.manifest.predicate, run.charge.terms
    reason: Reason | None = None
    gate = None
    if run.withdrawal:
        reason = "withdrawn"
    elif run.attested_at is None:
        reason = "unfinished"
    elif run.status != "scored":
        reason = run.status
    elif not latest:
        reason = "replaced"
    elif run.after_grant and terms.operator == "custodian":
        reason = "granted"
    elif gate := own_bar(result_at(run.attested_at), manifest):
        reason = "gate"
    sentence = (
        _PRODUCT_REPLACED if reason == "replaced" and run.product else reason and _SENTENCES.get(reason)
    )
    return Fate(
        ranked=reason is None,
        reason=reason,
        unranked=gate or sentence,
        latest=latest,
        superseded=manifest.edition < holdout.manifest.edition,
        retired=holdout.retired,
        revoked=run.agreement.predicate.number <= holdout.account(terms.organisation).revoked_through,
        rescored_as=run.rescored_as,
        withdrawal=run.withdrawal,
        awaits_import=holdout.custodian_key is not None,
        second_runs=tuple(map(SecondRun.of, history.confirmations_of(run))),
    )


def _public_fates(
    results: Mapping[int, PublicResult], withdrawn: Mapping[int, Withdrawal]
) -> dict[int, Fate]:
    standing = ((at, result) for at, result in results.items() if at not in withdrawn)
    latest = {
        *{(public_board_of(result), name_key(result.organisation)): at for at, result in standing}.values()
    }
    found = {}
    for at, result in results.items():
        if at in withdrawn:
            sentence = _SENTENCES["withdrawn"]
            found[at] = Fate(
                ranked=False, reason="withdrawn", unranked=sentence, latest=False, withdrawal=withdrawn[at]
            )
        elif at not in latest:
            found[at] = Fate(ranked=False, reason="replaced", unranked=_SENTENCES["replaced"], latest=False)
        elif gate := own_bar(result, None):
            found[at] = Fate(ranked=False, reason="gate", unranked=gate)
        else:
            found[at] = Fate(ranked=True)
    return found
