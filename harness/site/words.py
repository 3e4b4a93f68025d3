"""How pages and badges put a board or an entry into words."""

from harness.public.released import band_text
from harness.site.boards import Board, Difference, Entry
from harness.tasks.base import AnyTask
from harness.tasks.views import Rate, percent

KINDS = {"custodian": "Custodian-run", "pilot": "Pilot-run", "public": "Public set"}
_DIFFERENCES = {
    "better": "Significantly ahead of rank {}",
    "worse": "Significantly behind rank {}",
    "mixed": "Against rank {}: significantly better on one count, worse on another",
    "none": "No clear difference from rank {}",
}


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
    if earlier := entry.void_runs - (entry.status == "void"):
        notes.append(f"{count(earlier, 'earlier run')} void")
    if entry.runs_missing:
        notes.append(f"{count(entry.runs_missing, 'earlier run')} not handed in")
    if entry.failed_rehearsals:
        notes.append(count(entry.failed_rehearsals, "failed rehearsal"))
    if board.kind == "pilot" and entry.badge and (left := (entry.runs_allowed or 0) - entry.run):
        notes.append(f"up to {count(left, 'later run')} not known here")
    return notes


def unranked_label(entry: Entry) -> str:
    return "Withdrawn" if entry.withdrawal else "Void" if entry.status == "void" else "Unranked"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def differences(entry: Entry) -> list[tuple[Difference, str]]:
    found = filter(None, (entry.against_first, entry.against_next))
    return [(each, _DIFFERENCES[each.significant].format(each.rank)) for each in found]


def headline(task: AnyTask, entry: Entry) -> list[str]:
    return [name for name in task.headline if name in entry.figures]


def figure(entry: Entry, name: str) -> str:
    """The figure, its band, or else its interval: never more digits than the release holds."""
    if name in entry.values:
        return percent(entry.values[name])
    found, interval = entry.counts.get(name), entry.figures[name]
    low, high = (found.low / found.of, found.high / found.of) if found else (interval.low, interval.high)
    return span(low, high)


def span(low: float, high: float) -> str:
    return f"{100 * low:.1f}–{percent(high)}"


def rate(task: AnyTask, entry: Entry, name: str) -> Rate:
    found, interval = entry.counts.get(name), entry.figures[name]
    detail = band_text(found).replace("-", "–") if found else ""
    return Rate(task.title(name), entry.values.get(name), interval.low, interval.high, detail)
