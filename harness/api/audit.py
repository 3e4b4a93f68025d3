"""`audit`: replay a published ledger with one public key, and make its leaderboard again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from harness import files, published, remembered, verification
from harness.errors import BadInput, CheckFailed
from harness.site.build import Compared, Scope, compare, site_files
from harness.trust.audit import Audited, audit_ledger, require_witnesses
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Checkpoint
from harness.trust.growth import require_growth
from harness.trust.witnesses import Sighting


@dataclass(frozen=True)
class Audit:
    """What `audit` proved."""

    ledger: Audited
    """The replayed ledger and its attestations."""
    since: Checkpoint | None
    """The earlier checkpoint that it grew from, if one was given or remembered."""
    compared: Compared
    """Which of the leaderboard's files were compared."""
    witnessed: Sequence[Sighting] = ()
    """For each witness that was required, its latest cosignature of the whole ledger."""


def audit(
    folder: files.StrPath,
    *,
    key: files.StrPath,
    since: files.StrPath | None = None,
    remember: bool = False,
    witnesses: Sequence[files.StrPath] = (),
    includes: Sequence[files.StrPath] = (),
    scope: str = "all",
    rebuild: files.StrPath | None = None,
) -> Audit:
    """Replay a published ledger with every signature checked, and compare its leaderboard with a fresh one.

    Args:
        folder: A folder that `publish` wrote, or its address.
        key: The custodian's `signing.pub`.
        since: An earlier checkpoint or ledger proof, from which the ledger must only have grown.
        remember: The ledger must have grown from the one that this user last audited with `remember` under
            the same key, and is remembered in its place.
        witnesses: Each must have cosigned the whole ledger. A witness is named by its vkey, a file that holds
            it, or its card.
        includes: Attestations that must be in the ledger.
        scope: "all", "data" (no page or badge is compared) or "ledger" (no part of the leaderboard is).
        rebuild: A new folder, for this version's own site from the audited ledger.

    Returns:
        What was proven.

    Raises:
        LedgerOlder: The ledger ends before the earlier checkpoint.
        LedgerForked: The ledger and the earlier checkpoint are of two histories. The error holds the evidence.
        CheckFailed: The ledger breaks a rule, or the leaderboard does not follow from it. The two above are
            kinds of this.
    """
    scopes: dict[str, Scope] = {name: name for name in get_args(Scope)}
    if scope not in scopes:
        raise BadInput(f"There is no scope called {scope!r}.", f"The scopes are {', '.join(scopes)}.")
    keys, required = verification.read_keys(key), verification.read_witnesses(witnesses)
    kept = None if since is None else files.read(since)
    site = published.locate(folder)
    publication = published.read(site)
    audited = audit_ledger(publication, keys)
    earlier = [] if kept is None else [require_growth(audited, kept)]
    for path in includes:
        included = Bundle.parse(files.read(path)).id
        verification.compare_with_proof(audited, path, included)
        if included not in audited.history.attestations:
            raise CheckFailed(f"{path} is not in this ledger.", "Ask the custodian why.")
    if remember:
        # A fork is named before any lesser fault, and only a ledger that passes everything is remembered.
        remembered.recall(remembered.auditors_file(), audited)
    witnessed = require_witnesses(audited, keys, required)
    try:
        compared = compare(site, audited, scopes[scope])
    except CheckFailed:
        if not isinstance(site, Path):
            site.require_unchanged(publication.checkpoint)
        raise
    if remember:
        memory = remembered.auditors_file()
        with files.locked(memory.parent, "another audit"):
            earlier += filter(None, [remembered.advance(memory, audited)])
    if rebuild:
        published.write(files.make_empty_folder(rebuild), publication, dict(site_files(audited)))
    return Audit(audited, max(earlier, key=lambda head: head.size, default=None), compared, witnessed)
