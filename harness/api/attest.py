"""`attest`: run an image on a public set, and sign its exact figures for the public board."""

from pathlib import Path

from harness import files, shipped
from harness.api import results
from harness.api.launch import Placement
from harness.api.run import run, set_digest
from harness.api.sitting import OnProgress
from harness.fixtures.read import read_fixtures
from harness.ledger import published
from harness.profile import Limits
from harness.tasks.base import provenance_mix
from harness.text import clean_name
from harness.trust import entries, policy
from harness.trust.attestation import Verified, verify_attestation
from harness.trust.statements import PublicResult, PublicSet, today
from harness.version import VERSION
from harness.workspace import Where, Workspace

_SAMPLE_SETS = ("choice", "judged")
"""The tasks whose shipped set only shows the format."""


def attest(
    image: files.StrPath,
    *,
    org: str,
    out: files.StrPath,
    fixtures: files.StrPath | None = None,
    task: str = "verdict",
    shots: int = 0,
    judge: str | None = None,
    limits: Limits | None = None,
    placement: Placement | None = None,
    encoding: str | None = None,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
) -> Verified:
    """The attestation says which fixtures the image got right, so `fixtures` must be public."""
    ws, organisation = Workspace.of(workspace), clean_name(org)
    published.check_attachment_writable(out)
    with ws.ledger() as ledger:
        keyring = ws.keyring()
        keyring.acting_as([ledger.read().owner])
        done = run(
            image,
            fixtures=fixtures,
            task=task,
            shots=shots,
            judge=judge,
            limits=limits,
            placement=placement,
            encoding=encoding,
            on_progress=on_progress,
        )
        assert done.image
        kind, scored = done.sitting.task, done.sitting.fixtures
        credits = (
            kind.case(fixture, answer).credit for fixture, answer in zip(scored, done.answers, strict=True)
        )
        figures, unranked = policy.public_derived(kind, done.counts, done.score)
        digest = set_digest(done.fixture_set.fixtures)
        described = PublicSet(
            name=Path(fixtures).stem if fixtures else "public",
            sha256=digest,
            fixtures=len(scored),
            sizes=kind.sizes(scored),
            provenance=provenance_mix(scored),
            shots=shots,
            judge=done.judge,
            sample=_is_sample(kind.name, digest),
        )
        with ledger.write(keyring) as writer:
            keys = writer.owner_keys
            result = PublicResult(
                organisation=organisation,
                task=kind.name,
                date=today(),
                sandbox=done.profile,
                harness_version=VERSION,
                set=described,
                counts=done.counts,
                figures=figures,
                unranked=unranked,
                credits="".join("-" if credit is None else str(round(2 * credit)) for credit in credits),
                score=done.score,
                log_key=keys.party.log_key,
                rotations=tuple(writer.history.rotations),
            )
            bundle = keys.sign(done.image, result)
            attestation = verify_attestation(bundle, [keys.party.signing_key])
            # The same image, figures and day give the same statement, which is entered once.
            position = writer.history.attestations.get(bundle.id)
            if position is None:
                position = writer.attest(entries.Public(bundle.id), bundle.to_bytes())
        results.hand_over(ledger, position, out)
    return attestation


def _is_sample(task: str, digest: str) -> bool:
    return task in _SAMPLE_SETS and digest == set_digest(read_fixtures(shipped.public_set(task)).fixtures)
