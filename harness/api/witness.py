"""`witness`: cosign somebody else's published ledger, if it only grew."""

from pathlib import Path

from harness import files, published, verification
from harness.custody import witnessing
from harness.custody.witnessing import Cosigned
from harness.custody.workspace import Where, Workspace
from harness.trust.audit import audit_ledger


def witness(
    site: files.StrPath, *, key: files.StrPath, out: files.StrPath, workspace: Where = None
) -> Cosigned:
    """Audit a published ledger, check that it continues all that this workspace has cosigned, and cosign it.

    Args:
        site: A folder that `publish` wrote, or its address.
        key: The custodian's `signing.pub`.
        out: Where to write the cosigned checkpoint. An earlier one by this witness is replaced.
        workspace: The witness's own `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.

    Returns:
        What was cosigned, and the key that readers need.

    Raises:
        LedgerForked: The ledger does not continue what was cosigned before. The error holds the evidence.
        LedgerOlder: The ledger ends before what was cosigned before.
        CheckFailed: The ledger fails its audit.
    """
    keys = verification.read_keys(key)
    audited = audit_ledger(published.read(published.locate(site)), keys)
    return witnessing.cosign(Workspace.of(workspace), audited, Path(out))
