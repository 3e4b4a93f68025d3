"""Asking the operator before a team's run is spent on a result that can't be ranked."""

from collections.abc import Callable
from dataclasses import replace

from harness import files
from harness.custody.workspace import Workspace
from harness.errors import Refused
from harness.evaluation.admission import Order
from harness.evaluation.asking import OnNotice, OnProgress
from harness.evaluation.refusals import Unrankable
from harness.evaluation.sequence import run_on_holdout
from harness.trust.attestation import Verified


def run_or_ask(
    ws: Workspace,
    order: Order,
    out: files.StrPath,
    confirm: Callable[[str], None] | None,
    notify: OnNotice,
    on_progress: OnProgress | None,
) -> Verified:
    """The question comes between two tries, so that the ledger is not locked while someone thinks."""
    try:
        return run_on_holdout(ws, order, out, notify, on_progress)
    except Unrankable as refusal:
        if not confirm:
            raise
        try:
            confirm(refusal.cause)
        except Refused:
            raise refusal from None
    return run_on_holdout(ws, replace(order, allow_unranked=True), out, notify, on_progress)
