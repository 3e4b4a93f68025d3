"""What a reseal changes, as ids and counts. No fixture's text or label is in it."""

from dataclasses import dataclass
from typing import Any

from harness.custody.rescorable import EarlierResult
from harness.fixtures.read import FixtureSet, plain_spelling
from harness.models import to_builtins
from harness.tasks.changes import pair, request_key, scored_fields
from harness.trust.policy import deadline_of
from harness.trust.statements import Policy


@dataclass(frozen=True, slots=True)
class FixtureChanges:
    """The ids of the fixtures that a reseal changes. Fixtures are matched by what a verifier is asked."""

    relabelled: list[str]
    """The same question, with another label."""
    regrouped: list[str]
    """The same question and label, with a change to another field that is scored, such as the category."""
    reworded: list[str]
    """The same id, with another question."""
    added: list[str]
    """New fixtures."""
    removed: list[str]
    """Fixtures that are taken out."""
    annotated: list[str]
    """A change only to what is never sent or scored: the id, a note or one of the custodian's own columns."""

    @property
    def affect_results(self) -> bool:
        """Whether results from before and after can't be compared."""
        return any((self.relabelled, self.regrouped, self.reworded, self.added, self.removed))


@dataclass(frozen=True, slots=True)
class Changes:
    """What a reseal changes."""

    holdout: str
    """The holdout's name."""
    edition: int
    """The edition afterwards."""
    new_edition: bool
    """Whether that edition is new, and so starts with an empty board."""
    fixtures: FixtureChanges | None
    """None if the present fixtures are lost or damaged, and so can't be compared."""
    policy: dict[str, tuple[Any, Any]]
    """Each setting that changes, with its value before and after."""
    run_bits: tuple[int, int]
    """The price of a standard run, before and after."""
    budget_bits: tuple[int, int]
    """The holdout's budget, before and after."""
    carried_bits: int
    """How much is added to the agreements, so that a higher price costs them no run."""
    unreserved_bits: int
    """How much of the budget is neither spent nor promised afterwards. Rescoring is paid from it."""
    results: list[EarlierResult]
    """If the edition is new: each organisation's latest result, and whether it can be rescored."""
    unfinished: list[str]
    """If the edition is new: the organisations with an unfinished run, which can then no longer be resumed."""


def compare_fixtures(before: FixtureSet, after: FixtureSet) -> FixtureChanges:
    task, changes = after.task, FixtureChanges([], [], [], [], [], [])
    fields, asked = scored_fields(task), request_key(task)
    sources = pair(list(map(fields, before.fixtures)), list(map(fields, after.fixtures)))
    for position, at in enumerate(sources):
        row = after.fixtures[position], after.extras.get(position)
        if at is not None and (before.fixtures[at], before.extras.get(at)) != row:
            changes.annotated.append(after.fixtures[position].id)
    kept = set(sources)
    gone = [fixture for at, fixture in enumerate(before.fixtures) if at not in kept]
    fresh = [position for position, at in enumerate(sources) if at is None]
    same_question = pair(list(map(asked, gone)), [asked(after.fixtures[position]) for position in fresh])
    still_asked = set(same_question)
    removed = {fixture.id: fixture for at, fixture in enumerate(gone) if at not in still_asked}
    # An id that was given by position names the same fixture only if no row has moved.
    in_place = all(at in (None, position) for position, at in enumerate(sources))
    for position, at in zip(fresh, same_question, strict=True):
        fixture = after.fixtures[position]
        if at is not None:
            same_label = getattr(gone[at], task.label) == getattr(fixture, task.label)
            (changes.regrouped if same_label else changes.relabelled).append(fixture.id)
        elif (in_place or position not in after.unnamed) and removed.pop(fixture.id, None):
            changes.reworded.append(fixture.id)
        else:
            changes.added.append(fixture.id)
    changes.removed.extend(removed)
    return changes


def in_order_of(before: FixtureSet, after: FixtureSet) -> FixtureSet:
    """The same fixtures, put back in their sealed order, which an edition's stored answers follow."""
    fields = scored_fields(after.task)
    order = pair(list(map(fields, after.fixtures)), list(map(fields, before.fixtures)))
    return after.subset([position for position in order if position is not None])


def is_within(part: FixtureSet, whole: FixtureSet) -> bool:
    """Whether every row of `part` is in `whole` already, with its notes and own columns."""
    if part.task.name != whole.task.name:
        return False
    sources = pair(*(list(map(request_key(whole.task), each.fixtures)) for each in (whole, part)))
    for position, at in enumerate(sources):
        if at is None:
            return False
        ours, theirs = _row(part, position), _row(whole, at)
        # Adding it named its unnamed rows afresh, and may have respelt its groups as the holdout does.
        for name in (*(["id"] if position in part.unnamed else []), *part.task.groups):
            ours[name], theirs[name] = (
                "" if name == "id" else plain_spelling(row.get(name, "")) for row in (ours, theirs)
            )
        if ours != theirs:
            return False
    return True


def compare_policies(before: Policy, after: Policy) -> dict[str, tuple[Any, Any]]:
    old, new = _settings(before), _settings(after)
    return {name: (old.get(name), value) for name, value in new.items() if old.get(name) != value}


def _settings(policy: Policy) -> dict[str, Any]:
    """A policy as a flat mapping. The budget is left out, since `Changes` shows it apart."""
    settings: dict[str, Any] = to_builtins(policy)
    del settings["budget_bits"]
    settings |= settings.pop("limits")
    settings |= {f"gate {name}": share for name, share in settings.pop("gates").items()}
    model = settings.pop("model", None) or {"digest": None, "limits": {}}
    settings |= {"model": model["digest"]} | {
        f"model {name}": value for name, value in model["limits"].items()
    }
    return settings | {"deadline_s": deadline_of(policy), "judge": policy.judge and policy.judge.reference}


def _row(fixture_set: FixtureSet, position: int) -> dict[str, Any]:
    return {**fixture_set.extras.get(position, {}), **to_builtins(fixture_set.fixtures[position])}
