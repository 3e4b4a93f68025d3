"""`publish`: everything public about a workspace, as a folder that anyone can read and audit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness import files, published
from harness.custody import cosigning
from harness.custody.workspace import Where, Workspace
from harness.errors import HarnessError
from harness.site.build import site_files
from harness.text import excerpt
from harness.trust.audit import Audited, audit_ledger
from harness.trust.checkpoint import Note
from harness.trust.publication import Publication
from harness.trust.witnesses import merged, with_latest
from harness.verification import read_keys


def publish(
    out: files.StrPath,
    *,
    cosignatures: Sequence[files.StrPath] = (),
    witnesses: Sequence[str] = (),
    workspace: Where = None,
    on_notice: Callable[[str], None] | None = None,
) -> Audited:
    """Write the ledger, its checkpoint, the attestations and the leaderboard. It needs no private key.

    Args:
        out: A new folder, or an earlier publication of the same ledger, which is brought up to date.
        cosignatures: Files that `witness` wrote. They are kept, and are in every later publication too.
        witnesses: The addresses of C2SP witnesses, which are asked to cosign the checkpoint.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, or the current folder.
        on_notice: Is told of what the custodian should put right before auditors look.

    Returns:
        The ledger as it was published, and as an auditor will replay it.

    Raises:
        HarnessError: Among other causes, a witness did not cosign. The folder was then written without it.
    """
    ws, notify = Workspace.of(workspace), on_notice or (lambda _: None)
    cosigning.check_addresses(witnesses)
    # Under the lock to the end, so that no witness is shown a checkpoint in the middle of a run.
    with ws.ledger() as ledger, ledger.unchanging():
        publication, freshness = ledger.publication(), ledger.freshness()
        leads = freshness.leads()
        audited = audit_ledger(publication, ledger.read().key_file)
        notes = cosigning.kept(ledger.path.parent, Path(out), audited)
        notes += (cosigning.read(path, audited) for path in cosignatures)
        # First, so that a folder which this ledger does not continue stops it before a witness is asked.
        audited, written = _write(ws, out, publication, audited, notes)
        freshness.remember_site(out)
        if leads and witnesses:
            raise freshness.refusal(leads)  # A witness that cosigned this would refuse the true ledger.
        failures: list[HarnessError] = []
        for address in witnesses:
            try:
                notes.append(cosigning.ask(address, audited))
            except HarnessError as error:
                failures.append(error)
        if len(failures) < len(witnesses):
            audited, written = _write(ws, out, publication, audited, notes)
    if leads:
        notify(f"Do not hand out {out}. {freshness.refusal(leads)}")
    if behind := cosigning.behind(audited):
        notify(
            f"No cosignature of all {audited.checkpoint.size} entries by {excerpt(', '.join(behind), 200)}. "
            "Readers who require that witness will refuse this site until it has one."
        )
    others = published.other_files(Path(out), publication.attachments, audited.checkpoint.size) - written
    if stray := published.stray_pages(Path(out), others):
        notify(f"`harness audit` will fail until you move {excerpt(', '.join(stray), 200)} out of {out}.")
    if ws.public_key.is_file() and read_keys(ws.public_key).unlisted:
        notify(
            f"{ws.public_key} does not list what its former keys had signed, so a stolen one still verifies. "
            "Run `harness rotate` again, and hand out the new file."
        )
    if failures:
        *lesser, gravest = sorted(failures, key=lambda error: -error.exit_status)
        for failure in lesser:
            notify(str(failure))
        raise type(gravest)(f"{gravest.cause} {out} was written without its cosignature.", gravest.next_step)
    return audited


def _write(
    ws: Workspace, out: files.StrPath, publication: Publication, audited: Audited, notes: Sequence[Note]
) -> tuple[Audited, set[str]]:
    """Write the folder with these cosigned checkpoints. It returns the ledger with them, and the site's paths."""
    witnessed = merged(notes)
    audited = replace(audited, note=with_latest(audited.note, witnessed), witnessed=witnessed)
    listed, site = cosigning.keep(ws.ledger_file.parent, witnessed), dict(site_files(audited))
    published.write(out, replace(publication, checkpoint=audited.note.to_bytes(), witnessed=listed), site)
    return audited, set(site)
