"""What the ledger says of an entry beyond its own board: who asked for it, and what else ran the same image."""

import datetime
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from harness.text import name_key
from harness.trust.audit import Audited
from harness.trust.entries import RehearsalFault
from harness.trust.history import Run
from harness.trust.signing import fingerprint
from harness.trust.statements import Result

_NAMED = 3


@dataclass(frozen=True, slots=True)
class Submitted:
    """The team that signed for a run."""

    team: str
    key: str
    id: str
    """Of the signed submission, which the attestation encloses."""


@dataclass(frozen=True, slots=True)
class Rescored:
    """How an entry follows from one on an earlier edition."""

    entry: int
    edition: int
    changed: int
    reason: str
    date: datetime.date


@dataclass(frozen=True, slots=True)
class SameImage:
    """The other organisations that ran an image."""

    count: int
    orgs: list[str]
    """The first few."""


@dataclass(frozen=True, slots=True)
class FailedRehearsal:
    entry: int
    holdout: str
    org: str
    date: datetime.date
    image: str
    digest: str
    fault: RehearsalFault
    submission: str | None


class ImageUsers:
    """Which organisations ran each image, anywhere in a ledger. A withdrawn result was a mistake, and is left out."""

    def __init__(self, audited: Audited) -> None:
        self._users: dict[str, dict[str, str]] = defaultdict(dict)
        for position, fate in sorted(audited.fates.items()):
            if fate.withdrawal or position in audited.comparisons:
                continue
            if run := audited.history.runs.get(position):
                image, org = run.charge.image, run.charge.terms.organisation
            else:
                public = audited.attestations[position]
                image, org = public.image, public.result.organisation
            self._users[image.reference].setdefault(name_key(org), org)

    def others(self, digest: str, org: str) -> SameImage | None:
        users, own = self._users[digest], name_key(org)
        named = list(islice((name for key, name in users.items() if key != own), _NAMED))
        return SameImage(len(users) - (own in users), named) if named else None


def submitted(run: Run) -> Submitted | None:
    team, submission = run.agreement.predicate.team, run.charge.terms.submission
    return Submitted(team.name, fingerprint(team.signing_key), submission.id) if team and submission else None


def rescored(audited: Audited, run: Run) -> Rescored | None:
    if not run.rescores:
        return None
    result = audited.attestations[run.position].result
    assert isinstance(result, Result) and result.rescoring
    stated, edition = result.rescoring, run.rescores.manifest.predicate.edition
    return Rescored(run.rescores.position, edition, stated.changed, stated.reason, stated.date)


def failed_rehearsals(audited: Audited) -> list[FailedRehearsal]:
    return [
        FailedRehearsal(
            at,
            it.holdout,
            it.organisation,
            it.date,
            it.image.name,
            it.image.reference,
            it.fault,
            it.submission,
        )
        for at, it in audited.history.failed_rehearsals.items()
    ]
