"""What a reseal or a rescore will do, and did, in plain words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from harness.fixtures.records import listed
from harness.text import counted, excerpt

if TYPE_CHECKING:
    from harness.custody.changes import Changes
    from harness.custody.rescorable import EarlierResult
    from harness.custody.rescoring import Rescored

_MOST_IDS = 20


def changes_text(changes: "Changes") -> str:
    details = [*_fixture_lines(changes), *_terms_lines(changes)]
    lines = [f"Resealing {changes.holdout} changes:", *(f"  {line}" for line in details)]
    if not details:
        lines = [f"Resealing {changes.holdout} changes no fixture and no setting."]
    if changes.carried_bits:
        lines.append(
            f"Agreements get {counted(changes.carried_bits, 'more bit')}, so that each keeps the runs it has left."
        )
    if changes.budget_bits[1] > changes.budget_bits[0]:
        lines.append(
            f"A higher budget lets the teams together learn more of the holdout, up to {changes.budget_bits[1]} "
            "bits, and so fit their verifiers to it more closely. What they learn can't be taken back."
        )
    if not changes.new_edition:
        return "\n".join([*lines, f"It stays edition {changes.edition}, and keeps its board."])
    lines.append(f"This starts edition {changes.edition}, with an empty board. Earlier results stay valid.")
    lines += _result_lines(changes.results)
    if changes.unfinished:
        lines.append(
            f"A run of {listed(changes.unfinished)} is paid for and unfinished, and can't be resumed on a new "
            "edition. If it was interrupted, repeat its `harness evaluate` first."
        )
    if possible := [each.bits for each in changes.results if each.bits is not None]:
        lines.append(
            f"`harness rescore` can then put {counted(len(possible), 'result')} on it, at no cost to any team. "
            f"That takes {counted(sum(possible), 'bit')}, and the holdout will have {changes.unreserved_bits} "
            "that are not promised."
        )
    return "\n".join(lines)


def rescore_plan_text(holdout: str, edition: int, results: Sequence["EarlierResult"], reason: str) -> str:
    prices = [each.bits for each in results if each.bits is not None]
    return "\n".join(
        [
            f"This signs {counted(len(prices), 'result')} on edition {edition} of {holdout}, from stored answers.",
            *_result_lines(results),
            f"It takes {counted(sum(prices), 'bit')} from the holdout's budget, for good, and none from any team's.",
            f"Each result will state this reason in public: {reason}",
        ]
    )


def rescored_text(done: "Rescored") -> str:
    where = f"edition {done.edition} of {done.holdout}"
    lines = [
        f"Rescored {counted(len(done.rescored), 'result')} on {where}, for {counted(done.bits, 'bit')} of the "
        "holdout's budget."
        if done.rescored
        else f"No result was rescored on {where}, and nothing was spent."
    ]
    for results, state in ((done.rescored, "rescored"), (done.already_rescored, "was already rescored")):
        for each in results:
            written = f", in {each.file}" if each.file else ""
            lines.append(f"  Run {each.run} of {each.organisation}: {state} as entry {each.entry}{written}.")
    lines += _result_lines(done.skipped)
    if done.rescored:
        lines.append("Run `harness publish` to put them on the board.")
    return "\n".join(lines)


def _fixture_lines(changes: "Changes") -> Iterator[str]:
    if not (fixtures := changes.fixtures):
        yield "All fixtures: the sealed ones can't be opened, so the new ones can't be compared with them"
        return
    for title, ids in (
        ("Labels corrected", fixtures.relabelled),
        ("Groups or other scored fields changed", fixtures.regrouped),
        ("Fixtures reworded", fixtures.reworded),
        ("Fixtures added", fixtures.added),
        ("Fixtures removed", fixtures.removed),
        ("Only ids, notes or your own columns changed", fixtures.annotated),
    ):
        if ids:
            yield f"{title}: {len(ids):,} ({listed([excerpt(each, 40) for each in ids], _MOST_IDS)})"


def _terms_lines(changes: "Changes") -> Iterator[str]:
    for name, (before, after) in changes.policy.items():
        yield f"Policy, {name}: from {_setting(before)} to {_setting(after)}"
    for title, (before, after) in (
        ("Price of a standard run", changes.run_bits),
        ("Holdout's budget", changes.budget_bits),
    ):
        if before != after:
            yield f"{title}: from {before} to {after} bits"


def _setting(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:.10g}" if isinstance(value, float) else "none" if value is None else str(value).lower()


def _result_lines(results: Sequence["EarlierResult"]) -> Iterator[str]:
    for each in results:
        verdict = (
            f"can't be rescored. {each.reason}"
            if each.bits is None
            else f"can be rescored, for {counted(each.bits, 'bit')}."
        )
        yield f"  Run {each.run} of {each.organisation}: {verdict}"
