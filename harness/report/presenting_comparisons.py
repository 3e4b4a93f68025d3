"""Comparisons as flat tables, and as a notebook shows them."""

from collections.abc import Sequence
from dataclasses import asdict

from harness import tasks
from harness.custody.comparing import SignedComparison, SignedPair
from harness.presentable import Cell, Rows
from harness.public.comparison import Difference, PairedTest, ReleaseComparison, RunComparison
from harness.public.comparison_group import GroupComparison
from harness.public.released import band_text, figure_text
from harness.report import choosing, signed_comparison
from harness.report.notebook import Presented
from harness.tasks.views import Table, View, percent
from harness.trust.caveats import ON_TRUST, SAMPLE
from harness.trust.comparisons import VerifiedComparison

_CHANGES_SHOWN = 5
_NO_DIFFERENCE = "no difference is shown"
_BETTER = {"a": "A is better", "b": "B is better", "mixed": "each is better on some count"}


def runs_table(compared: RunComparison) -> Rows:
    """A row for each measure, and then for each measure of each group."""
    rows = [
        _run_row(name, None, None, compared.differences.get(name), compared.mcnemar.get(name))
        for name in {**compared.differences, **compared.mcnemar}
    ]
    for by, groups in compared.groups.items():
        for group, differences in groups.items():
            rows += [_run_row(name, by, group, difference, None) for name, difference in differences.items()]
    return rows


def _run_row(
    measure: str, by: str | None, group: str | None, difference: Difference | None, test: PairedTest | None
) -> dict[str, Cell]:
    return {
        "measure": measure,
        "by": by,
        "group": group,
        **(asdict(difference) if difference else dict.fromkeys(Difference.__dataclass_fields__)),
        **(asdict(test) if test else dict.fromkeys(PairedTest.__dataclass_fields__)),
    }


def runs(compared: RunComparison) -> Presented:
    title = tasks.get(compared.task).title

    def differences(caption: str, found: Sequence[tuple[str, Difference]]) -> Table:
        rows = [
            [
                name,
                percent(d.a),
                percent(d.b),
                _points(d.difference),
                f"{_points(d.low)} to {_points(d.high)}",
            ]
            for name, d in found
        ]
        return Table(caption, ["", "A", "B", "B - A, in points", "paired 95% interval"], rows)

    overall = [(title(name), difference) for name, difference in compared.differences.items()]
    changes = [[c.id, c.expected, c.a, c.b] for c in compared.changed[:_CHANGES_SHOWN]]
    note = f"{len(compared.changed):,} changed in all, and those that got worse come first."
    changed = Table("Fixtures that changed", ["id", "expected", "A", "B"], changes, note=note, prose=True)
    higher = [
        f"{title(name).lower()} is higher in {'A' if test.only_a > test.only_b else 'B'}"
        for name, test in compared.mcnemar.items()
        if test.differs
    ]
    return Presented(
        f"A is {compared.a}, and B is {compared.b}",
        higher or [_NO_DIFFERENCE],
        compared.notes,
        [
            differences(f"On {compared.fixtures:,} shared fixtures", overall),
            *_paired(compared, ", ".join(higher) or _NO_DIFFERENCE),
            *([changed] if changes else []),
        ],
        [
            differences(
                f"By {by}",
                [(f"{group}: {title(name)}", d) for group, of in groups.items() for name, d in of.items()],
            )
            for by, groups in compared.groups.items()
        ],
    )


def _paired(compared: RunComparison | ReleaseComparison, finding: str = "") -> list[View]:
    rows = [
        [tasks.get(compared.task).title(name), str(test.only_a), str(test.only_b), f"{test.adjusted_p:.2g}"]
        for name, test in compared.mcnemar.items()
    ]
    header = ["", "only in A", "only in B", "adjusted p"]
    return [Table("McNemar's exact test", header, rows, note=finding and _sentence(finding))] if rows else []


def releases_table(compared: ReleaseComparison) -> Rows:
    return [
        {
            "measure": test.name,
            **{f"a_{edge}": getattr(test.a, edge) for edge in ("low", "high")},
            **{f"b_{edge}": getattr(test.b, edge) for edge in ("low", "high")},
            "of": test.a.of,
            "p": test.p,
            "adjusted_p": test.adjusted_p,
            "better": test.better,
            "verified": compared.verified,
        }
        for test in compared.tests
    ]


def releases(compared: ReleaseComparison) -> Presented:
    title, finding = tasks.get(compared.task).title, _BETTER.get(compared.better or "", _NO_DIFFERENCE)
    rows = [
        [title(test.name), band_text(test.a), band_text(test.b), f"{test.adjusted_p:.2g}"]
        for test in compared.tests
    ]
    tested = Table("Worst-case McNemar test", ["", "A", "B", "adjusted p"], rows, note=_sentence(finding))
    return Presented(
        f"A is {compared.a}, and B is {compared.b}",
        [*([] if compared.verified else ["UNVERIFIED"]), finding],
        compared.notes,
        [tested, *_paired(compared)],
    )


def group_table(compared: GroupComparison) -> Rows:
    """A row for each pair and measure."""
    return [
        {"a": pair.a, "b": pair.b, "measure": measure, **asdict(outcome), "verified": compared.verified}
        for pair in compared.pairs
        for measure, outcome in pair.outcomes.items()
    ]


def group(compared: GroupComparison) -> Presented:
    task, conclusion = tasks.get(compared.task), choosing.conclusion(compared)
    rows = [
        [each.name, str(each.ranks or "unranked")]
        + [figure_text(each.figures[name]) if name in each.figures else "-" for name in task.headline]
        for each in compared.standings
    ]
    header = ["", "possible ranks", *map(task.title, task.headline)]
    clear = [[line] for found in choosing.findings(compared) for line in found.clear] or [["None."]]
    return Presented(
        f"{len(compared.results)} results on {compared.on}",
        [*(["UNVERIFIED"] if compared.verified is False else []), conclusion[0].removesuffix(".")],
        compared.notes,
        [
            Table(conclusion[0], header, rows, note=" ".join(conclusion[1:])),
            Table("Clearly better", [""], clear, note=choosing.method(compared), prose=True),
            Table("What this does not show", [""], [[limit] for limit in compared.limits], prose=True),
        ],
        compared.views,
    )


def signed_table(signed: SignedComparison | VerifiedComparison) -> Rows:
    """A row for each pair and measure."""
    return [
        {
            "a": signed_comparison.result_name(pair.a),
            "b": signed_comparison.result_name(pair.b),
            "measure": measure,
            "finding": finding,
            "among": pair.among,
        }
        for pair in _pairs(signed)
        for measure, finding in pair.findings.items()
    ]


def _pairs(signed: SignedComparison | VerifiedComparison) -> list[SignedPair]:
    if isinstance(signed, SignedComparison):
        return signed.pairs
    results, pairs = signed.comparison.results, signed.comparison.pairs
    return [SignedPair(results[p.a], results[p.b], dict(p.findings), p.among, not p.repeats) for p in pairs]


def signed(result: SignedComparison | VerifiedComparison) -> Presented:
    found = result.attestation if isinstance(result, SignedComparison) else result
    comparison, findings = found.comparison, signed_table(result)
    title = tasks.get(comparison.task).title
    rows = [
        [str(row["a"]), str(row["finding"]), str(row["b"]), title(str(row["measure"]))] for row in findings
    ]
    clear = sum(row["finding"] != "unclear" for row in findings)
    note = f"{signed_comparison.correction_text(comparison)} {signed_comparison.UNCLEAR}"
    return Presented(
        f"{len(comparison.results)} results on {comparison.holdout}",
        [*(["SAMPLE"] if comparison.sample else []), f"{clear} of {len(rows)} findings are clear"],
        [SAMPLE * comparison.sample, ON_TRUST * found.on_trust, (found.fate and found.fate.unranked) or ""],
        [Table("The exact paired test", ["", "is", "beside", "on"], rows, note=note, prose=True)],
    )


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
