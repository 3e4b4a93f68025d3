"""Guarding against loss: `backup`, `restore` and `change_passphrase`."""

from collections.abc import Callable
from pathlib import Path

from harness import files
from harness.custody import backups, passphrases, restoring
from harness.custody.backups import Backup
from harness.custody.restoring import Restored
from harness.custody.secrecy import guarded
from harness.custody.workspace import Passphrase, Where, Workspace
from harness.errors import BadInput


@guarded
def backup(out: files.StrPath, *, workspace: Where = None) -> Backup:
    """Write the keys, every ciphertext and the ledger to one file that the passphrase alone restores.

    It does not wait for a run, and holds none of a run's unfinished answers.

    Args:
        out: A new file.
        workspace: A `Workspace` or its folder. Its passphrase encrypts the file, even if the keys have none.

    Returns:
        What was written. A workspace that lacks something is backed up as it is, and `complete` is then false.

    Raises:
        BadInput: The file exists, or the passphrase is wrong or missing.
    """
    return backups.back_up(Workspace.of(workspace), Path(out))


@guarded
def restore(
    file: files.StrPath | None = None,
    *,
    site: files.StrPath | None = None,
    accept_loss: bool = False,
    confirm: Callable[[str], None] | None = None,
    workspace: Where = None,
) -> Restored:
    """Restore a backup into an empty workspace, catch up from a published folder, or both. It signs nothing.

    Args:
        file: A file that `backup` wrote. Without one, the workspace that is there is caught up.
        site: The latest folder that `publish` wrote. It is audited, and its later entries are taken in.
        accept_loss: Go on without the later entries that are known to exist, which forks the ledger.
        confirm: Is told what `accept_loss` gives up, before it does. It raises to stop that.
        workspace: A `Workspace` or its folder. Its passphrase must be the one that the backup was made with.

    Returns:
        Whether the workspace can sign, and what could not be recovered.

    Raises:
        BadInput: The workspace is not empty, the passphrase is wrong, or the file is not a sound backup.
        CheckFailed: The published folder fails its audit, or is of another history. Nothing was restored.
    """
    if file is None and site is None and not accept_loss:
        raise BadInput("There is nothing to restore from.", "Name a backup, a folder with --site, or both.")
    return restoring.restore(
        Workspace.of(workspace),
        None if file is None else Path(file),
        None if site is None else Path(site),
        (confirm or (lambda _: None)) if accept_loss else None,
    )


@guarded
def change_passphrase(new: Passphrase = None, *, workspace: Where = None) -> Path:
    """Lock the keys with a new passphrase, and remove every other copy of them from their folder.

    Args:
        new: The new passphrase, or a function that is asked for it once the keys are open.
            Default: HARNESS_NEW_PASSPHRASE.
        workspace: A `Workspace` or its folder, with the present passphrase if the keys have one.

    Returns:
        The key file.

    Raises:
        BadInput: The present passphrase is wrong, or either is missing.
    """
    return passphrases.change(Workspace.of(workspace), new)
