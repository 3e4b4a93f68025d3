"""A key holder's way to the fixtures of a holdout's editions."""

from pathlib import Path
from typing import Any

from harness import tasks
from harness.custody import holdout_folder, sealed
from harness.custody.keys import Keyring
from harness.custody.workspace import Workspace
from harness.errors import Refused
from harness.fixtures.read import FixtureSet
from harness.trust.budgets import Holdout
from harness.trust.signing import Signed
from harness.trust.statements import Manifest


def editions_of(holdout: Holdout) -> dict[int, Signed[Manifest]]:
    """The last revision of each edition, which is the one whose ciphertext is kept."""
    return {manifest.predicate.edition: manifest for manifest in holdout.manifests}


def require_holder(manifest: Manifest, keyring: Keyring, what: str) -> None:
    """Refuse anyone but the custodians that this manifest names, and their successors."""
    if not keyring.opens_for(manifest.holders):
        raise Refused(f"The {what} of {manifest.name} is for its custodians alone.", "Ask the custodian.")


def open_edition(ws: Workspace, signed: Signed[Manifest]) -> list[Any]:
    manifest = signed.predicate
    ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), signed)
    return sealed.open_fixtures(ciphertext, ws.keyring().identities, tasks.get(manifest.task))


def open_as_set(ws: Workspace, signed: Signed[Manifest]) -> FixtureSet:
    """The fixtures as they were sealed, with the custodian's own columns."""
    manifest, task = signed.predicate, tasks.get(signed.predicate.task)
    ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), signed)
    fixtures, extras = sealed.open_with_own_columns(ciphertext, ws.keyring().identities, task)
    rows = list(range(1, len(fixtures) + 1))
    return FixtureSet(task, fixtures, Path(f"the holdout {manifest.name}"), rows, "fixture", extras)


def open_for_export(ws: Workspace, name: str) -> FixtureSet:
    with ws.ledger() as ledger:
        keyring = ws.keyring()  # First, since a successor's keys complete a handover when they are opened.
        holdout = ledger.read().holdout(name)
    require_holder(holdout.manifest, keyring, "plaintext")
    return open_as_set(ws, holdout.current)
