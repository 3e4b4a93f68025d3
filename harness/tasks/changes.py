"""How two versions of a set correspond, and how far the difference can move a released count.

All of it but `Correspondence.carry` follows from the fixtures alone, so it shows nothing of any run.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from operator import attrgetter
from typing import Any

from harness.disclosure.release import Level
from harness.models import to_bytes
from harness.tasks import _groups
from harness.tasks.base import AnyTask, Fixture, Sizes

Key = Callable[[Any], Hashable]


def scored_fields(task: AnyTask) -> Key:
    """A fixture's fields on which a question or a release can depend. Its id and notes are not among them."""
    left_out = {*Fixture.__dataclass_fields__, *task.unscored}
    return attrgetter(*(name for name in task.fixture_type.__dataclass_fields__ if name not in left_out))


def request_key(task: AnyTask, examples: Sequence[Any] = (), *, with_judge: bool = False) -> Key:
    """A digest of what the verifier is sent for a fixture, and optionally of what its judge is sent."""
    judge = task.judge if with_judge else None
    # A judge's rehearsal is its real request, with the fixture's reference in place of an answer.
    return lambda fixture: sha256(
        to_bytes([task.question(fixture, examples), judge and judge.rehearsal(fixture)])
    ).digest()


def pair(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[int | None]:
    """For each key in `after`, a position in `before` that has the same key. No position is used twice."""
    unused: dict[Hashable, list[int]] = defaultdict(list)
    for position in reversed(range(len(before))):
        unused[before[position]].append(position)
    return [found.pop() if (found := unused.get(key)) else None for key in after]


@dataclass(frozen=True, repr=False)
class Correspondence:
    """Two editions' scored fixtures, where everything in the later one was also asked in the earlier."""

    task: AnyTask
    before: Sequence[Any]
    after: Sequence[Any]
    sources: Sequence[int]
    """For each fixture of `after`, its position in `before`."""

    def changed(self, level: Level) -> int:
        """How many fixtures can count differently. No count that both releases have moves by more."""
        task, fields = self.task, scored_fields(self.task)
        repooled = set(_repooled(task, task.sizes(self.before), task.sizes(self.after), level))

        def counts_the_same(old: Any, new: Any) -> bool:
            if fields(old) != fields(new):
                return False
            groups = task.sizes([new]) if repooled else {}
            return not any(groups[grouping].get(name) for grouping, name in repooled)

        pairs = zip(self.sources, self.after, strict=True)
        return len(self.before) - sum(counts_the_same(self.before[at], new) for at, new in pairs)

    def carry(self, answers: Sequence[Any]) -> list[Any]:
        """The earlier edition's answers, as a run on the later one would have stored the same replies."""
        task = self.task
        return [
            None if answers[at] is None else task.settle(new, _as_replied(task, self.before[at], answers[at]))
            for at, new in zip(self.sources, self.after, strict=True)
        ]


def _repooled(task: AnyTask, before: Sizes, after: Sizes, level: Level) -> Iterator[tuple[str, str]]:
    """The groups that joined or left a count of several small groups, each with its way of grouping.

    One corrected fixture can take a group across the size at which it is pooled, and all of it then moves.
    """
    released = {
        (name.partition("/")[2], chain.size) for chain in task.chains(before, level) for name in chain.names
    }
    for grouping, sizes in before.items():
        now = _groups.pool(after[grouping])
        for name, members in _groups.pool(sizes).items():
            if name in now and (name, sum(sizes[member] for member in members)) in released:
                yield from ((grouping, member) for member in {*members} ^ {*now[name]})


def _as_replied(task: AnyTask, fixture: Any, settled: Any) -> Any:
    """Undo `settle`. It only reorders a fixture's options, so repeating it leads back to where it began."""
    cycle = [settled]
    while (following := task.settle(fixture, cycle[-1])) not in cycle:
        cycle.append(following)
    return cycle[-1]
