"""An organisation's right to runs: `agree`, `revoke`, and a pilot's `accept`."""

import datetime
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import files
from harness.custody import agreements, allowances, legal_terms, organisations
from harness.custody.agreements import Agreed, Request
from harness.custody.cards import read_card
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.text import clean_name
from harness.trust.confirmations import Allowance
from harness.trust.statements import today
from harness.verification import read_keys


@guarded
def agree(
    org: str,
    *,
    holdout: str,
    runs: int | None = None,
    budget_bits: int | None = None,
    expires: datetime.date | None = None,
    card: files.StrPath | None = None,
    terms: files.StrPath | None = None,
    products: Sequence[str] | None = None,
    self_run: files.StrPath | None = None,
    out: files.StrPath | None = None,
    confirm: Callable[[str], None] | None = None,
    workspace: Where = None,
) -> Agreed:
    """Sign or renew an organisation's agreement. A renewal keeps what was spent.

    The agreement reserves its runs until it is revoked or expires, so that no one else can use them.

    Args:
        org: The organisation's name.
        holdout: The holdout's name.
        runs: How many standard runs it may have in all, those already used included. Default: the holdout's
            default for one organisation, or on a renewal the earlier budget.
        budget_bits: The same budget in bits, in place of `runs`: how much its results may disclose in all.
        expires: The last day, in UTC, on which a run may be charged. Default: 365 days from today.
        card: The team's card. Only what the team has signed with `submit` can then run. A renewal keeps it.
        terms: The legal document, whose hash the agreement then holds. A renewal keeps it.
        products: The names of products, such as vendors' verifiers, that each get their own entry. They share
            the budget. A renewal keeps the list, unless it gives the whole of a new one.
        self_run: A pilot's card, if the organisation will run the holdout on its own machine.
        out: The folder to write for the team or the pilot: a new one, or that of its earlier agreement.
        confirm: Called with what is about to be done, before a raised budget, a grant to a pilot or a
            doubtful key is signed. It raises to stop that.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The agreement, and what is left of its budget.

    Raises:
        BadInput: The holdout is unknown, the date is past, a product is named twice, or a card is given
            without `out`.
        Refused: The holdout can't promise that many runs, or the name looks like another in the ledger.
    """
    ws, organisation = Workspace.of(workspace), clean_name(org)
    if runs is not None and budget_bits is not None:
        raise BadInput("--runs and --budget-bits exclude each other.", "Both set the budget, so give one.")
    if runs is not None and runs < 0:
        raise BadInput(f"A budget of {runs} runs is out of range.", "Choose 0 or more.")
    if card and self_run:
        raise BadInput(
            "--card and --self-run exclude each other.",
            "Give --card if you will run the team's images, or --self-run if it will run them itself.",
        )
    if (card or self_run) and not out:
        raise BadInput(
            f"{'--card' if card else '--self-run'} and --out go together.",
            "Name the folder that you will send.",
        )
    if expires and expires < today():
        raise BadInput(
            f"The date {expires} is in the past: in UTC it is {today()}.",
            "Choose a later one, or use `harness revoke`.",
        )
    request = Request(
        holdout,
        organisation,
        runs=runs,
        budget_bits=budget_bits,
        expires=expires,
        team=read_card(card) if card else None,
        pilot=read_card(self_run) if self_run else None,
        terms=legal_terms.read(terms) if terms else None,
        products=None if products is None else organisations.product_names(products),
        out=Path(out) if out else None,
    )
    return agreements.agree(ws, request, confirm)


@guarded
def revoke(
    org: str, *, holdout: str, confirm: Callable[[str], None] | None = None, workspace: Where = None
) -> None:
    """Stop an organisation's runs, and free what it had left. Revoking it again changes nothing.

    A copy on a pilot's machine can't be recalled, but its results are refused.

    Args:
        org: The organisation's name.
        holdout: The holdout's name.
        confirm: Called with what is about to be done. It raises to stop that.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.
    """
    agreements.revoke(Workspace.of(workspace), holdout, org, confirm)


@guarded
def accept(package: files.StrPath, *, key: files.StrPath, workspace: Where = None) -> Agreed | Allowance:
    """As a pilot or a second operator, take in the copy of a holdout that its custodian made for you.

    Args:
        package: The folder that the custodian's `agree` or `share` wrote.
        key: The custodian's public key file, which the package is checked against.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The agreement, and what is left of its budget, or a second operator's allowance.

    Raises:
        CheckFailed: The package was not signed by that custodian.
    """
    take_in = allowances.accept if allowances.is_allowance(Path(package)) else agreements.accept
    return take_in(Workspace.of(workspace), Path(package), read_keys(key))
