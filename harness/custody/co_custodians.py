"""Changing who else can open a holdout."""

from pathlib import Path

from harness.custody import allowances
from harness.custody.revisions import reencrypt, revising
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.trust.statements import Manifest, Party


def add(ws: Workspace, party: Party, holdout: str, out: Path | None, confirmations: int | None) -> Manifest:
    """With `out`, also give them an allowance. That alone is given to one who is a co-custodian already."""
    with ws.ledger() as ledger, ledger.unchanging():
        with revising(ws, ledger) as writer:
            shared = writer.history.holdout(holdout)
            shared.require_ours()
            if party not in shared.manifest.holders:
                reencrypt(ws, writer, shared, (*shared.manifest.co_custodians, party))
            elif not out or party not in shared.manifest.co_custodians:
                raise BadInput(f"{party.name} already holds {holdout}.", "Nothing more is needed.")
            if out:
                allowance = allowances.enter(writer, shared, party, confirmations)
                allowances.require_usable(out, shared, party)
        if out:
            allowances.write_folder(ws, writer.history, allowance, out)
    return shared.manifest


def remove(ws: Workspace, party: Party, holdout: str) -> Manifest:
    with ws.ledger() as ledger, revising(ws, ledger) as writer:
        shared = writer.history.holdout(holdout)
        shared.require_ours()
        if party not in shared.manifest.co_custodians:
            raise BadInput(f"{party.name} is not a co-custodian of {holdout}.", "Check the card.")
        reencrypt(
            ws, writer, shared, tuple(other for other in shared.manifest.co_custodians if other != party)
        )
    return shared.manifest
