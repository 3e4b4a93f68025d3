"""A holdout's policy, made from the rules that its custodian gives and the defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from harness.disclosure.moments import DEFAULT_DEADLINE_S, MAX_DEADLINE_S, MIN_DEADLINE_S
from harness.disclosure.release import DEFAULT_ORGANISATIONS, LEVELS, Count, default_organisation_bits
from harness.errors import BadInput
from harness.profile import Limits, ModelImage, ModelLimits
from harness.tasks.base import AnyTask
from harness.tasks.examples import split_examples
from harness.trust.bundle import Subject
from harness.trust.policy import checked_bits, deadline_of, holdout_plan, level_named
from harness.trust.statements import Policy


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A holdout's policy. What is left out takes its default, or on a reseal stays as it was."""

    allow_levels: Sequence[str] = ()
    """Levels beyond `standard` and `detailed`."""
    budget_bits: int | None = None
    """For all organisations together. Default: room for ten, each with the default budget."""
    organisations: int | None = None
    """Sets that budget as room for this many organisations, each with the default budget."""
    deadline_s: float | None = None
    """The longest that a run may take, in seconds."""
    limits: Mapping[str, float | None] = field(default_factory=dict)
    """The fields of `Limits` to change, by name."""
    gates: Mapping[str, float] = field(default_factory=dict)
    """The task's gates to change, each as a share from 0 to 1. A result that misses a gate is not ranked."""
    isolate: bool | None = None
    """Whether each fixture gets a fresh container."""
    runtime: str | None = None
    """The container runtime. Default: gVisor if this machine's engine has it."""
    shots: int | None = None
    """How many worked examples go with each question. They are not scored."""
    judge: str | None = None
    """The judge's image, for a task that has one."""
    model: str | Literal[False] | None = None
    """The image of a language model for verifiers to ask. False takes a holdout's model away."""
    model_limits: Mapping[str, float | None] = field(default_factory=dict)
    """The model's limits to change: `calls` and `tokens` for each fixture, `timeout_s` and `memory_mb`."""


class SealingEngine(Protocol):
    """What sealing needs from a Docker engine. The caller supplies it, since this package runs no containers."""

    def default_sandbox(self) -> tuple[Limits, str | None]:
        """The limits and the runtime that a new holdout gets."""

    def pin(self, image: str) -> Subject:
        """An image's name and config digest."""

    def try_model(self, policy: Policy, given: str | None) -> None:
        """Refuse the policy's model, if it has one, unless it answers. `given` is the user's name for it."""

    def try_judge(
        self, task: AnyTask, policy: Policy, given: str | None, fixtures: Sequence[Any]
    ) -> dict[str, Count] | None:
        """The counts from the trial of the policy's judge, if it has one. `given` is the user's name for it."""


def make_policy(
    task: AnyTask, fixtures: Sequence[Any], before: Policy | None, rules: Rules, engine: SealingEngine
) -> Policy:
    """The policy `before`, or else the default one, with these rules applied."""
    if rules.deadline_s is not None and not MIN_DEADLINE_S <= rules.deadline_s <= MAX_DEADLINE_S:
        raise BadInput(
            f"A deadline of {rules.deadline_s:g} s is out of range.",
            f"Choose from {MIN_DEADLINE_S} to {MAX_DEADLINE_S} seconds.",
        )
    if rules.organisations is not None and rules.budget_bits is not None:
        raise BadInput(
            "--organisations and --budget-bits both set the holdout's budget.", "Give one of them."
        )
    if rules.organisations is not None and rules.organisations < 1:
        raise BadInput(f"--organisations {rules.organisations} leaves room for nobody.", "Give 1 or more.")
    before = before or _default_policy(task, fixtures, rules, engine)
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
        judge=engine.pin(rules.judge) if rules.judge else before.judge,
        deadline_s=float(rules.deadline_s or deadline_of(before)),
        model=_model(before.model, rules, engine),
    )
    if task.judge and not policy.judge:
        raise BadInput(f"A {task.name} holdout needs a judge.", "Name the judge's image with --judge.")
    if policy.judge and not task.judge:
        raise BadInput(f"The {task.name} task has no judge.", "Leave --judge out.")
    if rules.organisations:
        each = _organisation_bits(task, fixtures, policy.shots, deadline_of(policy), bool(policy.model))
        return policy.model_copy(update={"budget_bits": checked_bits(rules.organisations * each)})
    return policy


def same_terms(before: Policy, after: Policy) -> bool:
    """Whether results under the two policies can be compared. Only budgets and levels may differ."""
    # A judge or a model is known by its digest, whatever its image is called.
    if before.model and after.model:
        after = after.model_copy(update={"model": replace(after.model, name=before.model.name)})
    same_judge = (before.judge and before.judge.digest) == (after.judge and after.judge.digest)
    return same_judge and before.model_copy(update={"deadline_s": deadline_of(before)}) == after.model_copy(
        update={"budget_bits": before.budget_bits, "levels": before.levels, "judge": before.judge}
    )


def _model(before: ModelImage | None, rules: Rules, engine: SealingEngine) -> ModelImage | None:
    if rules.model:
        if "://" in rules.model:
            raise BadInput(
                "A holdout's model can't be an endpoint, which would see its fixtures.",
                "Name the image of a model, such as one built from images/llm.",
            )
        image = engine.pin(rules.model)
        limits = before.limits if before else ModelLimits(memory_mb=engine.default_sandbox()[0].memory_mb)
        before = ModelImage("image", image.name, image.reference, limits)
    if before and rules.model is not False:
        return replace(before, limits=before.limits.changed(**rules.model_limits))
    if any(value is not None for value in rules.model_limits.values()):
        raise BadInput("The holdout has no model to apply its --model-… options to.", "Add --model IMAGE.")
    return None


def _organisation_bits(
    task: AnyTask, fixtures: Sequence[Any], shots: int, deadline_s: float, has_model: bool
) -> int:
    scored, _ = split_examples(task, fixtures, shots)
    return default_organisation_bits(
        len(scored), holdout_plan(task, task.sizes(scored), "standard", deadline_s, has_model=has_model)
    )


def _default_policy(task: AnyTask, fixtures: Sequence[Any], rules: Rules, engine: SealingEngine) -> Policy:
    deadline_s = rules.deadline_s or DEFAULT_DEADLINE_S
    each = _organisation_bits(task, fixtures, rules.shots or 0, deadline_s, bool(rules.model))
    limits, runtime = engine.default_sandbox()
    return Policy(
        levels=("standard", "detailed"),
        budget_bits=DEFAULT_ORGANISATIONS * each,
        gates=dict(task.gates),
        limits=limits,
        runtime=runtime,
    )
