"""`attest`: run an image on a public set, and sign its exact figures for the public board."""

from pathlib import Path

from harness import files, published, shipped
from harness.api.run import PublicRun, run, set_digest
from harness.custody import overlap, results
from harness.custody.ledger import Ledger, Writer
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import Refused
from harness.evaluation.asking import OnProgress
from harness.evaluation.launch import Placement
from harness.fixtures.columns import ColumnMap
from harness.fixtures.read import read_fixtures
from harness.profile import Limits
from harness.tasks.base import AnyTask, provenance_mix
from harness.text import clean_name, name_key
from harness.trust import entries, policy
from harness.trust.attestation import Verified, verify_attestation
from harness.trust.bundle import Bundle, unverified
from harness.trust.statements import PublicResult, PublicSet, today
from harness.version import VERSION

_OVERLAP = (
    "`attest` publishes each fixture's outcome, so it is for public sets alone. Use `harness evaluate`."
)


@guarded
def attest(
    image: files.StrPath,
    *,
    org: str,
    out: files.StrPath,
    fixtures: files.StrPath | None = None,
    task: str | None = None,
    shots: int = 0,
    judge: str | None = None,
    limits: Limits | None = None,
    placement: Placement | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
) -> Verified:
    """The attestation says which fixtures the image got right, so `fixtures` must be public."""
    ws, organisation = Workspace.of(workspace), clean_name(org)
    published.check_attachment_writable(out)
    with ws.ledger() as ledger:
        keyring = ws.keyring()
        keyring.acting_as([ledger.read().owner])
        found = None if fixtures is None else read_fixtures(fixtures, encoding=encoding, columns=columns)
        if found:
            overlap.require_apart(ws, ledger.read(), found, _OVERLAP)
        done = run(
            image,
            fixtures=found,
            task=task,
            shots=shots,
            judge=judge,
            limits=limits,
            placement=placement,
            on_progress=on_progress,
        )
        with ledger.write(keyring) as writer:
            if found:  # Again, since it may have been sealed while it ran.
                overlap.require_apart(ws, writer.history, found, _OVERLAP)
            name = Path(fixtures).stem if fixtures else "public"
            position, attestation = enter_public_run(writer, done, organisation, name, shots)
        _require_latest(ledger, position)
        results.hand_over(ledger, position, out)
    return attestation


def enter_public_run(
    writer: Writer, done: PublicRun, organisation: str, set_name: str, shots: int = 0
) -> tuple[int, Verified]:
    assert done.image
    task, scored, keys = done.evaluation.task, done.evaluation.fixtures, writer.owner_keys
    credits = (task.case(*pair).credit for pair in zip(scored, done.answers, strict=True))
    figures, unranked = policy.public_derived(task, done.counts, done.score)
    digest = set_digest(done.fixture_set.fixtures)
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


def _require_latest(ledger: Ledger, position: int) -> None:
    """A repeated statement keeps its old entry, which the board passes over if a later run stands there."""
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
