"""Sealing fixtures as a holdout, changing it, and retiring it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import tasks
from harness.custody import holdout_folder, overlap, revisions, sealed
from harness.custody.ledger import Writer
from harness.custody.rules import Rules, SealingEngine, make_policy, same_terms
from harness.custody.workspace import Workspace
from harness.disclosure.release import default_organisation_bits
from harness.errors import BadInput
from harness.fixtures.check import require_sealable
from harness.fixtures.overlap import copied
from harness.fixtures.read import FixtureSet
from harness.tasks.base import AnyTask, provenance_mix
from harness.tasks.examples import split_examples
from harness.trust import entries
from harness.trust.budgets import Holdout
from harness.trust.history import History
from harness.trust.policy import plan_for
from harness.trust.statements import Manifest, Policy, today

_OVERLAP = (
    "A fixture can be in only one holdout. Take those out, or change that holdout with `harness reseal`."
)


@dataclass(frozen=True, slots=True)
class Sealed:
    """A holdout as it stands after `seal` or `reseal`."""

    manifest: Manifest
    """Its signed description and policy."""
    folder: Path
    """Where its ciphertext and manifest are kept."""
    bits: dict[str, int]
    """The cost of a run at each allowed level."""
    organisation_bits: int
    """The default budget of an agreement."""
    bits_left: int
    """How much of the budget for all organisations is unspent."""


@dataclass(frozen=True, repr=False)
class _Contents:
    task: AnyTask
    fixtures: Sequence[Any]
    twins: int
    plaintext: bytes
    plaintext_hmac: str


def seal(
    ws: Workspace,
    name: str,
    read: Callable[[], FixtureSet],
    rules: Rules,
    engine: SealingEngine,
    *,
    allow_twins: bool,
) -> Sealed:
    with ws.ledger() as ledger:
        ws.keyring()  # Ask for the passphrase before the read, which can be slow.
        found = read()
        contents = _checked(found, allow_twins)
        policy = make_policy(contents.task, contents.fixtures, None, rules, engine)
        described = _described(contents, policy)
        _require_unused(ws, ledger.read(), name)  # Fail early, since a trial can take minutes.
        # The trial gives up its turn on the engine before the ledger is locked.
        trial = engine.try_judge(contents.task, policy, rules.judge, contents.fixtures)
        with revisions.revising(ws, ledger) as writer:
            _require_unused(ws, writer.history, name)
            overlap.require_apart(ws, writer.history, found, _OVERLAP)
            manifest = Manifest(
                name=name,
                lineage=os.urandom(16).hex(),
                revision=1,
                edition=1,
                date=today(),
                policy=policy,
                custodian=writer.history.owner,
                judge_trial=trial,
                **described,
            )
            holdout = revisions.enter(ws, writer, manifest, contents.plaintext)
    return _finished(ws, holdout)


def reseal(
    ws: Workspace,
    name: str,
    read: Callable[[], FixtureSet] | None,
    rules: Rules,
    engine: SealingEngine,
    *,
    allow_twins: bool,
) -> Sealed:
    """Without `read`, the fixtures stay as they are."""
    with ws.ledger() as ledger:
        ws.keyring()  # Ask for the passphrase before the read, which can be slow.
        found = read() if read else None
        changed = None if found is None else _checked(found, allow_twins)
        with revisions.revising(ws, ledger) as writer:
            holdout = writer.history.holdout(name)
            holdout.require_ours()
            before = holdout.manifest
            contents = changed or _as_sealed(ws, writer, holdout)
            if contents.task.name != before.task:
                raise BadInput(
                    f"{name} is a {before.task} holdout, and these are not.", "Seal them as a new one."
                )
            if found:
                overlap.require_apart(ws, writer.history, found, _OVERLAP, but=name)
            policy = make_policy(contents.task, contents.fixtures, before.policy, rules, engine)
            described = _described(contents, policy)
            trial, judge = before.judge_trial, before.policy.judge
            if changed or (judge and policy.judge and judge.digest != policy.judge.digest):
                # The ledger's lock comes before the engine's turn, as in `evaluate`, or the two could deadlock.
                trial = engine.try_judge(contents.task, policy, rules.judge, contents.fixtures)
            manifest = before.model_copy(
                update={
                    "judge_trial": trial,
                    "revision": before.revision + 1,
                    "edition": before.edition
                    + (changed is not None or not same_terms(before.policy, policy)),
                    "date": today(),
                    "policy": policy,
                    **described | {"sample": before.sample or described["sample"]},
                }
            )
            revisions.enter(ws, writer, manifest, contents.plaintext)
    return _finished(ws, holdout)


def retire(ws: Workspace, holdout: str) -> None:
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        writer.append_as_owner(entries.Retire(holdout=holdout, date=today()))


def _require_unused(ws: Workspace, history: History, name: str) -> None:
    if name in history.holdouts or (ws.holdout_folder(name) / holdout_folder.MANIFEST).exists():
        raise BadInput(
            f"A holdout called {name} already exists and will not be overwritten.",
            "Change it with `harness reseal`, or choose another name.",
        )


def _checked(found: FixtureSet, allow_twins: bool) -> _Contents:
    twins = require_sealable(found, allow_twins=allow_twins)
    return _Contents(found.task, found.fixtures, twins, *sealed.pack(found.fixtures, found.extras))


def _as_sealed(ws: Workspace, writer: Writer, holdout: Holdout) -> _Contents:
    manifest, task = holdout.manifest, tasks.get(holdout.manifest.task)
    ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), holdout.current)
    fixtures = sealed.open_fixtures(ciphertext, writer.keyring.identities, task)
    plaintext = revisions.plaintext_of(ws, writer, holdout)
    return _Contents(task, fixtures, manifest.twins, plaintext, manifest.plaintext_hmac)


def _described(contents: _Contents, policy: Policy) -> dict[str, Any]:
    """The manifest's fields that come from the fixtures."""
    task, fixtures = contents.task, contents.fixtures
    scored, _ = split_examples(task, fixtures, policy.shots)
    sizes = task.sizes(scored)
    if cause := task.too_thin(sizes):
        raise BadInput(cause, "Add fixtures: a smaller group can't be reported without exposing its members.")
    return {
        "task": task.name,
        "fixtures": len(scored),
        "sizes": sizes,
        "provenance": provenance_mix(scored),
        "twins": contents.twins,
        "plaintext_hmac": contents.plaintext_hmac,
        "sample": bool(copied(task, overlap.samples_of(task), fixtures)),
    }


def _finished(ws: Workspace, holdout: Holdout) -> Sealed:
    manifest = holdout.manifest
    # Whoever sealed a file may now delete it, so prove that the copy on disk opens.
    sealed.open_plaintext(
        holdout_folder.locate(ws.holdout_folder(manifest.name), holdout.current), ws.keyring().identities
    )
    bits = {str(level): plan_for(manifest, level).bits for level in manifest.policy.levels}
    default = default_organisation_bits(manifest.fixtures, plan_for(manifest, "standard"))
    return Sealed(manifest, ws.holdout_folder(manifest.name), bits, default, holdout.left)
