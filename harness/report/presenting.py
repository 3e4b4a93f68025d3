"""What `Presentable` shows of each kind of result."""

from functools import singledispatch

from harness import tasks
from harness.custody.comparing import SignedComparison
from harness.presentable import Cell, Rows
from harness.public.comparison import ReleaseComparison, RunComparison
from harness.public.comparison_group import GroupComparison
from harness.public.outputs import Scored
from harness.public.record import Record
from harness.public.released import band_text
from harness.public.saved import UNVERIFIED
from harness.report import attestation as attested
from harness.report import notebook, public_run, record_table
from harness.report import presenting_comparisons as comparisons
from harness.report.notebook import Presented
from harness.tasks.views import Table, View, percent
from harness.text import counted, excerpt
from harness.trust.attestation import Attestation, Verified
from harness.trust.caveats import SAMPLE
from harness.trust.comparisons import VerifiedComparison
from harness.trust.statements import Result
from harness.verification import Verification

_VIEWS_SHOWN, _MISTAKES_SHOWN = 4, 5


def line(result: object) -> str:
    shown = presented(result)
    return (
        f"<{type(result).__name__} {excerpt(shown.subject, 120)}: {excerpt(', '.join(shown.figures), 140)}>"
    )


def fragment(result: object) -> str:
    return notebook.draw(presented(result))


@singledispatch
def presented(result: object) -> Presented:
    raise NotImplementedError(type(result))


@singledispatch
def table(result: object) -> Rows:
    raise NotImplementedError(type(result))


# Public runs

table.register(Record, record_table.rows)
table.register(Scored, lambda scored: table(scored.record))


@presented.register
def _(record: Record) -> Presented:
    task, score, origin = record.task, record.score, record.origin
    figures = [
        f"{task.title(name).lower()} {percent(score[name]['value'])}"
        for headline in task.headline
        for name in (headline, f"{headline}_rate")
        if name in score
    ]
    views = record.views
    errors = [counted(score["errors"], "error")] if score["errors"] else []
    return Presented(
        f"{origin.verifier.label}, on {score['fixtures']:,} fixtures from {origin.set}",
        [*(["NOT ONE WHOLE RUN"] if record.doubt else []), *figures, *errors],
        [
            public_run.standing(record) if score["unranked"] or record.unranked_on_holdout else "",
            *(f"{number}, each scored as the worst answer." for number in errors),
        ],
        [*views[:_VIEWS_SHOWN], *_mistakes(record)],
        views[_VIEWS_SHOWN:],
    )


@presented.register
def _(scored: Scored) -> Presented:
    shown = presented(scored.record)
    failed = [f"A gate failed. {gate.message}" for gate in scored.gates if not gate.passed]
    return shown._replace(notices=[*failed, *shown.notices])


def _mistakes(record: Record) -> list[View]:
    wrong = record.gravest_first
    rows = [
        [entry.fixture.id, case.mistake, excerpt(case.text), excerpt(entry.reason or case.reason)]
        for entry, case in wrong[:_MISTAKES_SHOWN]
    ]
    width = 4 if any(row[3] for row in rows) else 3
    header, rows = ["id", "mistake", "text", "reason"][:width], [row[:width] for row in rows]
    note = f"table() has all {len(wrong):,}." if len(wrong) > len(rows) else ""
    return [Table("The gravest mistakes", header, rows, note=note, prose=True)] if rows else []


# Attestations

table.register(Verification, lambda proven: table(proven.content))
presented.register(Verification, lambda proven: presented(proven.content))


@table.register
def _(attestation: Attestation) -> Rows:
    """A row for each figure, or one with no figure if the run released none."""
    result = attestation.result
    run: dict[str, Cell] = {
        "organisation": result.organisation,
        "image": attestation.image.name,
        "set": _set_name(attestation),
        "date": result.date.isoformat(),
        "status": result.status if isinstance(result, Result) else "scored",
        "verified": isinstance(attestation, Verified),
    }
    rows: Rows = []
    for name in result.figures or [""]:
        count, figure = result.counts.get(name), result.figures.get(name)
        rows.append(
            {
                **run,
                "figure": name or None,
                **{f"count_{edge}": getattr(count, edge, None) for edge in ("low", "high")},
                "of": count.of if count else None,
                **{f"rate_{edge}": getattr(figure, edge, None) for edge in ("low", "high")},
                "attestation": attestation.id,
            }
        )
    return rows


@presented.register
def _(attestation: Attestation) -> Presented:
    result, manifest = attestation.result, attestation.manifest
    task, verified, sample = (
        tasks.get(result.task),
        isinstance(attestation, Verified),
        manifest and manifest.sample,
    )
    figures = [
        f"{task.title(name).lower()} "
        + (band_text(count) if (count := result.counts.get(name)) else f"{figure.low:.1%}-{figure.high:.1%}")
        for name in task.headline
        if (figure := result.figures.get(name))
    ]
    if isinstance(result, Result) and not figures:
        figures = [result.status.replace("_", " ")]
    fate = attestation.fate if isinstance(attestation, Verified) else None
    marks = {"UNVERIFIED": not verified, "SAMPLE": sample, "WITHDRAWN": fate and fate.withdrawal}
    facts = [list(fact) for fact in attested.facts(attestation)]
    return Presented(
        f"{attestation.image.name} by {result.organisation}, on {_set_name(attestation)}",
        [*(mark for mark, applies in marks.items() if applies), *figures],
        ["" if verified else UNVERIFIED, SAMPLE if sample else "", *attested.corrections(attestation)],
        [*attested.release_views(result), Table("The run", ["", ""], facts, prose=True)],
    )


def _set_name(attestation: Attestation) -> str:
    result = attestation.result
    return result.holdout if isinstance(result, Result) else result.set.name


# Comparisons

table.register(RunComparison, comparisons.runs_table)
table.register(ReleaseComparison, comparisons.releases_table)
table.register(GroupComparison, comparisons.group_table)
table.register(SignedComparison | VerifiedComparison, comparisons.signed_table)
presented.register(RunComparison, comparisons.runs)
presented.register(ReleaseComparison, comparisons.releases)
presented.register(GroupComparison, comparisons.group)
presented.register(SignedComparison | VerifiedComparison, comparisons.signed)
