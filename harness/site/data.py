"""The boards for programs: leaderboard.json and leaderboard.csv."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from harness import tasks
from harness.fixtures.tables import guard
from harness.models import to_builtins, to_bytes
from harness.published import SIGNATURE
from harness.site.boards import Board, Entry
from harness.trust.audit import Audited
from harness.trust.signing import fingerprint

JSON, CSV = "leaderboard.json", "leaderboard.csv"
VERSION = 1

_BOARD_COLUMNS = ("kind", "name", "edition", "task", "sample", "retired", "superseded")
_ENTRY_COLUMNS = (
    *("org", "rank", "reason", "status", "run", "runs_allowed", "runs_missing", "void_runs"),
    *("date", "image", "digest", "level", "bits", "attestation"),
)
_FIGURE_COLUMNS = ("value", "low", "high", "count_low", "count_high", "of")


def data_files(audited: Audited, boards: Sequence[Board]) -> dict[str, bytes]:
    owner = audited.history.owner
    document = {
        "generator": SIGNATURE,
        "version": VERSION,
        "owner": {"name": owner.name, "key": fingerprint(owner.signing_key)},
        "checkpoint": audited.checkpoint,
        "boards": boards,
    }
    return {JSON: to_bytes(to_builtins(document)) + b"\n", CSV: _csv(boards)}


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


def _csv(boards: Sequence[Board]) -> bytes:
    figures = list(dict.fromkeys(name for board in boards for name in tasks.get(board.task).headline))
    # Without a byte-order mark, Excel reads Arabic in a legacy encoding.
    out = io.TextIOWrapper(io.BytesIO(), "utf-8-sig", newline="")
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    named = (f"{figure}_{part}" for figure in figures for part in _FIGURE_COLUMNS)
    writer.writerow(["board", *_BOARD_COLUMNS, *_ENTRY_COLUMNS, *named])
    for board in boards:
        described = [board.id, *(getattr(board, name) for name in _BOARD_COLUMNS)]
        for entry in board.entries:
            row = [*described, *(getattr(entry, name) for name in _ENTRY_COLUMNS)]
            row += [cell for figure in figures for cell in _figure(entry, figure)]
            writer.writerow(guard(cell) if isinstance(cell, str) else cell for cell in row)
    return out.detach().getvalue()


def _figure(entry: Entry, name: str) -> list[float | None]:
    figure, count = entry.figures.get(name), entry.counts.get(name)
    return [
        entry.values.get(name),
        *((figure.low, figure.high) if figure else [None] * 2),
        *((count.low, count.high, count.of) if count else [None] * 3),
    ]
