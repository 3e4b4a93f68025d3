"""How a workspace tells that its ledger is behind, as a restored or copied one can be.

Signing on top of an old ledger forks it: the same run number and the same bits are given out twice. A ledger
can't tell from its own content, so it is compared with checkpoints that lie elsewhere: the last one that this
user signed on this machine, and those in the folders that it was published to.

Keeping these records is best effort. A home folder that can't be written must not stop a run that is paid for.
"""

import json
import os
from base64 import b64decode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import files, published
from harness.errors import HarnessError, Refused
from harness.trust.history import History

SITES = "published-to.json"
_MAX_SITES = 8
# RuntimeError is how `Path.home` says that the user has no home folder.
_UNAVAILABLE = (HarnessError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Lead:
    """A checkpoint of this ledger that the workspace's copy does not contain."""

    path: Path
    size: int
    site: Path | None
    """The published folder that holds it. None if it is this machine's own record."""


class Freshness:
    """The records for one ledger. `folder` is the workspace's ledger folder."""

    def __init__(self, folder: Path, history: History) -> None:
        self._folder, self._history = folder, history
        self._workspace = folder.absolute().parent

    def leads(self) -> list[Lead]:
        """What shows that the ledger is behind, the longest first, and a site before this machine's record."""
        places: list[tuple[Path, Path | None]] = [
            (site / published.CHECKPOINT, site) for site in self.sites()
        ]
        with suppress(*_UNAVAILABLE):
            places.append((self._state() / published.CHECKPOINT, None))
        found = [Lead(path, size, site) for path, site in places if (size := self._unknown_size(path))]
        return sorted(found, key=lambda lead: -lead.size)

    def require_current(self) -> None:
        if leads := self.leads():
            raise self.refusal(leads)

    def refusal(self, leads: list[Lead]) -> Refused:
        lead, size = leads[0], len(self._history.tree)
        source = f"{lead.site} has" if lead.site else "this machine has signed"
        if lead.size > size:
            cause = f"This workspace is behind: its ledger has {size} entries, and {source} {lead.size}."
        else:
            cause = f"This workspace is behind another copy of it: {source} {lead.size} entries that differ."
        site = next((each.site for each in leads if each.site), "DIR")
        return Refused(
            f"{cause} It signs nothing, since that would fork the ledger.",
            f"Use the latest copy of the workspace, or catch up with `harness restore --site {site}`. "
            "If the later entries are lost for good, run `harness restore --accept-loss`.",
        )

    @contextmanager
    def committing(self, note: bytes) -> Iterator[None]:
        """Around a commit. Of two copies of a workspace that write at once, only the first gets through."""
        with ExitStack() as stack:
            with suppress(*_UNAVAILABLE):
                files.make_private_folder(self._state().parent)
                folder = files.make_private_folder(self._state())
                stack.enter_context(files.locked(folder, "a change to another copy of this workspace"))
            self.require_current()
            yield
            # After the commit, so that a kill can't leave the record ahead of the only true ledger.
            with suppress(*_UNAVAILABLE):
                if not files.holds(path := self._state() / published.CHECKPOINT, note):
                    files.replace(path, note, mode=0o600)

    def is_recorded(self) -> bool:
        """Whether there is any checkpoint to compare with."""
        with suppress(*_UNAVAILABLE):
            if (self._state() / published.CHECKPOINT).is_file():
                return True
        return any(os.path.isfile(site / published.CHECKPOINT) for site in self.sites())

    def sites(self) -> list[Path]:
        names = (name for record in self._site_records() for name in _names_in(record))
        return list(dict.fromkeys(self._workspace / name for name in names))

    def remember_site(self, site: files.StrPath) -> None:
        path = Path(site).resolve()
        for record in self._site_records():
            # A site inside the workspace moves with it.
            inside = record.parent == self._folder and path.is_relative_to(self._workspace.resolve())
            name = str(path.relative_to(self._workspace.resolve()) if inside else path)
            with suppress(*_UNAVAILABLE):
                _write_names(record, [name, *(other for other in _names_in(record) if other != name)])

    def forget(self, leads: list[Lead]) -> None:
        """Stop comparing with these checkpoints. No published folder is touched."""
        sites = {lead.site for lead in leads}
        for record in self._site_records():
            if names := _names_in(record):
                _write_names(record, [name for name in names if self._workspace / name not in sites])
        for lead in leads:
            if not lead.site:
                with files.writing(lead.path):
                    lead.path.unlink(missing_ok=True)

    def _state(self) -> Path:
        return files.state_home() / self._history.origin

    def _site_records(self) -> list[Path]:
        """The workspace's list travels with its backups. The machine's also has the sites named since."""
        records = [self._folder / SITES]
        with suppress(*_UNAVAILABLE):
            records.append(self._state() / SITES)
        return records

    def _unknown_size(self, path: Path) -> int | None:
        """The size of the checkpoint there, if it is this ledger's and no earlier state of this copy.

        Its signature is not checked, because it may be by a later key than this copy knows of.
        """
        tree = self._history.tree
        with suppress(*_UNAVAILABLE):
            origin, number, root = published.read_start(path, 1024).split()[:3]
            size = int(number)
            ours = origin.decode("utf-8-sig") == self._history.origin and size > 0
            if ours and (size > len(tree) or tree.root(size) != b64decode(root, validate=True)):
                return size
        return None


def _names_in(record: Path) -> list[str]:
    with suppress(*_UNAVAILABLE, RecursionError):
        names = json.loads(published.read_start(record, files.MIB))
        if isinstance(names, list):
            return [name for name in names if isinstance(name, str)][:_MAX_SITES]
    return []


def _write_names(record: Path, names: list[str]) -> None:
    if not files.holds(record, content := json.dumps(names[:_MAX_SITES]).encode()):
        files.make_private_folder(record.parent)
        files.replace(record, content)
