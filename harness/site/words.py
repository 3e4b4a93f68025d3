"""How pages and badges put a board or an entry into words."""

from collections.abc import Sequence

from harness.public.released import band_text
from harness.report.html import axis_end
from harness.site.rows import Board, Entry
from harness.tasks.base import AnyTask
from harness.tasks.views import Rate, percent

KINDS = {"custodian": "Custodian-run", "pilot": "Pilot-run", "public": "Public set"}
_LABELS = {"void": "Void", "not_better": "Not better"}


def title(board: Board) -> str:
    if board.kind != "public":
        return f"Holdout {board.name}, edition {board.edition}"
    name = "" if board.name == "public" else f" {board.name}"
    return f"Public {board.task} set{name}" + (f", {board.shots}-shot" if board.shots else "")


def marks(board: Board) -> list[str]:
    return ["Sample"] * board.sample + ["Retired"] * board.retired + ["Earlier edition"] * board.superseded


def run(entry: Entry) -> str:
    return f"run {entry.run}" + (f" of {entry.runs_allowed}" if entry.runs_allowed else "")


def record(board: Board, entry: Entry) -> list[str]:
    """What a reader should know of the organisation's other runs."""
    notes = []
    if earlier := entry.void_runs - (entry.status == "void" and not entry.if_better):
        notes.append(f"{count(earlier, 'earlier run')} void")
    if entry.runs_missing:
        notes.append(f"{count(entry.runs_missing, 'earlier run')} not handed in")
    if entry.failed_rehearsals:
        notes.append(count(entry.failed_rehearsals, "failed rehearsal"))
    if entry.later_tries:
        notes.append(f"{entry.later_tries:,} later {'try' if entry.later_tries == 1 else 'tries'} not better")
    if board.kind == "pilot" and entry.badge:
        own = (other for other in (*board.entries, *board.earlier) if other.entrant[0] == entry.entrant[0])
        last = max(own, key=lambda other: other.run)
        if left := (last.runs_allowed or 0) - last.run:
            notes.append(f"up to {count(left, 'later run')} not known here")
    return notes


def unranked_label(entry: Entry) -> str:
    return "Withdrawn" if entry.withdrawal else _LABELS.get(entry.status, "Unranked")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def ranks(entry: Entry) -> str:
    assert entry.ranks
    return f"rank {entry.ranks}" if entry.ranks.best == entry.ranks.worst else f"ranks {entry.ranks}"


def differences(entry: Entry, ranked: int) -> list[tuple[bool, str]]:
    """What its range of ranks comes from, and whether each is a clear difference."""
    if not entry.ranks:
        return []
    behind, ahead = entry.ranks.best - 1, ranked - entry.ranks.worst
    parts = {
        "Clearly ahead of": ahead,
        "Clearly behind": behind,
        "No clear difference from": ranked - 1 - ahead - behind,
    }
    return [
        (text.startswith("Clearly"), f"{text} {number:,} {'entry' if number == 1 else 'entries'}")
        for text, number in parts.items()
        if number
    ]


def headline(task: AnyTask, entry: Entry) -> list[str]:
    return [name for name in task.headline if name in entry.figures]


def axis_ends(task: AnyTask, entries: Sequence[Entry]) -> dict[str, float]:
    """Where the bars of each headline figure end, so that small rates don't shrink to a dot."""
    return {n: axis_end(e.figures[n].high for e in entries if n in e.figures) for n in task.headline}


def span(low: float, high: float) -> str:
    return f"{100 * low:.1f}–{percent(high)}"


def rate(task: AnyTask, entry: Entry, name: str) -> Rate:
    found, interval = entry.counts.get(name), entry.figures[name]
    detail = band_text(found).replace("-", "–") if found else ""
    extent = task.extents(entry.counts).get(name, (interval.low, interval.high))
    value = entry.values.get(name, extent[0] if extent[0] == extent[1] else None)
    return Rate(task.title(name), value, interval.low, interval.high, detail, extent)
