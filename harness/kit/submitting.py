"""A team's side of a submission: check the agreement and the image, then sign and write the folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.custody import submissions
from harness.custody.keys import KeySet
from harness.custody.received_agreement import read_agreement_folder
from harness.custody.workspace import Workspace
from harness.disclosure.release import Level
from harness.errors import BadInput, CheckFailed, Refused
from harness.evaluation.asking import OnProgress
from harness.evaluation.launch import Placement
from harness.kit.conformance.checking import Conformance, check_verifier
from harness.profile import Profile
from harness.public.model_options import ModelSource
from harness.public.run_options import VerifierSource
from harness.runner.outcome import Listener
from harness.sandbox import platforms, registry
from harness.sandbox.archive import is_archive, read_archive
from harness.sandbox.engine import connect
from harness.sandbox.images import content_of, resolve
from harness.text import excerpt
from harness.trust import policy
from harness.trust.bundle import Subject
from harness.trust.signing import fingerprint
from harness.trust.statements import Agreement, Submission, today


@dataclass(frozen=True, slots=True)
class Submitted:
    """A signed submission, ready to send."""

    folder: Path
    """The folder to send to the custodian."""
    id: str
    """The SHA-256 of the signed statement, by which the ledger and the reply name it."""
    product: str
    """The name that the result will be published under."""
    image: str
    """The image's config digest."""
    submission: Submission
    """What was signed, beside the product's name and the digest."""
    custodian_key: str
    """The fingerprint of the key in the agreement's folder. Compare it with the one that the custodian gave you."""
    holdout_sandbox: Profile
    """The sandbox that the holdout's policy requires."""
    check: Conformance
    """What `check` found. Its sandbox is as near to the holdout's as this machine allows."""


def submit_image(
    ws: Workspace,
    image: str,
    agreement_folder: Path,
    product: str,
    level: Level,
    out: Path,
    gpus: str | None,
    listener: Listener | None,
    on_progress: OnProgress | None,
    *,
    if_better: bool,
    model: ModelSource,
) -> Submitted:
    received = read_agreement_folder(agreement_folder)
    manifest, agreement = received.manifest, received.agreement.predicate
    sandbox = policy.profile_for(manifest.policy, isolate=False, runtime=None, gpus=None)
    policy.require_allowed(manifest, agreement, level, sandbox, today())
    if agreement.products:
        product = policy.product_named(agreement, product)
    submissions.require_free(out)
    keys = _bound_keys(ws, agreement)

    source, placement = VerifierSource(_for_custodian(image, received.platform), None), Placement(gpus=gpus)
    check = check_verifier(
        source, None, manifest, None, placement, listener, on_progress, as_near_as_possible=True, model=model
    )
    if failed := [finding for finding in check.checks if finding.status == "fail"]:
        raise CheckFailed(
            f"Nothing was signed, because the image failed `check`: {', '.join(each.name for each in failed)}. "
            f"{failed[0].cause}",
            failed[0].fix,
        )
    assert check.image

    submission = Submission(
        holdout=agreement.holdout,
        lineage=agreement.lineage,
        organisation=agreement.organisation,
        agreement=received.agreement.bundle.id,
        terms=agreement.terms,
        level=level,
        date=today(),
        nonce=os.urandom(16).hex(),
        if_better=if_better or None,
    )
    with submissions.writing_folder(out):
        _write_image(out, image, check.image, received.platform)
        bundle = keys.sign(Subject.of(product, check.image), submission)
        files.replace(out / submissions.STATEMENT, bundle.to_bytes())
    custodian_key = fingerprint(received.custodian_key)
    return Submitted(out, bundle.id, product, check.image, submission, custodian_key, sandbox, check)


def _for_custodian(image: str, platform: str | None) -> str:
    """A name for the image that the custodian will run: of several platforms, the one for theirs."""
    if not platform:
        return image
    with connect() as engine:
        found = resolve(engine, image, emulated=True, platform=platform)
        here = platforms.of_engine(engine)
    if found.platform != platform:
        raise BadInput(
            f"{image} was built for {excerpt(found.platform)}, and the custodian runs {platform}.",
            platforms.rebuild_for(platform),
        )
    return image if platform == here else found.id


def _write_image(out: Path, image: str, digest: str, platform: str | None) -> None:
    if registry.is_reference(image) and not is_archive(image):
        files.replace(out / submissions.REFERENCE, f"{image}\n".encode())
        return
    # Read back as the custodian will read it, so that what is signed is what was checked and what is sent.
    archive = read_archive(submissions.write_archive(out, content_of(image)), platform)
    if archive.digest != digest or not archive.layers_match():
        raise BadInput(f"{image} changed after it was checked.", "Submit it again.")


def _bound_keys(ws: Workspace, agreement: Agreement) -> KeySet:
    if not agreement.team:
        raise Refused(
            f"The agreement with {agreement.organisation} binds no team's key, so there is nothing to sign with.",
            "Send keys/card.json to the custodian, for `harness agree --card`.",
        )
    for keys in ws.keyring().sets:
        if keys.party == agreement.team:
            return keys
    raise Refused(
        f"The agreement with {agreement.organisation} binds the key {fingerprint(agreement.team.signing_key)}, "
        f"which is not in {ws.keys}.",
        "Name the right workspace with --workspace, or send keys/card.json to the custodian for a new agreement.",
    )
