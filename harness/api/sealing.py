"""A holdout's life: `seal`, `reseal` and `retire`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import files, tasks
from harness.custody import holdout_folder, overlap, revisions, sealed
from harness.custody.ledger import Writer
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.disclosure.moments import DEFAULT_DEADLINE_S, MAX_DEADLINE_S, MIN_DEADLINE_S
from harness.disclosure.release import DEFAULT_ORGANISATIONS, LEVELS, Count, default_organisation_bits
from harness.errors import BadInput, NotReady
from harness.evaluation.asking import OnProgress, split_examples
from harness.fixtures.check import require_sealable
from harness.fixtures.columns import ColumnMap
from harness.fixtures.overlap import copied
from harness.fixtures.read import FixtureSet, read_fixtures
from harness.profile import Limits, Profile
from harness.tasks.base import AnyTask, provenance_mix
from harness.trust import entries
from harness.trust.budgets import Holdout
from harness.trust.bundle import Subject
from harness.trust.history import History
from harness.trust.policy import checked_bits, deadline_of, holdout_plan, level_named, plan_for
from harness.trust.statements import HOLDOUT_NAME, Manifest, Policy, today

if TYPE_CHECKING:
    from harness.evaluation.launch import Placement
_OVERLAP = "A fixture has one budget. Take those out, or change that holdout with `harness reseal`."


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A holdout's policy. What is left out takes its default, or on a reseal stays as it was."""

    allow_levels: Sequence[str] = ()
    """Levels beyond `standard` and `detailed`."""
    budget_bits: int | None = None
    """For all organisations together. Default: room for ten, each with the default budget."""
    deadline_s: float | None = None
    """The longest that a run may take, in seconds."""
    limits: Mapping[str, float | None] = field(default_factory=dict)
    """Fields of `Limits` to change."""
    gates: Mapping[str, float] = field(default_factory=dict)
    isolate: bool | None = None
    runtime: str | None = None
    shots: int | None = None
    judge: str | None = None
    """The judge's image, for a task that has one."""


@dataclass(frozen=True, slots=True)
class Sealed:
    manifest: Manifest
    folder: Path
    bits: dict[str, int]
    """The cost of a run at each allowed level."""
    organisation_bits: int
    """The default budget of an agreement."""
    bits_left: int


@dataclass(frozen=True, repr=False)
class _Contents:
    task: AnyTask
    fixtures: Sequence[Any]
    twins: int
    plaintext: bytes
    plaintext_hmac: str


@guarded
def seal(
    fixtures: files.StrPath | FixtureSet,
    *,
    name: str,
    rules: Rules | None = None,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    placement: "Placement | None" = None,
    on_progress: OnProgress | None = None,
) -> Sealed:
    """Encrypt fixtures as a new holdout, and sign its manifest and policy.

    A judge must first pass its trial, which `placement` and `on_progress` are for.
    """
    ws = Workspace.of(workspace)
    if not re.fullmatch(HOLDOUT_NAME, name):
        raise BadInput(f"{name!r} can't name a holdout.", "Use up to 64 letters, digits, dots and dashes.")
    with ws.ledger() as ledger:
        ws.keyring()  # Any prompt comes before the long read.
        found = _read(fixtures, encoding, columns)
        contents = _checked(found, allow_twins)
        policy = _policy(contents, None, rules or Rules())
        described = _described(contents, policy)
        _require_unused(ws, ledger.read(), name)  # Now too, since a trial can take minutes.
        trial = _trial(contents, policy, rules, placement, on_progress)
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


@guarded
def reseal(
    fixtures: files.StrPath | FixtureSet | None = None,
    *,
    name: str,
    rules: Rules | None = None,
    allow_twins: bool = False,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    placement: "Placement | None" = None,
    on_progress: OnProgress | None = None,
) -> Sealed:
    """Change a holdout's fixtures, its policy or both. Agreements and everything spent carry over.

    New fixtures or a new judge mean a new trial, as in `seal`.
    """
    if columns and fixtures is None:
        raise BadInput(
            "--column is for a file of fixtures, and none was named.", "Name one, or leave it out."
        )
    ws = Workspace.of(workspace)
    with ws.ledger() as ledger:
        ws.keyring()  # Any prompt comes before the long read.
        found = None if fixtures is None else _read(fixtures, encoding, columns)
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
            policy = _policy(contents, before.policy, rules or Rules())
            # Budgets and levels don't bear on how results compare; the rest of the policy does.
            same_terms = before.policy.model_copy(
                update={"deadline_s": deadline_of(before.policy)}
            ) == policy.model_copy(
                update={"budget_bits": before.policy.budget_bits, "levels": before.policy.levels}
            )
            described = _described(contents, policy)
            trial, judge = before.judge_trial, before.policy.judge
            if changed or (judge and policy.judge and judge.digest != policy.judge.digest):
                trial = _trial(contents, policy, rules, placement, on_progress)
            manifest = before.model_copy(
                update={
                    "judge_trial": trial,
                    "revision": before.revision + 1,
                    "edition": before.edition + (changed is not None or not same_terms),
                    "date": today(),
                    "policy": policy,
                    **described | {"sample": before.sample or described["sample"]},
                }
            )
            revisions.enter(ws, writer, manifest, contents.plaintext)
    return _finished(ws, holdout)


@guarded
def retire(holdout: str, *, workspace: Where = None) -> None:
    """End all runs on a holdout, for good. Its results stay valid and its files stay where they are."""
    ws = Workspace.of(workspace)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        writer.append_as_owner(entries.Retire(holdout=holdout, date=today()))


def _require_unused(ws: Workspace, history: History, name: str) -> None:
    if name in history.holdouts or (ws.holdout_folder(name) / holdout_folder.MANIFEST).exists():
        raise BadInput(
            f"A holdout called {name} already exists and will not be overwritten.",
            "Change it with `harness reseal`, or choose another name.",
        )


def _trial(
    contents: _Contents,
    policy: Policy,
    rules: Rules | None,
    placement: "Placement | None",
    on_progress: OnProgress | None,
) -> dict[str, Count] | None:
    if not policy.judge:
        return None
    from harness.evaluation.judge_trial import try_on_holdout
    from harness.evaluation.launch import Placement

    placement = placement or Placement()
    # One container grades every answer, even under `isolate`: no candidate takes part.
    runtime, waived = placement.runtime or policy.runtime or "runc", placement.allow_open_process_list
    profile = Profile(policy.limits, runtime, gpus=placement.gpus, process_list_waived=waived)
    given = rules.judge if rules else None
    return try_on_holdout(
        contents.task, policy.judge, given, contents.fixtures, profile, placement, on_progress
    )


def _read(source: files.StrPath | FixtureSet, encoding: str | None, columns: ColumnMap | None) -> FixtureSet:
    if isinstance(source, FixtureSet):
        return source
    return read_fixtures(source, encoding=encoding, columns=columns)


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


def _policy(contents: _Contents, before: Policy | None, rules: Rules) -> Policy:
    task = contents.task
    if rules.deadline_s is not None and not MIN_DEADLINE_S <= rules.deadline_s <= MAX_DEADLINE_S:
        raise BadInput(
            f"A deadline of {rules.deadline_s:g} s is out of range.",
            f"Choose from {MIN_DEADLINE_S} to {MAX_DEADLINE_S} seconds.",
        )
    before = before or Policy(
        levels=("standard", "detailed"),
        budget_bits=_default_budget(contents, rules),
        gates=dict(task.gates),
        **_default_sandbox(),
    )
    for gate, share in rules.gates.items():
        if gate not in task.gates or not 0 <= share <= 1:
            known = ", ".join(task.gates) or "none"
            raise BadInput(
                f"{gate}={share} is not a gate.", f"Give a share from 0 to 1; this task's gates: {known}."
            )
    levels = {*before.levels, *map(level_named, rules.allow_levels)}
    policy = Policy(
        levels=tuple(level for level in LEVELS if level in levels),
        budget_bits=before.budget_bits if rules.budget_bits is None else checked_bits(rules.budget_bits),
        gates={**before.gates, **rules.gates},
        limits=before.limits.changed(**rules.limits),
        isolate=before.isolate if rules.isolate is None else rules.isolate,
        runtime=rules.runtime or before.runtime,
        shots=before.shots if rules.shots is None else rules.shots,
        judge=_pinned(rules.judge) if rules.judge else before.judge,
        deadline_s=float(rules.deadline_s or deadline_of(before)),
    )
    if task.judge and not policy.judge:
        raise BadInput(f"A {task.name} holdout needs a judge.", "Name the judge's image with --judge.")
    if policy.judge and not task.judge:
        raise BadInput(f"The {task.name} task has no judge.", "Leave --judge out.")
    return policy


def _default_sandbox() -> dict[str, Any]:
    """gVisor if the engine here has it, since it hides a verifier's processes and the host's counters."""
    from harness.sandbox import host
    from harness.sandbox.engine import connect

    try:
        with connect() as engine:
            return {"limits": host.fit_defaults(engine, Limits()), "runtime": host.gvisor_runtime(engine)}
    except NotReady:
        return {"limits": Limits()}  # Sealing needs no engine.


def _default_budget(contents: _Contents, rules: Rules) -> int:
    task = contents.task
    scored, _ = split_examples(task, contents.fixtures, rules.shots or 0)
    standard = holdout_plan(task, task.sizes(scored), "standard", rules.deadline_s or DEFAULT_DEADLINE_S)
    return DEFAULT_ORGANISATIONS * default_organisation_bits(len(scored), standard)


def _pinned(image: str) -> Subject:
    from harness.sandbox.engine import connect
    from harness.sandbox.images import resolve

    found = resolve(connect(), image)
    return Subject.of(found.name, found.digest)


def _finished(ws: Workspace, holdout: Holdout) -> Sealed:
    manifest = holdout.manifest
    # Whoever sealed a file may now delete it, so prove that the copy on disk opens.
    sealed.open_plaintext(
        holdout_folder.locate(ws.holdout_folder(manifest.name), holdout.current), ws.keyring().identities
    )
    bits = {str(level): plan_for(manifest, level).bits for level in manifest.policy.levels}
    default = default_organisation_bits(manifest.fixtures, plan_for(manifest, "standard"))
    return Sealed(manifest, ws.holdout_folder(manifest.name), bits, default, holdout.left)
