"""Keys and who holds them: `init`, `rotate` and `share`."""

from collections.abc import Callable
from pathlib import Path

from harness import files
from harness.custody import co_custodians, handover, identity
from harness.custody.cards import read_card
from harness.custody.identity import Identity
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.text import clean_name
from harness.trust.statements import Manifest


@guarded
def init(name: str = "Custodian", *, locked: bool = True, workspace: Where = None) -> Identity:
    """Make a workspace's keys and its ledger.

    Args:
        name: The owner's name, as it will appear in statements.
        locked: Whether to encrypt the private keys with the workspace's passphrase.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The new keys' fingerprint and files.

    Raises:
        BadInput: The workspace already has keys or a ledger, or a passphrase is missing.
    """
    return identity.create(Workspace.of(workspace), clean_name(name, "workspace"), locked=locked)


@guarded
def rotate(
    *, to: files.StrPath | None = None, confirm: Callable[[str], None] | None = None, workspace: Where = None
) -> Identity:
    """Replace every key, and re-encrypt the active holdouts. Budgets and attestations stay valid.

    Args:
        to: A successor's `keys/card.json`. The workspace becomes theirs, with its earlier evidence and
            editions, and the present keys sign nothing more in it.
        confirm: Is told what a handover will do, before anything is written. It raises to stop it.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The new keys' fingerprint and files. After a handover, the name and fingerprint are the successor's,
        and `private_keys` is the handover file, which only they can open.
    """
    if to is not None:
        return handover.hand_over(Workspace.of(workspace), read_card(to), confirm)
    return identity.rotate(Workspace.of(workspace))


@guarded
def share(
    card: files.StrPath,
    *,
    holdout: str,
    remove: bool = False,
    out: files.StrPath | None = None,
    confirmations: int | None = None,
    workspace: Where = None,
) -> Manifest:
    """Add or remove a co-custodian, who can open the holdout and evaluate on it in this workspace.

    Args:
        card: The co-custodian's `keys/card.json`.
        holdout: The holdout's name.
        remove: Remove the co-custodian instead of adding them.
        out: A folder for the co-custodian, with an allowance to confirm results on this edition in their
            own workspace. The holdout pays for it now.
        confirmations: How many runs that allowance has in all. Default: 4, or as many as it had.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The holdout's new manifest.

    Raises:
        BadInput: The card is not valid, or there is nothing to change.
        Refused: The holdout's budget can't pay for the allowance.
    """
    ws, party = Workspace.of(workspace), read_card(card)
    if remove and (out or confirmations is not None):
        raise BadInput(
            "A co-custodian who is removed gets no allowance.", "Leave out --out and --confirmations."
        )
    if confirmations is not None and not out:
        raise BadInput("An allowance is written to a folder.", "Name one with --out.")
    if remove:
        return co_custodians.remove(ws, party, holdout)
    return co_custodians.add(ws, party, holdout, Path(out) if out else None, confirmations)
