"""`ledger`: list spend and runs, write an attestation out again, close or withdraw a run, take in a pilot's result."""

from collections.abc import Callable

from harness import files
from harness.custody import ledger_actions
from harness.custody.listing import Listing, read_listing
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.text import clean_reason
from harness.trust.attestation import Verified
from harness.trust.comparisons import VerifiedComparison
from harness.trust.statements import MAX_REASON


def list_ledger(*, workspace: Where = None) -> Listing:
    """List a workspace's budgets and runs. This needs no private key.

    Args:
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        What each holdout and organisation has spent, and every run.
    """
    with Workspace.of(workspace).ledger() as ledger:
        return read_listing(ledger)


def export_attestation(entry: int, *, out: files.StrPath, workspace: Where = None) -> None:
    """Write out a run's attestation and proof, byte for byte as first written.

    Args:
        entry: The run's entry, from `list_ledger`.
        out: The file for the attestation. Its proof is written beside it.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Raises:
        BadInput: The entry is not a run, or the run is unfinished.
    """
    ledger_actions.export_attestation(Workspace.of(workspace), entry, out)


@guarded
def void_run(entry: int, *, confirm: Callable[[str], None] | None = None, workspace: Where = None) -> None:
    """Close an interrupted run for good, with a signed void result. Nothing is refunded.

    Args:
        entry: The run's entry, from `list_ledger`.
        confirm: Called with what is about to be done. It raises to stop that.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Raises:
        Refused: The run was scored.
    """
    ledger_actions.void_run(Workspace.of(workspace), entry, confirm)


@guarded
def withdraw_result(
    entry: int, *, reason: str, confirm: Callable[[str], None] | None = None, workspace: Where = None
) -> None:
    """Mark a result as a mistake, for good. It loses its rank, stays in the ledger, and is not refunded.

    A run and its rescores are withdrawn together. Repeating a withdrawal changes nothing.

    Args:
        entry: The entry of a holdout run or a public result, from `list_ledger`.
        reason: Why, in at most 500 characters. It is published.
        confirm: Called with what is about to be done. It raises to stop that.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Raises:
        BadInput: The entry is not a result, the reason is not plain text, or the keys are not the owner's.
        Refused: The run is unfinished, is another custodian's, or was withdrawn for another reason.
    """
    ledger_actions.withdraw_result(Workspace.of(workspace), entry, clean_reason(reason, MAX_REASON), confirm)


@guarded
def import_attestation(file: files.StrPath, *, workspace: Where = None) -> Verified | VerifiedComparison:
    """Enter a pilot's result or comparison, or a second operator's confirmation, to publish it with this ledger.

    Args:
        file: The signed file. A proof that lies beside a result is checked and kept too.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The verified result or comparison.

    Raises:
        BadInput: It is not a pilot's, is in the ledger already, or compares results that are not.
        CheckFailed: The attestation or its proof does not verify.
    """
    return ledger_actions.import_attestation(Workspace.of(workspace), file)
