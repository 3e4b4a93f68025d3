"""An organisation's right to runs: `agree`, `revoke`, and a pilot's `accept`."""

import datetime
from pathlib import Path

from harness import files
from harness.custody import agreements
from harness.custody.agreements import Agreed, Pilot
from harness.custody.cards import read_card
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.text import clean_name
from harness.trust.statements import today
from harness.verification import read_keys


@guarded
def agree(
    org: str,
    *,
    holdout: str,
    budget_bits: int | None = None,
    expires: datetime.date | None = None,
    self_run: files.StrPath | None = None,
    out: files.StrPath | None = None,
    workspace: Where = None,
) -> Agreed:
    """Sign or renew an organisation's agreement. A renewal keeps what was spent.

    Args:
        org: The organisation's name.
        holdout: The holdout's name.
        budget_bits: How much the organisation's results may disclose in all. Default: the holdout's default for
            one organisation, or on a renewal the earlier budget.
        expires: The last day, in UTC, on which a run may be charged. Default: 365 days from today.
        self_run: A pilot's card, if the organisation will run the holdout on its own machine.
        out: With `self_run`, a new or empty folder for the pilot's copy of the holdout.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The agreement, and what is left of its budget.

    Raises:
        BadInput: The holdout is unknown, the date is past, or only one of `self_run` and `out` is given.
    """
    ws, organisation = Workspace.of(workspace), clean_name(org)
    if bool(self_run) != bool(out):
        raise BadInput(
            "--self-run and --out go together.", "Give both for a pilot's own machine, or neither."
        )
    if expires and expires < today():
        raise BadInput(f"The date {expires} is in the past.", "Choose a later one, or use `harness revoke`.")
    pilot = Pilot(read_card(self_run), files.make_empty_folder(out)) if self_run and out else None
    return agreements.agree(ws, holdout, organisation, budget_bits=budget_bits, expires=expires, pilot=pilot)


@guarded
def revoke(org: str, *, holdout: str, workspace: Where = None) -> None:
    """Stop an organisation's runs. A copy on a pilot's machine can't be recalled, but its results are refused.

    Args:
        org: The organisation's name.
        holdout: The holdout's name.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
    """
    agreements.revoke(Workspace.of(workspace), holdout, org)


@guarded
def accept(package: files.StrPath, *, key: files.StrPath, workspace: Where = None) -> Agreed:
    """As a pilot, take in the copy of a holdout that its custodian made for you.

    Args:
        package: The folder that the custodian's `agree` wrote.
        key: The custodian's public key file, which the package is checked against.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The agreement, and what is left of its budget.

    Raises:
        CheckFailed: The package was not signed by that custodian.
    """
    return agreements.accept(Workspace.of(workspace), Path(package), read_keys(key))
