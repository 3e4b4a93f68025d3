"""`ledger`: list spend and runs, write an attestation out again, close a run, take in a pilot's result."""

from harness import files
from harness.custody import ledger_actions
from harness.custody.listing import Listing, read_listing
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.trust.attestation import Verified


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
def void_run(entry: int, *, workspace: Where = None) -> None:
    """Close an interrupted run for good, with a signed void result. Nothing is refunded.

    Args:
        entry: The run's entry, from `list_ledger`.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Raises:
        Refused: The run is finished.
    """
    ledger_actions.void_run(Workspace.of(workspace), entry)


@guarded
def import_attestation(file: files.StrPath, *, workspace: Where = None) -> Verified:
    """Enter a result that a pilot handed in, so that it is published with this ledger.

    Args:
        file: The pilot's attestation. A proof that lies beside it is checked and kept too.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The verified result.

    Raises:
        BadInput: It is not a pilot's result, or is in the ledger already.
        CheckFailed: The attestation or its proof does not verify.
    """
    return ledger_actions.import_attestation(Workspace.of(workspace), file)
