"""Searchable passages, in SQLite. Opening a file instead of loading texts keeps start-up short."""

import math
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

# Rare words find a passage; common ones only slow the search.
SEARCH_WORDS = 8


class Passage(NamedTuple):
    """A verse or a narration. A verse's `book` is its sura's number."""

    book: str
    number: int  # 0 where the source has none
    words: str
    detail: str = ""


def write_index(db: sqlite3.Connection, name: str, passages: Iterable[Passage]) -> None:
    db.execute(f"CREATE TABLE {name} (book TEXT, number INTEGER, words TEXT, detail TEXT)")
    db.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?)", passages)
    db.executescript(f"""
        CREATE INDEX {name}_numbers ON {name} (book, number);
        CREATE VIRTUAL TABLE {name}_search USING fts5(book, words, content={name}, tokenize=ascii);
        INSERT INTO {name}_search ({name}_search) VALUES ('rebuild'), ('optimize');
        CREATE VIRTUAL TABLE temp.{name}_terms USING fts5vocab(main, {name}_search, row);
        CREATE TABLE {name}_counts (word TEXT PRIMARY KEY, passages INTEGER) WITHOUT ROWID;
        INSERT INTO {name}_counts SELECT term, doc FROM temp.{name}_terms;
    """)


class Index:
    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._db = db
        self._name = name
        self._size: int = db.execute(f"SELECT max(rowid) FROM {name}").fetchone()[0]
        self._count = lru_cache(maxsize=100_000)(self._read_count)

    def numbered(self, book: str, first: int, last: int) -> list[Passage]:
        query = f"SELECT * FROM {self._name} WHERE book = ? AND number BETWEEN ? AND ?"
        return [Passage(*row) for row in self._db.execute(query, (book, first, last))]

    def containing(self, words: Sequence[str], book: str = "") -> list[Passage]:
        """Passages that hold exactly these words, in this order."""
        return self._search(f'"{" ".join(words)}"', book, "LIMIT 60")

    def resembling(self, words: Iterable[str], book: str = "", limit: int = 20) -> list[Passage]:
        """The passages that share most of the rarest of `words`, best first."""
        known = sorted((self._count(word), word) for word in set(words) if self._count(word))
        rare = [
            f'"{word}"'
            for place, (count, word) in enumerate(known[:SEARCH_WORDS])
            if place < 3 or count < self._size / 20
        ]
        return self._search(" OR ".join(rare), book, f"ORDER BY rank LIMIT {limit}") if rare else []

    def share(self, words: Iterable[str], found: Collection[str]) -> float:
        """How much of `words` is in `found`, from 0 to 1. A rarer word counts for more."""
        weights = {word: math.log(self._size / (self._count(word) + 5) + 1) for word in words}
        return sum(weights[word] for word in weights if word in found) / (sum(weights.values()) or 1)

    def best_share(self, words: Sequence[str], passages: Iterable[Passage]) -> float:
        return max((self.share(words, set(p.words.split())) for p in passages), default=0)

    def _read_count(self, word: str) -> int:
        query = f"SELECT passages FROM {self._name}_counts WHERE word = ?"
        row = self._db.execute(query, (word,)).fetchone()
        return int(row[0]) if row else 0

    def _search(self, terms: str, book: str, tail: str) -> list[Passage]:
        match = f'book: "{book}" AND ({terms})' if book else terms
        query = (
            f"SELECT p.* FROM (SELECT rowid AS id FROM {self._name}_search(?) {tail})"
            f" CROSS JOIN {self._name} p ON p.rowid = id"
        )
        return [Passage(*row) for row in self._db.execute(query, (match,))]
