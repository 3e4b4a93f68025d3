"""`publish`: everything public about a workspace, as a folder that anyone can audit."""

from harness import files
from harness.ledger import published
from harness.trust.audit import Audited, audit_ledger
from harness.workspace import Where, Workspace


def publish(out: files.StrPath, *, workspace: Where = None) -> Audited:
    """Write the ledger, its checkpoint and the attestations. It needs no private key."""
    with Workspace.of(workspace).ledger() as ledger:
        owner, publication = ledger.read().owner, ledger.publication()
    audited = audit_ledger(publication, [owner.signing_key])
    published.write(out, publication)
    return audited
