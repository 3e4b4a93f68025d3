"""A ledger's spend and runs, and its private evidence, as views."""

from typing import TYPE_CHECKING

from harness import tasks
from harness.report.custody import tries_text
from harness.report.terminal import render
from harness.tasks.views import Table
from harness.text import counted, excerpt
from harness.trust.budgets import runs_and_bits

if TYPE_CHECKING:
    from harness.custody.exact import Exact
    from harness.custody.listing import HoldoutSpend, Listing
    from harness.trust.fate import Fate


def listing_text(listing: "Listing") -> str:
    tables = [
        _runs_table(listing),
        _rescores_table(listing),
        _comparisons_table(listing),
        _rehearsals_table(listing),
        _allowances_table(listing),
        _second_runs_table(listing),
        _public_runs_table(listing),
    ]
    waived = ", ".join(str(run.entry) for run in listing.runs if run.process_list_waived and not run.rescores)
    parts = [
        f"The ledger of {listing.owner} has {listing.entries} entries. Dates are in UTC.",
        *map(_holdout_text, listing.holdouts),
        render(table for table in tables if table.rows),
        _reasons_text(listing),
        waived and f"Other users of the host could read the process list in the runs at entries {waived}.",
    ]
    return "\n\n".join(filter(None, parts))


def _holdout_text(holdout: "HoldoutSpend") -> str:
    marks = "".join([" (sample)"] * holdout.sample + [" (retired)"] * holdout.retired)
    spent = f"{holdout.spent_bits} of {holdout.budget_bits} bits spent"
    title = f"Holdout {holdout.name}{marks}: {spent}"
    if not (holdout.retired or holdout.accepted):
        promised = sum(spend.runs_left for spend in holdout.organisations if spend.reserved_bits)
        title = (
            f"Holdout {holdout.name}{marks}: {counted(holdout.runs_left, 'standard run')} left ({spent})\n"
            f"Agreements reserve {counted(promised, 'standard run')} ({holdout.reserved_bits} bits), and "
            f"{runs_and_bits(holdout.unreserved_bits, holdout.run_bits)} can still be promised."
        )
    if holdout.tries_left > holdout.runs_left:
        title += (
            f"\nIn place of the runs that are left, teams can have up to {tries_text(holdout.tries_left)}: "
            f"{holdout.not_better_bits} bits if not better, and {holdout.better_bits} if better."
        )
    if holdout.overpromised_bits:
        title += (
            f"\nIt is over-promised by {counted(holdout.overpromised_bits, 'bit')}, so the last to run may be refused. "
            "The custodian can lower an agreement with `harness agree --runs`, end one with `harness revoke`, or use "
            f"`harness reseal --name {holdout.name} --budget-bits {holdout.spent_bits + holdout.reserved_bits}`."
        )
    rows = [
        [
            spend.organisation,
            spend.state + ", self-run" * spend.self_run,
            str(spend.expires),
            f"{spend.runs_used}{' granted' * (spend.self_run and not holdout.accepted)}",
            *(
                str(left) if spend.state == "active" and not holdout.retired else "-"
                for left in (spend.runs_left, spend.tries_left)
            ),
            f"{spend.spent_bits} of {spend.budget_bits}",
        ]
        for spend in holdout.organisations
    ]
    header = ["organisation", "agreement", "last day", "runs used", "runs left", "or tries", "bits spent"]
    products = [
        f"  Products of {excerpt(spend.organisation, 200)}: {', '.join(excerpt(name, 200) for name in spend.products)}"
        for spend in holdout.organisations
        if spend.products
    ]
    return "\n".join([render([Table(title, header, rows)]), *products]) if rows else title


def _runs_table(listing: "Listing") -> Table:
    rows = [
        [
            *map(str, (run.entry, run.date, run.holdout, run.organisation)),
            f"{run.run} of {run.runs_allowed}",
            run.operator,
            f"{run.level}{' try' * run.if_better}, {run.bits} bits",
            run.status.replace("_", " ") + " (unfinished)" * run.open,
            standing_text(run.fate),
            run.image,
        ]
        for run in listing.runs
        if not run.rescores
    ]
    header = ["entry", "date", "holdout", "organisation", "run", "by", "cost", "status", "standing", "image"]
    return Table("Runs", header, rows)


def _rescores_table(listing: "Listing") -> Table:
    dates = {rescore.entry: rescore.date for rescore in listing.rescores}
    rows = [
        [
            *map(
                str, (run.entry, dates[run.entry], run.holdout, run.edition, run.organisation, run.rescores)
            ),
            counted(run.bits, "bit"),
            standing_text(run.fate),
        ]
        for run in listing.runs
        if run.rescores
    ]
    header = ["entry", "date", "holdout", "edition", "organisation", "of entry", "holdout's cost", "standing"]
    return Table("Rescores, which cost the teams nothing", header, rows)


def _comparisons_table(listing: "Listing") -> Table:
    rows = [
        [
            *map(str, (each.entry, each.date, each.holdout, each.operator)),
            ", ".join(map(str, each.runs)),
            counted(each.bits, "bit"),
            standing_text(each.fate),
        ]
        for each in listing.comparisons
    ]
    header = ["entry", "date", "holdout", "by", "of entries", "cost", "its results' standing"]
    return Table("Signed comparisons", header, rows)


def _allowances_table(listing: "Listing") -> Table:
    rows = [
        [
            each.operator,
            each.holdout,
            str(each.edition),
            f"{each.runs_used} of {each.runs}",
            counted(each.bits, "bit"),
        ]
        for each in listing.allowances
    ]
    return Table(
        "Allowances", ["second operator", "holdout", "edition", "runs entered", "holdout's cost"], rows
    )


def _second_runs_table(listing: "Listing") -> Table:
    rows = [
        [str(run.entry), str(second.date), second.operator, "stands" if second.stands else "does not stand"]
        for run in listing.runs
        for second in run.fate.second_runs
    ]
    return Table("Confirmations", ["of entry", "date", "second operator", "finding"], rows)


def _public_runs_table(listing: "Listing") -> Table:
    rows = [[str(entry), standing_text(fate)] for entry, fate in listing.public_fates.items()]
    return Table("Signed public runs", ["entry", "standing"], rows)


def _rehearsals_table(listing: "Listing") -> Table:
    rows = [
        [str(each.entry), str(each.date), each.holdout, each.organisation, each.fault, each.image]
        for each in listing.failed_rehearsals
    ]
    return Table("Failed rehearsals", ["entry", "date", "holdout", "organisation", "fault", "image"], rows)


def _reasons_text(listing: "Listing") -> str:
    """Sentences, since a table would cut a long reason short."""
    rescored: dict[str, list[str]] = {}
    for rescore in listing.rescores:
        rescored.setdefault(rescore.reason, []).append(str(rescore.entry))
    lines = [
        f"Reason for the rescore{'s at entries' if len(at) > 1 else ' at entry'} {', '.join(at)}: {reason}"
        for reason, at in rescored.items()
    ]
    lines += [
        f"Entry {each.entry} ({each.organisation}, {each.holdout or 'public'}) was withdrawn on {each.date}: "
        + each.reason
        for each in listing.withdrawals
    ]
    return "\n".join(" ".join(line.split()) for line in lines)


def standing_text(fate: "Fate") -> str:
    ranked = "to hand in" if fate.awaits_import else "ranked"
    marks = {"superseded": fate.superseded, "retired": fate.retired, "revoked": fate.revoked}
    return ", ".join(
        [ranked if fate.ranked else f"unranked ({fate.reason})".replace("_", " "), *filter(marks.get, marks)]
    )


def evidence_text(exact: "Exact") -> str:
    task = tasks.get(exact.task)
    parts = [
        f"Exact figures for {exact.holdout}, edition {exact.edition}. Keep them from the teams: no budget covers them."
    ]
    for run in exact.runs:
        faults = ", ".join(f"{number} {fault}" for fault, number in run.faults.items()) or "none"
        parts += [
            f"== {run.organisation}, run {run.run}, {run.image} (errors: {faults})",
            render(task.views(run.score)),
        ]
    if exact.unreadable:
        parts.append(f"{exact.unreadable} earlier runs were not encrypted to these keys.")
    rows = [
        [
            suspect.id,
            suspect.group,
            suspect.expected,
            ", ".join(f"{n} {got}" for got, n in suspect.got.items()),
        ]
        for suspect in exact.suspects
    ]
    if rows:
        title = f"Wrong for all {exact.verifiers} verifiers, so perhaps mislabelled"
        parts.append(render([Table(title, ["id", "group", "expected", "got"], rows)]))
    elif exact.verifiers > 1:
        parts.append(f"No fixture was wrong for all {exact.verifiers} verifiers.")
    else:
        parts.append("Finding fixtures that every verifier gets wrong takes runs of two different images.")
    return "\n\n".join(parts)
