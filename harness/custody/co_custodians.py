"""Changing who else can open a holdout."""

from harness.custody.revisions import reencrypt, revising
from harness.custody.workspace import Workspace
from harness.errors import BadInput
from harness.trust.statements import Manifest, Party


def share(ws: Workspace, party: Party, holdout: str, *, remove: bool) -> Manifest:
    with ws.ledger() as ledger, revising(ws, ledger) as writer:
        shared = writer.history.holdout(holdout)
        shared.require_ours()
        others = tuple(other for other in shared.manifest.co_custodians if other != party)
        if remove:
            if party not in shared.manifest.co_custodians:
                raise BadInput(f"{party.name} is not a co-custodian of {holdout}.", "Check the card.")
        elif party in shared.manifest.holders:
            raise BadInput(f"{party.name} already holds {holdout}.", "Nothing more is needed.")
        reencrypt(ws, writer, shared, others if remove else (*others, party))
    return shared.manifest
