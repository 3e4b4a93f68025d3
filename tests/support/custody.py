"""What the tests of backups and handovers share."""

import hashlib
from collections import Counter

import harness
from harness.custody import holdout_folder, sealed
from harness.custody.evidence import open_evidence, seal_evidence
from harness.custody.results import enter_result
from harness.kit.workspace_checks import check_workspace
from harness.tasks import get
from harness.trust import policy
from support import enter_run


def run_with_evidence(ws, image="acme:1"):
    """A scored run of the holdout `main`, with no container. It returns the position of the result."""
    enter_run(ws, image=image, status=None)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        run = writer.history.runs[len(writer.history.tree) - 1]
        manifest = run.manifest.predicate
        nothing = [None] * manifest.fixtures
        counts = policy.plan_for(manifest, "standard").release(Counter())
        return enter_result(writer, run, counts, seal_evidence(nothing, nothing, manifest.holders))[0]


def opens_evidence(ws, position):
    with ws.ledger() as ledger:
        return open_evidence(ledger.evidence(position), ws.keyring(), get("verdict")) is not None


def plaintext(ws, edition=None):
    keyring = ws.keyring()
    with ws.ledger() as ledger:
        holdout = ledger.read().holdout("main")
    editions = {manifest.predicate.edition: manifest for manifest in holdout.manifests}
    found = holdout_folder.locate(ws.holdout_folder("main"), editions[edition or holdout.manifest.edition])
    return sealed.open_plaintext(found, keyring.identities)


def failed_checks(ws):
    return [finding.name for finding in check_workspace(harness.Workspace.of(ws)) if finding.status == "fail"]


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).digest() for path in paths}
