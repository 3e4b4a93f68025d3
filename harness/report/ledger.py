"""A ledger's spend and runs, and its private evidence, as views."""

from typing import TYPE_CHECKING

from harness import tasks
from harness.report.terminal import render
from harness.tasks.views import Table, View

if TYPE_CHECKING:
    from harness.custody.exact import Exact
    from harness.custody.listing import Listing
    from harness.trust.fate import Fate


def listing_text(listing: "Listing") -> str:
    views: list[View] = []
    for holdout in listing.holdouts:
        marks = "".join([" (sample)"] * holdout.sample + [" (retired)"] * holdout.retired)
        title = f"Holdout {holdout.name}{marks}: {holdout.spent_bits} of {holdout.budget_bits} bits spent"
        rows = [
            [
                spend.organisation,
                spend.state + ", self-run" * spend.self_run,
                *map(str, (spend.expires, spend.budget_bits, spend.spent_bits, spend.left_bits)),
            ]
            for spend in holdout.organisations
        ]
        views.append(Table(title, ["organisation", "agreement", "expires", "budget", "spent", "left"], rows))
    runs = [
        [
            *map(str, (run.entry, run.date, run.holdout, run.organisation)),
            f"{run.run} of {run.runs_allowed}",
            run.operator,
            f"{run.level}, {run.bits} bits",
            run.status + " (unfinished)" * run.open,
            standing_text(run.fate),
            run.image,
        ]
        for run in listing.runs
    ]
    if runs:
        header = [
            "entry",
            "date",
            "holdout",
            "organisation",
            "run",
            "by",
            "cost",
            "status",
            "standing",
            "image",
        ]
        views.append(Table("Runs", header, runs))
    if listing.failed_rehearsals:
        failures = [
            [str(each.entry), str(each.date), each.holdout, each.organisation, each.fault, each.image]
            for each in listing.failed_rehearsals
        ]
        header = ["entry", "date", "holdout", "organisation", "fault", "image"]
        views.append(Table("Failed rehearsals", header, failures))
    public = ", ".join(f"{at} ({standing_text(fate)})" for at, fate in listing.public_fates.items())
    waived = ", ".join(str(run.entry) for run in listing.runs if run.process_list_waived)
    parts = [f"The ledger of {listing.owner} has {listing.entries} entries.", render(views)]
    parts.append(public and f"Signed public runs are at entries {public}.")
    parts.append(
        waived and f"Other users of the host could read the process list in the runs at entries {waived}."
    )
    return "\n\n".join(filter(None, parts))


def standing_text(fate: "Fate") -> str:
    ranked = "to hand in" if fate.awaits_import else "ranked"
    marks = {"superseded": fate.superseded, "retired": fate.retired, "revoked": fate.revoked}
    return ", ".join([ranked if fate.ranked else f"unranked ({fate.reason})", *filter(marks.get, marks)])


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
