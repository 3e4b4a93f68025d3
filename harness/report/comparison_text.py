"""A comparison in plain words."""

from harness import tasks
from harness.public.comparison import PairedTest, ReleaseComparison, RunComparison
from harness.report.attestation import band_text
from harness.report.terminal import columns, render
from harness.tasks.base import AnyTask
from harness.tasks.views import Table, percent
from harness.text import excerpt

_NO_DIFFERENCE = "No difference is shown at the 5% level, which does not prove the two equal."
_FINDINGS = {
    "a": "A is better.",
    "b": "B is better.",
    "mixed": "Each is better on some count, so neither is better overall.",
    None: _NO_DIFFERENCE,
}


def summary(compared: RunComparison | ReleaseComparison, show: int = 20) -> str:
    """`show` is how many changed fixtures to list."""
    task = tasks.get(compared.task)
    body = _runs(task, compared, show) if isinstance(compared, RunComparison) else _releases(task, compared)
    parts = ["\n".join(compared.notes), columns([["A", compared.a], ["B", compared.b]], indent=""), *body]
    return "\n\n".join(filter(None, parts))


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
    return [render([table]) if rows else "", *_paired(task, compared.mcnemar), "\n".join(filter(None, lines))]


def _releases(task: AnyTask, compared: ReleaseComparison) -> list[str]:
    rows = [
        [
            task.title(t.name),
            band_text(t.a),
            band_text(t.b),
            _p(t.p),
            _p(t.adjusted_p),
            (t.better or "-").upper(),
        ]
        for t in compared.tests
    ]
    table = Table(
        "Worst-case McNemar test", ["", "A", "B", "p at most", "adjusted for groups", "better"], rows
    )
    finding = f"{_FINDINGS[compared.better]} This follows from the released counts, and costs no bits."
    return [render([table]), finding, *_paired(task, compared.mcnemar)]


def _paired(task: AnyTask, tests: dict[str, PairedTest]) -> list[str]:
    if not tests:
        return []
    rows = [
        [task.title(n), str(t.only_a), str(t.only_b), _p(t.p), _p(t.adjusted_p)] for n, t in tests.items()
    ]
    findings = [
        f"{task.title(name)}: higher in {'A' if test.only_a > test.only_b else 'B'}."
        for name, test in tests.items()
        if test.differs
    ]
    table = Table("McNemar's exact test", ["", "only in A", "only in B", "p", "Holm-adjusted"], rows)
    return [render([table]), " ".join(["The runs differ.", *findings]) if findings else _NO_DIFFERENCE]


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def _p(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
