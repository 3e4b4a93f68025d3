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
    lines += ["", *result.notices]
    if result.problems:
        lines.append(f"Problems that keep it from being sealed: {len(result.problems):,}")
        lines += [f"  {problem.message}" for problem in result.problems]
    else:
        twins = f" Twin pairs allowed: {result.twin_pairs:,}." if result.twin_pairs else ""
        lines.append(f"No problems.{' It can be sealed.' if result.sealable else ''}{twins}")
    return "\n".join(lines)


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
