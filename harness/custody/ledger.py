"""The ledger's file."""

import datetime
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Self

from harness import files
from harness.custody.freshness import Freshness
from harness.errors import BadInput, CheckFailed, NotReady
from harness.trust import dates, entries
from harness.trust.history import History
from harness.trust.publication import Attachment, Publication
from harness.trust.statements import today

if TYPE_CHECKING:
    from harness.custody.keys import Keyring, KeySet
    from harness.trust.audit import Audited

VERSION = 1
_WAIT_S = 120
_TABLES = {
    "entries": "position INTEGER PRIMARY KEY, line BLOB NOT NULL",
    "checkpoints": "size INTEGER PRIMARY KEY, note BLOB NOT NULL",
    "attachments": "position INTEGER PRIMARY KEY, attestation BLOB NOT NULL, proof BLOB, evidence BLOB",
}
_SCHEMA = [f"CREATE TABLE {table} ({columns})" for table, columns in _TABLES.items()] + [
    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
    "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
    for table in _TABLES
    for change in ("UPDATE", "DELETE")
]
_OPEN: ContextVar[tuple["Ledger", ...]] = ContextVar("open ledgers", default=())


class Ledger:
    """Use it in a `with` block. Given an `image` of the file, it is a copy in memory, which takes no lock."""

    def __init__(self, path: Path, image: bytes | None = None) -> None:
        if image is None and not path.is_file():
            raise BadInput(
                f"There is no ledger at {path}.",
                "Run `harness init`, or name your workspace with --workspace.",
            )
        self.path = path
        self._history, self._locked = History(), False
        self._in_memory = image is not None
        with self._errors():
            self._db = sqlite3.connect(
                ":memory:" if self._in_memory else path, timeout=_WAIT_S, isolation_level=None
            )
            if image:
                self._db.deserialize(image)
            # A commit is the journal's deletion, and only EXTRA makes that survive a power cut.
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._db.execute("PRAGMA fullfsync = ON")
            if self._db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise BadInput(f"{path} was written by a later version.", "Upgrade holdout-harness.")

    def __enter__(self) -> Self:
        if not self._in_memory:
            _OPEN.set((*_OPEN.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _OPEN.set(tuple(ledger for ledger in _OPEN.get() if ledger is not self))
        self._db.close()

    @classmethod
    @contextmanager
    def joined(cls, path: Path) -> Iterator["Ledger"]:
        """The ledger that the caller has open, if any, so that its lock and its history are shared."""
        with ExitStack() as stack:
            opened = (ledger for ledger in reversed(_OPEN.get()) if ledger.path == path)
            yield next(opened, None) or stack.enter_context(cls(path))

    @property
    def is_writing(self) -> bool:
        return self._db.in_transaction

    @classmethod
    def create(cls, path: Path, keyring: "Keyring") -> None:
        """The file gets its name only when it is whole, so a kill leaves no half-made ledger."""
        draft = files.make_private_folder(path.parent) / f".{os.urandom(8).hex()}.part"
        files.create(draft, b"", mode=0o600)
        with cls(draft) as ledger, ledger._transaction(keyring) as writer:
            for statement in _SCHEMA:
                ledger._db.execute(statement)
            ledger._db.execute(f"PRAGMA user_version = {VERSION}")
            writer.append(entries.Open(version=1, card=keyring.sets[-1].card()))
        files.replace(path, files.read(draft), mode=0o600)
        draft.unlink()

    def read(self) -> History:
        """Catch up with the file. Each entry's signatures are checked, and a write checks the checkpoint too."""
        query = "SELECT line FROM entries WHERE position >= ? ORDER BY position"
        with self._errors():
            lines = self._db.execute(query, (len(self._history.tree),)).fetchall()
        for (line,) in lines:
            self._history.apply(line if isinstance(line, bytes) else b"")
        if not self._history.owners:
            raise BadInput(f"{self.path} is empty.", "Restore it from a backup.")
        return self._history

    def freshness(self) -> Freshness:
        return Freshness(self.path.parent, self.read())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock, for whoever is going to sign. It refuses a ledger that is known to be behind."""
        with self.unchanging():
            self.freshness().require_current()
            yield

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Keep every other writer and publisher waiting.

        A run holds this from start to end. Otherwise its result's place among other entries, or its
        absence from a publication, would show how long the verifier took.
        """
        with ExitStack() as stack:
            if not self._locked and not self._in_memory:
                stack.enter_context(
                    files.locked(self.path.parent, "a run, or another change to this ledger,")
                )
                self._locked = True
                stack.callback(setattr, self, "_locked", False)
            yield

    @contextmanager
    def write(self, keyring: "Keyring") -> Iterator["Writer"]:
        """One writer at a time, against the latest state. The block's entries are all committed, or none is."""
        with self.locked(), self._transaction(keyring) as writer:
            self._require_signed(self.read())
            yield writer

    def attachment(self, position: int) -> Attachment:
        return self._attachments("WHERE position = ?", position)[position]

    def evidence(self, position: int) -> bytes | None:
        with self._errors():
            row = self._db.execute(
                "SELECT evidence FROM attachments WHERE position = ?", (position,)
            ).fetchone()
        return row[0] if row else None

    def publication(self) -> Publication:
        with self.unchanging(), self._errors():
            last = self._db.execute("SELECT size, note FROM checkpoints ORDER BY size DESC").fetchone()
            size, note = last or (0, b"")
            rows = self._db.execute("SELECT line FROM entries WHERE position < ? ORDER BY position", (size,))
            return Publication(
                [line for (line,) in rows], note, self._attachments("WHERE position < ?", size)
            )

    def image(self) -> bytes:
        """The whole file as of one commit. It waits for no run."""
        with self._errors(), closing(sqlite3.connect(":memory:")) as copy:
            self._db.backup(copy)
            return copy.serialize()

    def audited(self) -> "Audited":
        """Check the file's structure, and replay it as an auditor would."""
        from harness.trust.audit import audit_ledger

        with self._errors():
            # First, since a view or a trigger in a stranger's file could do anything.
            schema = {sql for (sql,) in self._db.execute("SELECT sql FROM sqlite_master")}
            if schema != set(_SCHEMA) or self._db.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
        return audit_ledger(self.publication(), self.read().key_file)

    def extend(self, later: Publication) -> None:
        """Take in what an audited publication has beyond this ledger, which it must continue. Nothing is signed."""
        with self.unchanging(), self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            known, lines = len(self.read().tree), list(later.lines)
            for position in range(known, len(lines)):
                self._db.execute("INSERT INTO entries VALUES (?, ?)", (position, lines[position]))
                if attachment := later.attachments.get(position):
                    self._db.execute(
                        "INSERT INTO attachments VALUES (?, ?, ?, NULL)",
                        (position, attachment.attestation, attachment.proof),
                    )
            self._db.execute(
                "INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", (len(lines), later.checkpoint)
            )

    def _attachments(self, where: str, value: int) -> dict[int, Attachment]:
        with self._errors():
            rows = self._db.execute(f"SELECT position, attestation, proof FROM attachments {where}", (value,))
            return {position: Attachment(attestation, proof) for position, attestation, proof in rows}

    def _require_signed(self, history: History) -> None:
        """Never sign on top of entries that no key holder wrote."""
        from harness.trust.checkpoint import Checkpoint

        row = self._db.execute("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1").fetchone()
        head = Checkpoint.verified(row[0] if row else b"", [party.log_key for party in history.writers])
        if (head.size, head.root) != (len(history.tree), history.tree.root(len(history.tree))):
            raise CheckFailed(f"{self.path} was changed outside the harness.", "Restore it from a backup.")

    @contextmanager
    def _transaction(self, keyring: "Keyring") -> Iterator["Writer"]:
        with self._errors():
            self._db.execute("BEGIN IMMEDIATE")
            try:
                with ExitStack() as undo:
                    writer = Writer(self._db, self._history, keyring, undo)
                    yield writer
                    with Freshness(self.path.parent, writer.history).committing(writer.checkpoint()):
                        undo.pop_all()  # A commit that reports failure may still have happened.
                        self._db.commit()
            except BaseException:
                self._history = History()
                self._db.rollback()
                raise

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise NotReady(
                f"The ledger {self.path} cannot be used: {error}.",
                "Check its disk's free space and its permissions.",
            ) from None
        except sqlite3.DatabaseError:
            raise BadInput(f"The ledger {self.path} is damaged.", "Restore it from a backup.") from None


class Writer:
    def __init__(self, db: sqlite3.Connection, history: History, keyring: "Keyring", undo: ExitStack) -> None:
        self._db, self.history, self.keyring = db, history, keyring
        self.undo = undo
        """Its callbacks run if the transaction is abandoned."""

    @property
    def keys(self) -> "KeySet":
        """The keys that this writer signs checkpoints with."""
        return self.keyring.acting_as(self.history.writers)

    @property
    def owner_keys(self) -> "KeySet":
        """The same, for what a co-custodian may not do."""
        return self.keyring.acting_as([self.history.owner])

    def append(self, entry: entries.Entry, attestation: bytes | None = None) -> int:
        """Enter what the rules allow, and return its position. A `public` entry is dated by its `attestation`."""
        position, line = len(self.history.tree), entries.to_line(entry)
        if date := dates.written_on(entry, attestation):
            dates.require_not_before(date, self._latest_date())
        self.history.apply(line)
        dates.require_plausible_foreign(entry, self.history, today())
        self._db.execute("INSERT INTO entries VALUES (?, ?)", (position, line))
        return position

    def _latest_date(self) -> datetime.date | None:
        query = "SELECT line, attestation FROM entries LEFT JOIN attachments USING (position) ORDER BY position DESC"
        with closing(self._db.execute(query)) as rows:
            written = (dates.written_on(entries.from_line(line), attestation) for line, attestation in rows)
            return next(filter(None, written), None)

    def append_as_owner(self, entry: entries.Revoke | entries.Retire) -> None:
        """These entries carry no signature of their own, so the checkpoint's must be the owner's."""
        self.keyring.acting_as([self.history.owner])
        self.append(entry)

    def attest(
        self,
        entry: entries.Attested,
        attestation: bytes,
        *,
        evidence: bytes | None = None,
        proof: bytes | None = None,
    ) -> int:
        """Enter an attestation and keep it, with its proof. Only an import brings a proof of its own."""
        from harness.trust.checkpoint import Proof

        position = self.append(entry, attestation)
        if not entries.handed_in(entry):
            hashes = self.history.tree.inclusion_proof(position, position + 1)
            proof = Proof(entries.to_line(entry), position, hashes, self.checkpoint()).to_bytes()
        self._db.execute(
            "INSERT INTO attachments VALUES (?, ?, ?, ?)", (position, attestation, proof, evidence)
        )
        return position

    def checkpoint(self) -> bytes:
        from harness.trust.checkpoint import Checkpoint

        size = len(self.history.tree)
        note = Checkpoint(self.history.origin, size, self.history.tree.root(size)).sign(self.keys.log_key)
        self._db.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", (size, note))
        return note
