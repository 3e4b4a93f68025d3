"""Signing a public run and entering it in the ledger."""

import hashlib
from collections.abc import Sequence
from typing import Any

from harness import shipped
from harness.custody import overlap
from harness.custody.ledger import Ledger, Writer
from harness.custody.workspace import Workspace
from harness.errors import Refused
from harness.fixtures.read import FixtureSet, read_fixtures
from harness.models import to_lines
from harness.public.running import PublicRun
from harness.tasks.base import AnyTask, provenance_mix
from harness.text import name_key
from harness.trust import entries, policy
from harness.trust.attestation import Verified, verify_attestation
from harness.trust.bundle import Bundle, unverified
from harness.trust.history import History
from harness.trust.statements import PublicResult, PublicSet, today
from harness.version import VERSION

_OVERLAP = (
    "`attest` publishes each fixture's outcome, so it is for public sets alone. Use `harness evaluate`."
)


def require_public(ws: Workspace, history: History, found: FixtureSet | None) -> None:
    """Refuse fixtures that overlap a holdout of this workspace. None stands for a shipped public set."""
    if found:
        overlap.require_apart(ws, history, found, _OVERLAP)


def enter_public_run(
    writer: Writer, done: PublicRun, organisation: str, set_name: str, shots: int = 0
) -> tuple[int, Verified]:
    assert done.image
    task, scored, keys = done.evaluation.task, done.evaluation.fixtures, writer.owner_keys
    credits = (task.case(*pair).credit for pair in zip(scored, done.answers, strict=True))
    figures, unranked = policy.public_derived(task, done.counts, done.score)
    digest = set_digest([task.identity(fixture) for fixture in done.fixture_set.fixtures])
    result = PublicResult(
        organisation=organisation,
        task=task.name,
        date=today(),
        sandbox=done.profile,
        harness_version=VERSION,
        set=PublicSet(
            name=set_name,
            sha256=digest,
            fixtures=len(scored),
            sizes=task.sizes(scored),
            provenance=provenance_mix(scored),
            shots=shots,
            judge=done.judge,
            sample=_is_sample(task, digest),
        ),
        counts=done.counts,
        figures=figures,
        unranked=unranked,
        credits="".join("-" if credit is None else str(round(2 * credit)) for credit in credits),
        score=done.score | {"errors": sum(answer is None for answer in done.answers)},
        log_key=keys.party.log_key,
        rotations=tuple(writer.history.rotations),
    )
    bundle = keys.sign(done.image, result)
    attestation = verify_attestation(bundle, [keys.party.signing_key])
    # The same image, figures and day give the same statement, which is entered once.
    position = writer.history.attestations.get(bundle.id)
    if position is None:
        position = writer.attest(entries.Public(attestation=bundle.id), bundle.to_bytes())
    return position, attestation


def require_latest(ledger: Ledger, position: int) -> None:
    """Refuse a repeated statement if a later run has replaced it: it keeps its old entry in the ledger."""
    this, *later = (
        unverified(Bundle.parse(ledger.attachment(at).attestation), PublicResult).predicate
        for at in ledger.read().public_runs
        if at >= position
    )
    if any(
        (name_key(each.organisation), each.set) == (name_key(this.organisation), this.set) for each in later
    ):
        raise Refused(
            f"This very result is entry {position}, and a later run by {this.organisation} counts in its place.",
            "Attest it again tomorrow (UTC), or now under another image tag.",
        )


def _is_sample(task: AnyTask, digest: str) -> bool:
    if task.public_set != "sample":
        return False
    return digest in (
        *task.earlier_samples,
        set_digest(read_fixtures(shipped.public_set(task.name)).fixtures),
    )


def set_digest(fixtures: Sequence[Any]) -> str:
    """Identifies a public set by its content, whatever the format of its file. Never use it on a holdout."""
    return hashlib.sha256(to_lines(fixtures)).hexdigest()
