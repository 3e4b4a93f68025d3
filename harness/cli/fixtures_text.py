"""The results of the `fixtures` commands, in words."""

from collections.abc import Iterable, Mapping

import harness
from harness.text import excerpt


def _counts(counts: Mapping[str, int]) -> str:
    from harness.fixtures.records import listed

    return listed([f"{n:,} {excerpt(name, 40)}" for name, n in counts.items()], 20) or "none"


def _by_grouping(sizes: Mapping[str, Mapping[str, int]]) -> Iterable[str]:
    return (f"  {by.replace('_', ' ')}: {_counts(groups)}" for by, groups in sizes.items() if groups)


def written(result: "harness.WrittenSet") -> str:
    return (
        f"Wrote {result.fixtures:,} fixtures to {result.path} ({_counts(next(iter(result.sizes.values())))})."
    )


def checked(result: "harness.FixtureCheck") -> str:
    from harness.disclosure.release import MIN_GROUP
    from harness.report.terminal import columns

    lines = [f"{result.path}: {result.fixtures:,} fixtures of the {result.task} task"]
    lines += _by_grouping({**result.sizes, "provenance": result.provenance})
    if result.thin_groups:
        lines += ["", f"Thin groups (under {MIN_GROUP}, so never released on their own)"]
        lines += _by_grouping(result.thin_groups)
    if all(problem.kind != "thin" for problem in result.problems):
        rows = [
            [a.level, str(a.bits), f"{a.organisation_runs:,}", f"{a.holdout_runs:,}"] for a in result.levels
        ]
        budgets = f"{result.organisation_bits:,} bits an organisation and {result.holdout_bits:,} in all"
        lines += ["", f"As a holdout, with the default budgets of {budgets}"]
        lines.append(columns([["level", "bits a run", "runs an organisation", "runs in all"], *rows]))
    if result.sizing.measures:
        lines += ["", *_sizing(result)]
    lines += ["", *result.notices]
    if result.problems:
        lines.append(f"Problems that keep it from being sealed: {len(result.problems):,}")
        lines += [f"  {problem.message}" for problem in result.problems]
    else:
        twins = f" Twin pairs allowed: {result.twin_pairs:,}." if result.twin_pairs else ""
        lines.append(f"No problems.{' It can be sealed.' if result.sealable else ''}{twins}")
    return "\n".join(lines)


def _sizing(result: "harness.FixtureCheck") -> list[str]:
    from harness import tasks
    from harness.report.terminal import columns

    task, assumed = tasks.get(result.task), result.sizing.assumptions
    rows = [["", "fixtures", "detects", *(f"need for {_points(d)}" for d in assumed.differences)]]
    for each in result.sizing.measures:
        needed = {need.difference: need.fixtures for need in each.needs}
        unequal = each.effective_fixtures < 0.95 * each.fixtures
        rows.append(
            [
                f"{task.title(each.measure)}, from {100 * each.error_rate:.4g}%",
                f"{each.fixtures:,}" + f" (worth {each.effective_fixtures:,})" * unequal,
                _points(each.detectable) if each.detectable else "no fall",
                *(f"{n:,}" if (n := needed.get(d)) else "-" for d in assumed.differences),
            ]
        )
    return [
        f"The least difference that a paired test of {assumed.results} results detects, "
        "and the fixtures that others need",
        columns(rows),
        f"  A fall from the worse result's error rate is detected if it is found {assumed.power:.0%} of the time.",
        f"  The worse result is taken to make {assumed.shared:.0%} of the better one's mistakes too.",
        "  Size it for your own case with --difference, --error-rate, --shared and --results.",
    ]


def _points(difference: float) -> str:
    return f"{100 * difference:.4g} point{'s' * (difference != 0.01)}"


def reviewed(result: "harness.FixtureReview") -> str:
    from harness.report.terminal import columns

    agreements = [
        [
            a.first,
            a.second,
            f"{a.agreed:,} of {a.fixtures:,}",
            "undefined" if a.kappa is None else f"{a.kappa:.3f}",
        ]
        for a in result.agreements
    ]
    lines = [f"{result.reviewed:,} of {result.fixtures:,} fixtures were reviewed.", ""]
    lines += [columns([["reviewer", "with", "agreed", "Cohen's kappa"], *agreements]), ""]
    lines.append(f"Disagreements: {len(result.disagreements):,}")
    for case in result.disagreements:
        lines.append(f"  {excerpt(case.id)}: the set says {excerpt(case.expected)}")
        for said in case.reviews:
            note = f" ({excerpt(said.note)})" if said.note else ""
            lines.append(f"    {excerpt(said.reviewer)}: {excerpt(said.label)}{note}")
    marked = f"Newly human-reviewed: {result.newly_human_reviewed:,}."
    saved = (
        f"Recorded the reviews in {result.out}. {marked}" if result.out else "Add --out FILE to record them."
    )
    return "\n".join([*lines, "", *result.notices, saved])
