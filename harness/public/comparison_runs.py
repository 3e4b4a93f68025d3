"""Several run records, compared by paired tests on the fixtures that all of them share. No I/O."""

from collections.abc import Sequence
from typing import Any

from harness.errors import BadInput
from harness.public import comparison_group as group
from harness.public.comparison import run_notes, shared_entries
from harness.public.comparison_group import Contender, GroupComparison
from harness.public.comparison_limits import PUBLIC, general_limits
from harness.public.record import Record
from harness.public.released import headline_rates
from harness.public.significance import measures_in
from harness.stats.paired import Split, excess, paired_p
from harness.tasks.base import provenance_mix
from harness.trust import policy

_UNSIGNED = "That the runs happened as recorded: nobody signed these files."


def compare_records(
    records: Sequence[Record], names: Sequence[str], files: Sequence[str | None]
) -> GroupComparison:
    task, shared = records[0].task, shared_entries(records)
    # A fixture that one run's judge left ungraded says nothing of which run is better.
    rows = [(row, [task.case(row[0].fixture, entry.answer).credit for entry in row]) for row in shared]
    graded = [(row, [credit or 0.0 for credit in credits]) for row, credits in rows if None not in credits]
    fixtures = [row[0].fixture for row, _ in graded]
    answers = [[row[at].answer for row, _ in graded] for at in range(len(records))]
    sizes = task.sizes(fixtures)
    plan = policy.public_plan(task, sizes)
    counts = [plan.release(task.tally(fixtures, own)) for own in answers]
    if not (measures := measures_in(task, counts[0])):
        raise BadInput("The runs share no fixture that they can be tested on.", "Run them all on one set.")
    results = [
        Contender(
            name,
            record.origin.verifier.label,
            own,
            headline_rates(task, own),
            task.standing(own, task.gates).unranked,
            digest=record.origin.verifier.digest or None if record.origin.verifier.kind == "image" else None,
            file=file,
        )
        for name, file, record, own in zip(names, files, records, counts, strict=True)
    ]

    def only_against(a: int, b: int, names: list[str]) -> list[int]:
        """An answer with less credit is in every decisive count that one with more is in."""
        lost = [at for at, (_, credits) in enumerate(graded) if credits[a] < credits[b]]
        asked: list[Any] = [fixtures[at] for at in lost]
        ours, theirs = (task.tally(asked, [answers[side][at] for at in lost]) for side in (a, b))
        return [ours.get(name, 0) - theirs.get(name, 0) for name in names]

    def test(a: int, b: int, names: list[str]) -> tuple[float, bool]:
        group_sizes = (counts[a][name].of for name in names)
        splits = list(map(Split, only_against(a, b, names), only_against(b, a, names), group_sizes))
        return paired_p(splits), excess(splits) < 0

    outcomes = group.judge_pairs(task, results, test, "paired")
    results = group.with_ranks(results, outcomes, next(iter(measures)))
    scores = {name: record.score for name, record in zip(names, records, strict=True)}
    sets = " and ".join(dict.fromkeys(record.origin.set for record in records))
    return GroupComparison(
        task=task.name,
        on=f"{len(fixtures):,} scored fixtures of {sets}",
        verified=None,
        measures=list(measures),
        results=results,
        pairs=group.pairs_of(results, outcomes),
        notes=run_notes(records, names, len(shared)),
        limits=general_limits(task, list(measures), results, provenance_mix(fixtures), [PUBLIC, _UNSIGNED]),
        views=task.board_views(scores),
        across=task.across(scores),
    )
