"""A comparison in plain words."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from harness import tasks
from harness.custody.comparing import SignedComparison
from harness.public.comparison import Difference, PairedTest, ReleaseComparison, RunComparison
from harness.public.comparison_group import GroupComparison
from harness.public.comparison_releases import compare_attested, names_of
from harness.public.released import count_rate, figure_text
from harness.public.saved import StatedComparison
from harness.report import signed_comparison
from harness.report.choosing import findings, group_text
from harness.report.terminal import columns, render
from harness.tasks.base import AnyTask
from harness.tasks.views import Table, percent
from harness.text import counted, excerpt

_NO_DIFFERENCE = "No difference is shown at the 5% level, which does not prove the two equal."
_FINDINGS = {
    "a": "A is better.",
    "b": "B is better.",
    "mixed": "Each is better on some count, so neither is better overall.",
    None: _NO_DIFFERENCE,
}


def summary(compared: RunComparison | ReleaseComparison | GroupComparison, show: int = 20) -> str:
    """`show` is how many changed fixtures to list."""
    if isinstance(compared, GroupComparison):
        return group_text(compared)
    task = tasks.get(compared.task)
    body = _runs(task, compared, show) if isinstance(compared, RunComparison) else _releases(task, compared)
    parts = ["\n".join(compared.notes), columns([["A", compared.a], ["B", compared.b]], indent=""), *body]
    return "\n\n".join(filter(None, parts))


def signed_json(signed: SignedComparison, files: Sequence[Path]) -> dict[str, object]:
    """What `compare --sign --json` prints. A pair's `a` and `b` are the files as they were given."""
    names = combinations(names_of(signed.results), 2)
    pairs = [
        {"a": a, "b": b, "names": both, **pair.findings, "among": pair.among, "new": pair.new}
        for (a, b), both, pair in zip(combinations(files, 2), names, signed.pairs, strict=True)
    ]
    kept = {name: getattr(signed, name) for name in ("results", "bits", "new", "entry", "file")}
    return {"kind": "signed", "pairs": pairs, **kept, "id": signed.attestation.id}


def signed_text(signed: SignedComparison) -> str:
    done = (
        f"Signed a comparison of {len(signed.results)} results, for {counted(signed.bits, 'bit')}."
        if signed.new
        else "These results were compared before, so this is that comparison, at no charge."
    )
    page = "For a page to choose by, give `harness report` this file and the results."
    named = findings(compare_attested([], [StatedComparison.of(signed.attestation)]))
    clear = "\n".join(line for each in named for line in each.clear) or "No pair differs clearly."
    summed_up = signed_comparison.summary(signed.attestation)
    return "\n\n".join([done, clear, summed_up, f"Wrote {signed.file}. {page}"])


def _runs(task: AnyTask, compared: RunComparison, show: int) -> list[str]:
    rows = [
        [
            task.title(name),
            percent(d.a),
            percent(d.b),
            _points(d.difference),
            f"{_points(d.low)} to {_points(d.high)}",
        ]
        for name, d in compared.differences.items()
    ]
    title = f"On {compared.fixtures:,} shared fixtures"
    table = Table(title, ["", "A", "B", "B - A, in points", "paired 95% interval"], rows)
    changed = compared.changed
    worse, better = sum(c.gain < 0 for c in changed), sum(c.gain > 0 for c in changed)
    listed = [
        [
            "worse" if change.gain < 0 else "better" if change.gain else "same credit",
            excerpt(change.id, 60),
            excerpt(change.group, 30),
            f"expected {excerpt(change.expected, 30)}",
            f"{excerpt(change.a, 30)} -> {excerpt(change.b, 30)}",
        ]
        for change in changed[:show]
    ]
    lines = [
        f"Fixtures changed in B: {len(changed):,} ({worse:,} worse, {better:,} better)",
        columns(listed),
        f"  {len(changed) - show:,} more: add --show N, or --json." if len(changed) > show else "",
    ]
    tables = [table] * bool(rows) + [_by_group(task, compared, by) for by in compared.groups]
    return [render(tables), *_paired(task, compared.mcnemar), "\n".join(filter(None, lines))]


def _by_group(task: AnyTask, compared: RunComparison, by: str) -> Table:
    """Between runs with different numbers of shots, it shows the gain from the examples, whichever run is B."""
    fewer, more = sorted(compared.shots)
    sign = -1 if compared.shots[0] > compared.shots[1] else 1
    title = f"B - A by {by}" if fewer == more else f"Few-shot gain by {by}: {more} shots less {fewer}"
    groups = compared.groups[by]
    names = list(dict.fromkeys(name for figures in groups.values() for name in figures))

    def cell(found: Difference) -> str:
        low, high = sorted((sign * found.low, sign * found.high))
        return f"{_points(sign * found.difference)} ({_points(low)} to {_points(high)})"

    rows = [[group, *(cell(own[n]) if n in own else "-" for n in names)] for group, own in groups.items()]
    return Table(
        f"{title}, in points (paired 95% interval, uncorrected)", ["", *map(task.title, names)], rows
    )


def _releases(task: AnyTask, compared: ReleaseComparison) -> list[str]:
    rows = [
        [
            task.title(t.name),
            figure_text(count_rate(t.a)),
            figure_text(count_rate(t.b)),
            _p(t.p),
            _p(t.adjusted_p),
            (t.better or "-").upper(),
        ]
        for t in compared.tests
    ]
    if (ranking := compared.ranking) and ranking.adjusted_p not in (None, compared.tests[0].p):
        label = "Mean of the groups" if "/" in compared.tests[0].name else "The first, by its right answers"
        side = {"better": "A", "worse": "B"}.get(ranking.finding, "-")
        rows.append([label, "", "", _p(ranking.adjusted_p or 0), "", side])
    table = Table(
        "Worst-case McNemar test", ["", "A", "B", "p at most", "adjusted for groups", "better"], rows
    )
    finding = f"{_FINDINGS[compared.better]} This follows from the released counts, and costs no bits."
    if not compared.mcnemar and not all(test.better for test in compared.tests):
        finding += "\nWhoever ran them can sign a sharper test, on the stored answers: add --sign --out FILE."
    return [render([table]), finding, *_paired(task, compared.mcnemar)]


def _paired(task: AnyTask, tests: dict[str, PairedTest]) -> list[str]:
    if not tests:
        return []
    rows = [
        [task.title(n), str(t.only_a), str(t.only_b), _p(t.p), _p(t.adjusted_p)] for n, t in tests.items()
    ]
    higher = [
        f"{task.title(name)}: higher in {'A' if test.only_a > test.only_b else 'B'}."
        for name, test in tests.items()
        if test.differs
    ]
    table = Table("McNemar's exact test", ["", "only in A", "only in B", "p", "Holm-adjusted"], rows)
    return [render([table]), " ".join(["The runs differ.", *higher]) if higher else _NO_DIFFERENCE]


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def _p(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
