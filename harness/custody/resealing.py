"""Changing a holdout's fixtures or policy: work out what would change, ask, and then enter it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from harness import tasks
from harness.custody import holdout_folder, overlap, reservations, revisions, sealed, sealing
from harness.custody.changes import (
    Changes,
    FixtureChanges,
    compare_fixtures,
    compare_policies,
    in_order_of,
    is_within,
)
from harness.custody.editions import open_as_set, open_edition
from harness.custody.ledger import Ledger
from harness.custody.rescorable import assess
from harness.custody.rules import Rules, SealingEngine, make_policy, same_terms
from harness.custody.sealing import Contents, Sealed
from harness.custody.workspace import Workspace
from harness.errors import BadInput, Refused
from harness.fixtures.check import require_sealable
from harness.fixtures.combine import combine
from harness.fixtures.read import FixtureSet
from harness.trust.budgets import Holdout, run_bits, runs_and_bits
from harness.trust.history import History
from harness.trust.policy import checked_bits
from harness.trust.statements import Manifest, today


@dataclass(frozen=True, kw_only=True, repr=False)
class Request:
    """What the custodian asked for. `harness.reseal` explains each field."""

    name: str
    replacing: Sequence[FixtureSet]
    adding: Sequence[FixtureSet]
    rules: Rules
    allow_twins: bool


@dataclass(frozen=True, repr=False)
class _Proposal:
    manifest: Manifest
    contents: Contents
    changes: Changes
    needs_trial: bool


def reseal(
    ws: Workspace,
    read: Callable[[], Request],
    engine: SealingEngine,
    *,
    dry_run: bool,
    confirm: Callable[[Changes], None] | None,
) -> Sealed:
    with ws.ledger() as ledger:
        keyring = ws.keyring()  # Ask for the passphrase before the read, which can be slow.
        request, agreed = read(), None
        # No lock is held during the question or a judge's trial, so both are checked again under the lock.
        while True:
            history = ledger.read()
            keyring.acting_as([history.owner])
            size, proposal = len(history.tree), _propose(ws, ledger, history, request, engine)
            manifest, contents, changes = proposal.manifest, proposal.contents, proposal.changes
            if dry_run:
                unspent = max(0, manifest.policy.budget_bits - history.holdout(request.name).spent)
                return replace(sealing.summary(ws, manifest, unspent), changes=changes, dry_run=True)
            if confirm and changes != agreed:
                confirm(changes)
                agreed = changes
            if any(setting.startswith("model") for setting in changes.policy):
                engine.try_model(manifest.policy, request.rules.model or None)
            if proposal.needs_trial:
                trial = engine.try_judge(
                    contents.task, manifest.policy, request.rules.judge, contents.fixtures
                )
                manifest = manifest.model_copy(update={"judge_trial": trial})
            with revisions.revising(ws, ledger) as writer:
                if len(writer.history.tree) != size:
                    again = _propose(ws, ledger, writer.history, request, engine)
                    if (again.changes, again.manifest.revision) != (changes, manifest.revision):
                        continue
                before = writer.history.holdout(request.name).manifest
                manifest = manifest.model_copy(update={"date": today()})
                holdout = revisions.enter(ws, writer, manifest, contents.plaintext)
                reservations.carry_runs_over(writer, holdout, before)
            return replace(sealing.finished(ws, holdout), changes=changes)


def _propose(
    ws: Workspace, ledger: Ledger, history: History, request: Request, engine: SealingEngine
) -> _Proposal:
    holdout = history.holdout(request.name)
    holdout.require_ours()
    before, given = holdout.manifest, bool(request.replacing or request.adding)
    contents, fixture_changes = (
        _new_contents(ws, history, holdout, request)
        if given
        else (_as_sealed(ws, holdout), FixtureChanges([], [], [], [], [], []))
    )
    policy = make_policy(contents.task, contents.fixtures, before.policy, request.rules, engine)
    described = sealing.described(contents, policy)
    new_edition = (
        not fixture_changes or fixture_changes.affect_results or not same_terms(before.policy, policy)
    )
    manifest = before.model_copy(
        update={
            "revision": before.revision + 1,
            "edition": before.edition + new_edition,
            "date": today(),
            "policy": policy,
            **described | {"sample": before.sample or described["sample"]},
        }
    )
    carried = reservations.bits_to_carry_over(holdout, manifest)
    promised = reservations.reserved_bits(holdout) + carried
    budget = _budget(holdout, manifest, request.rules, carried, promised)
    manifest = manifest.model_copy(update={"policy": policy.model_copy(update={"budget_bits": budget})})
    results = assess(ws, ledger, history, manifest, contents.fixtures) if new_edition else ()
    changes = Changes(
        holdout=before.name,
        edition=manifest.edition,
        new_edition=new_edition,
        fixtures=fixture_changes,
        policy=compare_policies(before.policy, policy),
        run_bits=(run_bits(before), run_bits(manifest)),
        budget_bits=(before.policy.budget_bits, budget),
        carried_bits=carried,
        unreserved_bits=max(0, budget - holdout.spent - promised),
        results=[earlier for earlier, _ in results],
        unfinished=_unfinished(history, before) if new_edition else [],
    )
    judge = before.policy.judge
    new_judge = bool(judge and policy.judge and judge.digest != policy.judge.digest)
    return _Proposal(manifest, contents, changes, needs_trial=given or new_judge)


def _unfinished(history: History, manifest: Manifest) -> list[str]:
    return [
        run.charge.terms.organisation
        for run in history.runs.values()
        if run.attested_at is None
        and (run.charge.holdout, run.manifest.predicate.edition) == (manifest.name, manifest.edition)
    ]


def _budget(holdout: Holdout, after: Manifest, rules: Rules, carried: int, promised: int) -> int:
    """The holdout's new budget. It grows by what is carried over, unless the custodian has set it."""
    grown = holdout.manifest.policy.budget_bits + carried
    if rules.budget_bits is None and rules.organisations is None:
        return checked_bits(grown)
    budget, needed = after.policy.budget_bits, holdout.spent + promised
    # Release 0.1.0 could promise more than a holdout had. Any budget that makes that no worse is accepted.
    if promised and budget < min(needed, grown):
        raise Refused(
            f"A budget of {budget} bits would break what is promised: {holdout.spent} bits are spent, and "
            f"agreements reserve {runs_and_bits(promised, run_bits(after))}.",
            f"Give a budget of at least {needed} bits, or first lower an agreement with `harness agree --runs` "
            "or end one with `harness revoke`.",
        )
    return budget


def _new_contents(
    ws: Workspace, history: History, holdout: Holdout, request: Request
) -> tuple[Contents, FixtureChanges | None]:
    before = holdout.manifest
    for part in (*request.replacing, *request.adding):
        if part.task.name != before.task:
            raise BadInput(
                f"{before.name} is a {before.task} holdout, and {part.name} holds {part.task.name} fixtures.",
                "Seal them as a new one.",
            )
    try:
        present = open_as_set(ws, holdout.current)
    except BadInput:
        if not request.replacing:
            raise
        present = None  # The custodian's own copy replaces a ciphertext that was lost.
    if request.replacing or not present:
        found = combine([*request.replacing, *request.adding])
    else:
        # A file that is in already is passed over, so that an interrupted command can be repeated.
        found = combine([present, *(part for part in request.adding if not is_within(part, present))])
    # Twins that were allowed before need no second permission.
    twins = require_sealable(found, allow_twins=request.allow_twins or before.twins > 0)
    if twins > before.twins and not request.allow_twins:
        require_sealable(found, allow_twins=False)
    overlap.require_apart(ws, history, found, sealing.OVERLAP, but=before.name)
    changes = compare_fixtures(present, found) if present else None
    if present and changes and not changes.affect_results:
        found = in_order_of(present, found)
    return Contents.of(found, twins), changes


def _as_sealed(ws: Workspace, holdout: Holdout) -> Contents:
    manifest = holdout.manifest
    ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), holdout.current)
    plaintext = sealed.open_plaintext(ciphertext, ws.keyring().identities)
    fixtures = open_edition(ws, holdout.current)
    return Contents(tasks.get(manifest.task), fixtures, manifest.twins, plaintext, manifest.plaintext_hmac)
