"""`audit`: replay a published ledger with one public key, and make its leaderboard again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from harness import files, published
from harness.errors import BadInput, CheckFailed
from harness.site.build import Compared, Scope, compare, site_files
from harness.trust.audit import Audited, audit_ledger, require_growth
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Checkpoint
from harness.verification import read_keys


@dataclass(frozen=True)
class Audit:
    """What `audit` proved."""

    ledger: Audited
    """The replayed ledger and its attestations."""
    since: Checkpoint | None
    """The earlier checkpoint that it grew from, if one was given."""
    compared: Compared
    """Which of the leaderboard's files were compared."""


def audit(
    folder: files.StrPath,
    *,
    key: files.StrPath,
    since: files.StrPath | None = None,
    includes: Sequence[files.StrPath] = (),
    scope: str = "all",
    rebuild: files.StrPath | None = None,
) -> Audit:
    """Replay a published ledger with every signature checked, and compare its leaderboard with a fresh one.

    Args:
        folder: A folder that `publish` wrote.
        key: The custodian's `signing.pub`.
        since: An earlier checkpoint or ledger proof, from which the ledger must only have grown.
        includes: Attestations that must be in the ledger.
        scope: "all", "data" (no page or badge is compared) or "ledger" (no part of the leaderboard is).
        rebuild: A new folder, for this version's own site from the audited ledger.

    Returns:
        What was proven.

    Raises:
        CheckFailed: The ledger breaks a rule, or the leaderboard does not follow from it.
    """
    scopes: dict[str, Scope] = {name: name for name in get_args(Scope)}
    if scope not in scopes:
        raise BadInput(f"There is no scope called {scope!r}.", f"The scopes are {', '.join(scopes)}.")
    keys, publication = read_keys(key), published.read(folder)
    audited = audit_ledger(publication, keys)
    for path in includes:
        if Bundle.parse(files.read(path)).id not in audited.history.attestations:
            raise CheckFailed(f"{path} is not in this ledger.", "Ask the custodian why.")
    earlier = require_growth(audited, files.read(since)) if since else None
    compared = compare(Path(folder), audited, scopes[scope])
    if rebuild:
        published.write(files.make_empty_folder(rebuild), publication, dict(site_files(audited)))
    return Audit(audited, earlier, compared)
