"""`audit`: replay a published ledger with one public key."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness import files
from harness.api.verify import read_keys
from harness.errors import CheckFailed
from harness.ledger import published
from harness.trust.audit import Audited, audit_ledger, require_growth
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Checkpoint


@dataclass(frozen=True)
class Audit:
    ledger: Audited
    since: Checkpoint | None


def audit(
    folder: files.StrPath,
    *,
    key: files.StrPath,
    since: files.StrPath | None = None,
    includes: Sequence[files.StrPath] = (),
) -> Audit:
    """Return what was proven, or raise CheckFailed.

    `since` is an earlier checkpoint or .tlog-proof. `includes` are attestations that must be in the ledger.
    """
    keys = read_keys(key)
    audited = audit_ledger(published.read(folder), keys)
    for path in includes:
        if Bundle.parse(files.read(path)).id not in audited.history.attestations:
            raise CheckFailed(f"{path} is not in this ledger.", "Ask the custodian why.")
    return Audit(audited, require_growth(audited, files.read(since)) if since else None)
