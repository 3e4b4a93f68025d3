"""What a manifest and an agreement allow. The ledger asks before a run, and `verify` asks again after."""

import datetime
from dataclasses import replace
from typing import Any

from harness import tasks
from harness.disclosure import moments
from harness.disclosure.comparison import comparison_bits
from harness.disclosure.derived import Interval
from harness.disclosure.if_better import TryPrices
from harness.disclosure.release import LEVELS, Counts, Level, Plan
from harness.errors import BadInput, Refused
from harness.profile import Profile
from harness.tasks import comparing
from harness.tasks.base import AnyTask, Gates, Sizes
from harness.text import excerpt, name_key
from harness.trust.statements import MAX_BITS, Agreement, Disclosure, Manifest, Policy, Result, Status

VOID = "The run is void: it was charged and not finished."
NOT_BETTER = "The try was not clearly better than the best result before it, so it released no counts."


def level_named(name: str) -> Level:
    for level in LEVELS:
        if level == name.strip().lower():
            return level
    raise BadInput(f"There is no level called {name!r}.", f"The levels are {', '.join(LEVELS)}.")


def checked_bits(bits: int) -> int:
    if not 0 <= bits <= MAX_BITS:
        raise BadInput(f"A budget of {bits} bits is out of range.", f"Choose from 0 to {MAX_BITS}.")
    return bits


def deadline_of(policy: Policy) -> float:
    return policy.deadline_s or moments.DEFAULT_DEADLINE_S


def holdout_plan(
    task: AnyTask, sizes: Sizes, level: Level, deadline_s: float | None, *, has_model: bool = False
) -> Plan:
    """With no deadline, the plan covers the counts alone."""
    # A verifier can make its model fail, as it can a judge, and either failure allows the same one stop.
    endings = moments.endings(deadline_s, judged=has_model or task.judge is not None) if deadline_s else 1
    return Plan.for_holdout(task.chains(sizes, level), level, endings)


def plan_for(manifest: Manifest, level: Level) -> Plan:
    task, has_model = tasks.get(manifest.task), manifest.policy.model is not None
    return holdout_plan(task, manifest.sizes, level, deadline_of(manifest.policy), has_model=has_model)


def price(manifest: Manifest, level: Level, *, timed: bool = True) -> Disclosure:
    """What a run costs.

    Release 0.1.0 did not charge for a run's timing. Its price (not `timed`) holds only under a
    manifest that it wrote, which has no deadline.
    """
    deadline_s = deadline_of(manifest.policy) if timed else manifest.policy.deadline_s
    has_model = manifest.policy.model is not None
    plan = holdout_plan(tasks.get(manifest.task), manifest.sizes, level, deadline_s, has_model=has_model)
    return Disclosure(level=level, bits=plan.bits, deadline_s=deadline_s)


def try_prices(manifest: Manifest, level: Level = "standard") -> TryPrices:
    return TryPrices.of(plan_for(manifest, level))


def try_price(manifest: Manifest, level: Level, status: Status = "void") -> Disclosure:
    """What a try with `--if-better` costs if it ends so. Until it has ended, it counts as void."""
    prices = try_prices(manifest, level)
    bits = prices.not_better if status == "not_better" else prices.otherwise
    return Disclosure(level=level, bits=bits, deadline_s=deadline_of(manifest.policy))


def fits_budget(result: Result, manifest: Manifest, agreement: Agreement) -> bool:
    """Only a ledger knows what the earlier runs cost, so each is taken at the least that it can have."""
    grant = agreement.self_run
    not_better = result.earlier_not_better or 0
    earlier = result.run - 1 - not_better - (grant.carried_runs if grant else 0)
    from_here = result.runs_allowed - result.run + 1
    if agreement.cheapest_run_bits:
        least = agreement.cheapest_run_bits
    elif manifest.revision == 1 or (grant and agreement.number == 1):
        least = price(manifest, "standard", timed=False).bits
    elif manifest.edition == 1:  # An earlier revision may have had the price of release 0.1.0.
        least = holdout_plan(tasks.get(manifest.task), manifest.sizes, "standard", None).bits
    else:
        least = 1
    needed = (grant.carried_bits if grant else 0) + earlier * least
    prices = try_prices(manifest, result.disclosure.level)
    # Earlier tries may have had another deadline, or have been paid for by what a grant carries.
    if (agreement.number if grant else manifest.revision) == 1:
        needed += not_better * prices.not_better
    if result.if_better:
        needed += (from_here - 1) * prices.not_better + prices.otherwise
    else:
        needed += from_here * result.disclosure.bits
    return earlier >= 0 and from_here >= 1 and needed <= agreement.budget_bits


def clearly_better(manifest: Manifest, counts: Counts, best: Counts) -> bool:
    task = tasks.get(manifest.task)
    return comparing.clearly_better(task, manifest.sizes, manifest.policy.gates, counts, best)


def merit(manifest: Manifest, counts: Counts) -> tuple[float, ...]:
    """Of several results, the best has the lowest."""
    return comparing.merit(tasks.get(manifest.task), manifest.sizes, manifest.policy.gates, counts)


def measures(manifest: Manifest) -> list[str]:
    """What a signed comparison has a finding on, for each pair."""
    return list(comparing.measures(tasks.get(manifest.task), manifest.sizes))


def comparison_price(manifest: Manifest, new_pairs: int) -> int:
    return comparison_bits(new_pairs * len(measures(manifest)))


def product_named(agreement: Agreement, name: str | None) -> str:
    """The agreement's own spelling of one of its products. If it has only one, that needs no naming."""
    products = agreement.products or ()
    if name is None and len(products) == 1:
        return products[0]
    for product in products:
        if name is not None and name_key(product) == name_key(name):
            return product
    listed = ", ".join(f'"{excerpt(product, 200)}"' for product in products)
    fault = "this run is of none of them" if name is None else f'"{excerpt(name, 200)}" is not among them'
    raise Refused(
        f"The agreement with {agreement.organisation} names the products {listed}, and {fault}.",
        "Name one with --product. The custodian can change the list with `harness agree --product`.",
    )


def require_product(agreement: Agreement, name: str) -> None:
    """Under an agreement that names products, a result is published under one of those names."""
    if agreement.products and (agreed := product_named(agreement, name)) != name:
        raise Refused(
            f'The agreement with {agreement.organisation} spells this product "{excerpt(agreed, 200)}".',
            "Submit again with `harness submit`, under the present agreement.",
        )


def public_plan(task: AnyTask, sizes: Sizes) -> Plan:
    return Plan.for_public_set(task.public_chains(sizes))


def derived(task: AnyTask, counts: Counts, gates: Gates) -> tuple[dict[str, Interval], str | None]:
    """A scored release's intervals, and why it is unranked if it is."""
    return task.figures(counts), task.standing(counts, gates).unranked


def public_derived(
    task: AnyTask, counts: Counts, score: dict[str, Any]
) -> tuple[dict[str, Interval], str | None]:
    figures, unranked = derived(task, counts, task.gates)
    return figures, ungraded(score) or unranked


def ungraded(score: dict[str, Any]) -> str | None:
    return "The judge left some answers ungraded." if score.get("ungraded") else None


def profile_for(policy: Policy, *, isolate: bool, runtime: str | None, gpus: str | None) -> Profile:
    """An operator can add to what the policy requires, and can't change its limits."""
    runtime = runtime or policy.runtime or "runc"
    return Profile(policy.limits, runtime, isolate or policy.isolate, gpus, model=policy.model)


def require_in_force(agreement: Agreement, date: datetime.date) -> None:
    if date > agreement.expires:
        raise Refused(
            f"The agreement with {agreement.organisation} expired on {agreement.expires} (UTC).",
            "The custodian can renew it with `harness agree`.",
        )
    if date < agreement.date:
        raise Refused(
            f"The date {date} is before the agreement's, {agreement.date}.", "Check this machine's clock."
        )


def require_allowed(
    manifest: Manifest, agreement: Agreement, level: Level, sandbox: Profile, date: datetime.date
) -> None:
    require_in_force(agreement, date)
    policy = manifest.policy
    if level not in policy.levels:
        raise Refused(
            f"The holdout {manifest.name} does not allow the level {level}.",
            f"Choose from: {', '.join(policy.levels)}.",
        )
    required = profile_for(policy, isolate=sandbox.isolate, runtime=sandbox.runtime, gpus=sandbox.gpus)
    if sandbox != replace(
        required, runtime=policy.runtime or sandbox.runtime, process_list_waived=sandbox.process_list_waived
    ):
        wanted = profile_for(policy, isolate=False, runtime=None, gpus=None)
        raise Refused(
            f"The sandbox is not the one that the policy of {manifest.name} requires ({wanted.describe()}).",
            "Leave the sandbox options out, and the policy's apply.",
        )
