"""`publish`: everything public about a workspace, as a folder that anyone can read and audit."""

from collections.abc import Callable
from pathlib import Path

from harness import files, published
from harness.custody.workspace import Where, Workspace
from harness.site.build import site_files
from harness.text import excerpt
from harness.trust.audit import Audited, audit_ledger
from harness.verification import read_keys


def publish(
    out: files.StrPath, *, workspace: Where = None, on_notice: Callable[[str], None] | None = None
) -> Audited:
    """Write the ledger, its checkpoint, the attestations and the leaderboard. It needs no private key.

    Args:
        out: A new folder, or an earlier publication of the same ledger, which is brought up to date.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        on_notice: Is told of what the custodian should put right before auditors look.

    Returns:
        The ledger as it was published, and as an auditor will replay it.
    """
    ws, notify = Workspace.of(workspace), on_notice or (lambda _: None)
    with ws.ledger() as ledger, ledger.unchanging():
        keys, publication = ledger.read().key_file, ledger.publication()
        freshness = ledger.freshness()
        leads = freshness.leads()
    audited = audit_ledger(publication, keys)
    site = dict(site_files(audited))
    published.write(out, publication, site)
    freshness.remember_site(out)
    if leads:
        notify(f"Do not hand out {out}. {freshness.refusal(leads)}")
    others = published.other_files(Path(out), publication.attachments, audited.checkpoint.size) - site.keys()
    if stray := published.stray_pages(Path(out), others):
        notify(f"`harness audit` will fail until you move {excerpt(', '.join(stray), 200)} out of {out}.")
    if ws.public_key.is_file() and read_keys(ws.public_key).unlisted:
        notify(
            f"{ws.public_key} does not list what its former keys had signed, so a stolen one still verifies. "
            "Run `harness rotate` again, and hand out the new file."
        )
    return audited
