"""A custodian, its teams and their submissions."""

import os
from dataclasses import dataclass
from pathlib import Path

import harness
from harness.custody.received_agreement import read_agreement_folder
from harness.sandbox.archive import read_archive
from harness.trust.bundle import Subject
from harness.trust.statements import Submission, today


@dataclass
class Team:
    workspace: harness.Workspace
    agreement: Path

    def sign(self, folder, archive, product="Checker", *, keys=None, **changes):
        """A submission with no check, as a team's own program could write one."""
        agreed = read_agreement_folder(self.agreement).agreement
        fields = {
            name: getattr(agreed.predicate, name) for name in ("holdout", "lineage", "organisation", "terms")
        } | {
            "agreement": agreed.bundle.id,
            "level": "standard",
            "date": today(),
            "nonce": os.urandom(16).hex(),
        }
        subject = Subject.of(product, read_archive(archive).digest)
        bundle = (keys or self.workspace).keyring().sets[0].sign(subject, Submission(**fields | changes))
        folder.mkdir(parents=True)
        (folder / "submission.json").write_bytes(bundle.to_bytes())
        os.link(archive, folder / "image.tar")
        return folder


def make_team(custodian, folder, org="Acme", holdout="main", **options):
    workspace = harness.Workspace(folder)
    card = harness.init(org, locked=False, workspace=workspace).card
    harness.agree(org, holdout=holdout, card=card, out=folder / "agreement", workspace=custodian, **options)
    return Team(workspace, folder / "agreement")


def ledger_lines(workspace):
    with workspace.ledger() as ledger:
        return list(ledger.publication().lines)


def count(workspace, kind):
    return sum(line.startswith(b'{"kind":"%b"' % kind.encode()) for line in ledger_lines(workspace))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def message(reply):
    return (reply.folder / "message.txt").read_text()
