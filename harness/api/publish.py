"""`publish`: everything public about a workspace, as a folder that anyone can read and audit."""

from harness import files
from harness.ledger import published
from harness.report.site.build import site_files
from harness.trust.audit import Audited, audit_ledger
from harness.workspace import Where, Workspace


def publish(out: files.StrPath, *, workspace: Where = None) -> Audited:
    """Write the ledger, its checkpoint, the attestations and the leaderboard. It needs no private key."""
    with Workspace.of(workspace).ledger() as ledger:
        publication, keys = ledger.publication(), ledger.read().key_file
    audited = audit_ledger(publication, keys)
    published.write(out, publication, dict(site_files(audited)))
    return audited
