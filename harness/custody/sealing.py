"""Sealing fixtures as a holdout, and retiring it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.custody import holdout_folder, overlap, reservations, revisions, sealed
from harness.custody.changes import Changes
from harness.custody.confirming import confirmed_write
from harness.custody.rules import Rules, SealingEngine, make_policy
from harness.custody.workspace import Workspace
from harness.disclosure.release import default_organisation_bits
from harness.errors import BadInput
from harness.fixtures.check import require_sealable
from harness.fixtures.overlap import copied
from harness.fixtures.read import FixtureSet
from harness.tasks.base import AnyTask, provenance_mix
from harness.tasks.examples import split_examples
from harness.trust import entries
from harness.trust.budgets import Holdout, run_bits, runs_and_bits
from harness.trust.history import History
from harness.trust.policy import plan_for
from harness.trust.statements import Manifest, Policy, today

OVERLAP = (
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
    changes: Changes | None = None
    """What a reseal changed."""
    dry_run: bool = False
    """Nothing was signed or written: this is how the holdout would stand."""


@dataclass(frozen=True, repr=False)
class Contents:
    task: AnyTask
    fixtures: Sequence[Any]
    twins: int
    plaintext: bytes
    plaintext_hmac: str

    @classmethod
    def of(cls, found: FixtureSet, twins: int) -> "Contents":
        return cls(found.task, found.fixtures, twins, *sealed.pack(found.fixtures, found.extras))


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
        contents = Contents.of(found, require_sealable(found, allow_twins=allow_twins))
        policy = make_policy(contents.task, contents.fixtures, None, rules, engine)
        fields = described(contents, policy)
        _require_unused(ws, ledger.read(), name)  # Fail early, since a trial can take minutes.
        # The trial gives up its turn on the engine before the ledger is locked.
        engine.try_model(policy, rules.model or None)
        trial = engine.try_judge(contents.task, policy, rules.judge, contents.fixtures)
        with revisions.revising(ws, ledger) as writer:
            _require_unused(ws, writer.history, name)
            overlap.require_apart(ws, writer.history, found, OVERLAP)
            manifest = Manifest(
                name=name,
                lineage=os.urandom(16).hex(),
                revision=1,
                edition=1,
                date=today(),
                policy=policy,
                custodian=writer.history.owner,
                judge_trial=trial,
                **fields,
            )
            holdout = revisions.enter(ws, writer, manifest, contents.plaintext)
    return finished(ws, holdout)


def retire(ws: Workspace, name: str, confirm: Callable[[str], None] | None) -> None:
    def describe(history: History) -> str:
        holdout = history.holdout(name)
        holdout.require_ours()
        ws.keyring().acting_as([history.owner])
        left = runs_and_bits(reservations.reserved_bits(holdout), run_bits(holdout.manifest))
        return (
            f"Retiring {name} can't be undone. Nothing can be run, resealed or rescored on it afterwards, "
            f"and its agreements lose the {left} that they have left. Its results stay valid."
        )

    with ws.ledger() as ledger, confirmed_write(ws, ledger, describe, confirm) as writer:
        writer.append_as_owner(entries.Retire(holdout=name, date=today()))


def _require_unused(ws: Workspace, history: History, name: str) -> None:
    if name in history.holdouts or (ws.holdout_folder(name) / holdout_folder.MANIFEST).exists():
        raise BadInput(
            f"A holdout called {name} already exists and will not be overwritten.",
            "Change it with `harness reseal`, or choose another name.",
        )


def described(contents: Contents, policy: Policy) -> dict[str, Any]:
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


def finished(ws: Workspace, holdout: Holdout) -> Sealed:
    # Whoever sealed a file may now delete it, so prove that the copy on disk opens.
    ciphertext = holdout_folder.locate(ws.holdout_folder(holdout.manifest.name), holdout.current)
    sealed.open_plaintext(ciphertext, ws.keyring().identities)
    return summary(ws, holdout.manifest, holdout.left)


def summary(ws: Workspace, manifest: Manifest, bits_left: int) -> Sealed:
    bits = {str(level): plan_for(manifest, level).bits for level in manifest.policy.levels}
    default = default_organisation_bits(manifest.fixtures, plan_for(manifest, "standard"))
    return Sealed(manifest, ws.holdout_folder(manifest.name), bits, default, bits_left)
