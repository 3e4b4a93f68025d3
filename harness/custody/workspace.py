"""Where a custodian or pilot keeps keys, sealed holdouts and the ledger."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from harness import files
from harness.custody.ledger import Ledger
from harness.errors import BadInput
from harness.trust.history import Run

if TYPE_CHECKING:
    from harness.custody.keys import Keyring
    from harness.custody.unlocking import Unlocking

Passphrase = str | Callable[[], str] | None


class Workspace:
    """A workspace, and the way to its keys. One object unlocks them once, however often it is used.

    `path` defaults to HARNESS_WORKSPACE, then the current folder. `passphrase` defaults to
    HARNESS_PASSPHRASE; a function is called only if the keys are locked. `keys` defaults to
    HARNESS_KEYS, then the workspace's own; a co-custodian or a successor names theirs.
    """

    def __init__(
        self,
        path: files.StrPath | None = None,
        *,
        passphrase: Passphrase = None,
        keys: files.StrPath | None = None,
    ) -> None:
        self.path = Path(path or os.environ.get("HARNESS_WORKSPACE") or ".")
        self.keys = Path(keys or os.environ.get("HARNESS_KEYS") or self.path / "keys")
        self.locked_keys = self.keys / "identity.age"
        self.unlocked_keys = self.keys / "identity.txt"
        self.public_key = self.keys / "signing.pub"
        self.card = self.keys / "card.json"
        self.ledger_file = self.path / "ledger" / "ledger.sqlite"
        self.handover_file = self.path / "ledger" / "handover.age"
        self._passphrase = passphrase
        self._unlocked: tuple[bytes, Keyring] | None = None
        self._unlocking: Unlocking | None = None

    @classmethod
    def of(cls, workspace: "Where") -> "Workspace":
        return workspace if isinstance(workspace, Workspace) else cls(workspace)

    def ledger(self) -> Ledger:
        return Ledger(self.ledger_file)

    def holdout_folder(self, name: str) -> Path:
        return self.path / "holdout_encrypted" / name

    def progress_file(self, charge: int) -> Path:
        return self.ledger_file.parent / "progress" / str(charge)

    def start_progress_file(self, charge: int) -> None:
        path = self.progress_file(charge)
        files.make_private_folder(path.parent)
        with files.writing(path):
            path.touch(0o600)

    def undelivered(self, runs: Iterable[Run]) -> list[Run]:
        """The runs that are unfinished, or have a result that was never written out."""
        return [
            run
            for run in runs
            if run.attested_at is None or (run.status != "void" and self.progress_file(run.position).exists())
        ]

    def passphrase(self, if_none: str = "The keys need a passphrase, and none was given.") -> str:
        if callable(self._passphrase):
            self._passphrase = self._passphrase()
        if passphrase := self._passphrase or os.environ.get("HARNESS_PASSPHRASE"):
            return passphrase
        raise BadInput(
            if_none,
            "Set HARNESS_PASSPHRASE, pass --passphrase-file, or run on a terminal to be asked.",
        )

    def has_passphrase(self) -> bool:
        if callable(self._passphrase):
            self._passphrase = self._passphrase()
        return bool(self._passphrase or os.environ.get("HARNESS_PASSPHRASE"))

    def use_passphrase(self, passphrase: str) -> None:
        self._passphrase = passphrase

    def ask_passphrase(self) -> None:
        """Prompt now, if there is to be a prompt, so that no lock is held while someone types."""
        if self.locked_keys.exists():
            self.passphrase()
        # Taking up a handover revises each holdout, so it must come before the caller reads a manifest.
        if self.handover_file.exists():
            self.keyring()

    def keyring(self) -> "Keyring":
        """The keys, for use in this workspace. If it was handed over to them, they first take it up."""
        if self.handover_file.exists():
            from harness.custody.handover import take_up

            take_up(self, self.unlock())
        return self.unlock()

    def unlock(self) -> "Keyring":
        from harness.custody.keys import Keyring
        from harness.custody.secrecy import forbid_dumps

        locked = self.locked_keys.exists()
        if not locked and not self.unlocked_keys.exists():
            raise BadInput(
                f"There are no private keys in {self.keys}.", "Run `harness init`, or restore them."
            )
        forbid_dumps()
        for folder in (self.keys, self.ledger_file.parent, self.path / "holdout_encrypted"):
            if folder.is_dir():
                files.make_private_folder(folder)
        data = files.read(self.locked_keys if locked else self.unlocked_keys)
        if not self._unlocked or self._unlocked[0] != data:
            ahead, self._unlocking = self._unlocking, None
            if ahead and (plaintext := ahead.plaintext_of(data)):
                self._unlocked = data, Keyring.from_bytes(plaintext, None)
            else:
                self._unlocked = data, Keyring.from_bytes(data, self.passphrase() if locked else None)
        return self._unlocked[1]

    def unlock_ahead(self) -> None:
        """Begin the slow part of `unlock` in the background. If that fails, `unlock` says why."""
        if self.locked_keys.exists() and not self._unlocked and not self._unlocking:
            from harness.custody.unlocking import Unlocking

            self._unlocking = Unlocking(files.read(self.locked_keys), self.passphrase())

    def change_keys(self, change: Callable[["Keyring"], "Keyring"]) -> "Keyring":
        """Add to the key file. It has a lock of its own, since one keys folder can serve several workspaces."""
        with files.locked(self.keys, "another change to these keys"):
            keyring = change(self.unlock())
            self.store_keys(keyring, locked=self.locked_keys.exists(), write=files.replace)
        return keyring

    def store_keys(self, keyring: "Keyring", *, locked: bool, write: Callable[..., None]) -> None:
        """`write` is `files.create` for new keys, or `files.replace` for a keyring that only grew."""
        data = keyring.to_bytes(self.passphrase() if locked else None)
        files.make_private_folder(self.keys)
        write(self.locked_keys if locked else self.unlocked_keys, data, mode=0o600)
        self._unlocked = data, keyring


Where = Workspace | files.StrPath | None
