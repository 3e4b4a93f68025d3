"""The boards for programs: leaderboard.json and leaderboard.csv."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

from harness import tasks
from harness.fixtures.tables import guard
from harness.models import to_builtins, to_bytes
from harness.published import SIGNATURE
from harness.report import second_runs
from harness.site import relations, version_1, version_2
from harness.site.boards import boards_of
from harness.site.rows import Board, Entry
from harness.trust.audit import Audited
from harness.trust.signing import fingerprint

JSON, CSV = "leaderboard.json", "leaderboard.csv"
VERSION = 2
REVISION = 1
"""It rises when keys are added. A program that reads one revision of a version can read the later ones."""

_BOARD_COLUMNS = ("kind", "name", "edition", "task", "sample", "retired", "superseded")
_ENTRY_COLUMNS = (
    *("org", "rank", "reason", "status", "run", "runs_allowed", "runs_missing", "void_runs"),
    *("date", "image", "digest", "level", "bits", "attestation"),
)
_FIGURE_COLUMNS = ("value", "low", "high", "count_low", "count_high", "of")
# These follow the figures, so that every column of version 1 keeps its place.
_LATER_COLUMNS: dict[str, Callable[[Entry], object]] = {
    "product": lambda entry: entry.product,
    "submitted_by": lambda entry: entry.submission and entry.submission.team,
    "team_key": lambda entry: entry.submission and entry.submission.key,
    "terms": lambda entry: entry.terms,
    "rescored_from_edition": lambda entry: entry.rescoring and entry.rescoring.edition,
    "rescore_reason": lambda entry: entry.rescoring and entry.rescoring.reason,
    "not_carried_over": lambda entry: entry.not_carried_over,
    "withdrawal_reason": lambda entry: entry.withdrawal and entry.withdrawal.reason,
    "same_image_orgs": lambda entry: entry.same_image.count if entry.same_image else 0,
    "failed_rehearsals": lambda entry: entry.failed_rehearsals,
}
_REVISION_1_COLUMNS: dict[str, Callable[[Entry], object]] = {
    "best_rank": lambda entry: entry.ranks and entry.ranks.best,
    "worst_rank": lambda entry: entry.ranks and entry.ranks.worst,
    "later_tries": lambda entry: entry.later_tries,
    "second_operator": lambda entry: second_runs.mark(entry.second_runs),
    "model": lambda entry: entry.model and entry.model.label,
}


class Layout(NamedTuple):
    """Which keys and columns the data have."""

    version: int
    revision: int = 0

    def __str__(self) -> str:
        return f"{self.version}.{self.revision}" if self.revision else str(self.version)


CURRENT = Layout(VERSION, REVISION)


def data_files(audited: Audited, boards: Sequence[Board]) -> dict[str, bytes]:
    columns = _LATER_COLUMNS | _REVISION_1_COLUMNS
    return {JSON: to_bytes(_document(audited, boards)) + b"\n", CSV: _csv(boards, columns)}


def earlier_files(audited: Audited, layout: Layout) -> dict[str, bytes]:
    """The same, as an earlier release wrote them."""
    first = layout.version == 1
    boards = boards_of(audited, version_1.fates(audited) if first else None)
    document = _document(audited, boards)
    document["version"] = layout.version
    parts: dict[str, list[dict[str, Any]]] = {
        "document": [document],
        "board": document["boards"],
        "entry": [entry for board in document["boards"] for entry in (*board["entries"], *board["earlier"])],
        "left_behind": [each for board in document["boards"] for each in board["not_carried_over"]],
    }
    for later in [version_2.LATER_KEYS, *[version_1.LATER_KEYS] * first]:
        for kind, keys in later.items():
            for part, key in product(parts[kind], keys):
                del part[key]
    return {JSON: to_bytes(document) + b"\n", CSV: _csv(boards, {} if first else _LATER_COLUMNS)}


def layout_of(start: bytes, audited: Audited) -> Layout:
    """What the start of a leaderboard.json claims, if that layout can tell all that this ledger holds.

    The claim then narrows nothing: every fact of that layout is compared, and the output names it.
    """
    if re.search(rb'"revision"\s*:', start) or not version_2.can_describe(audited):
        return CURRENT
    if re.search(rb'"version"\s*:\s*1\s*[,}]', start) and version_1.can_describe(audited):
        return Layout(1)
    return Layout(2) if re.search(rb'"version"\s*:\s*2\s*[,}]', start) else CURRENT


def _document(audited: Audited, boards: Sequence[Board]) -> dict[str, Any]:
    owner = audited.history.owner
    document = {
        "generator": SIGNATURE,
        "version": VERSION,
        "revision": REVISION,
        "owner": {"name": owner.name, "key": fingerprint(owner.signing_key)},
        "checkpoint": audited.checkpoint,
        "boards": boards,
        "failed_rehearsals": relations.failed_rehearsals(audited),
    }
    return dict(to_builtins(document))


def same_facts(a: bytes, b: bytes) -> bool:
    """Whether two leaderboard.json files agree but for their sentences, which any version may reword."""

    def without_sentences(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) != len(pairs):
            raise ValueError("readers differ over a repeated key")
        return fields | {"unranked": True} if isinstance(fields.get("unranked"), str) else fields

    try:
        # Compared as text, since to Python a rank of `true` equals 1.
        facts = {
            json.dumps(json.loads(x, object_pairs_hook=without_sentences), sort_keys=True) for x in (a, b)
        }
    except (ValueError, RecursionError):
        return False
    return len(facts) == 1


def _csv(boards: Sequence[Board], later: dict[str, Callable[[Entry], object]]) -> bytes:
    figures = list(dict.fromkeys(name for board in boards for name in tasks.get(board.task).headline))
    # Without a byte-order mark, Excel reads Arabic in a legacy encoding.
    out = io.TextIOWrapper(io.BytesIO(), "utf-8-sig", newline="")
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    named = (f"{figure}_{part}" for figure in figures for part in _FIGURE_COLUMNS)
    writer.writerow(["board", *_BOARD_COLUMNS, *_ENTRY_COLUMNS, *named, *later])
    for board in boards:
        described = [board.id, *(getattr(board, name) for name in _BOARD_COLUMNS)]
        for entry in (*board.entries, *(entry for entry in board.earlier if entry.withdrawal)):
            row = [*described, *(getattr(entry, name) for name in _ENTRY_COLUMNS)]
            row += [cell for figure in figures for cell in _figure(entry, figure)]
            row += [cell_of(entry) for cell_of in later.values()]
            writer.writerow(guard(cell) if isinstance(cell, str) else cell for cell in row)
    return out.detach().getvalue()


def _figure(entry: Entry, name: str) -> list[float | None]:
    figure, count = entry.figures.get(name), entry.counts.get(name)
    return [
        entry.values.get(name),
        *((figure.low, figure.high) if figure else [None] * 2),
        *((count.low, count.high, count.of) if count else [None] * 3),
    ]
