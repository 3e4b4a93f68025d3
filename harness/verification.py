"""Putting files through the rules in `trust/`. It needs no workspace, and no engine except to look up a tag."""

from dataclasses import dataclass, replace

from harness import files, published
from harness.errors import CheckFailed
from harness.trust.attestation import Verified, verify_attestation, verify_proof
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Checkpoint, Proof
from harness.trust.confirmed import is_confirmation, verify_confirmation
from harness.trust.keyfile import KeyFile


@dataclass(frozen=True)
class Verification:
    """What `verify` proved."""

    attestation: Verified
    """The attestation, with its `fate` if a ledger was given."""
    checkpoint: Checkpoint | None
    """The audited ledger's, or else the ledger proof's if one lay beside the file."""
    image: str | None = None
    """The image that was matched, if one was given."""


def verify_file(file: files.StrPath, keys: KeyFile) -> Verification:
    """Steps 1 to 9, and step 10 if a ledger proof lies beside the file."""
    bundle = Bundle.parse(files.read(file))
    if is_confirmation(bundle):
        return Verification(verify_confirmation(bundle, keys), None)
    attestation = verify_attestation(bundle, keys)
    proof = published.proof_path(file)
    checkpoint = verify_proof(attestation, Proof.parse(files.read(proof))) if proof.exists() else None
    return Verification(attestation, checkpoint)


def find_in_ledger(
    found: Verification, file: files.StrPath, folder: files.StrPath, keys: KeyFile
) -> Verification:
    """Audit a published ledger, and learn from it what has become of the result."""
    from harness.trust.audit import audit_ledger

    audited = audit_ledger(published.read(folder), keys)
    attestation = audited.with_fate(found.attestation)
    if attestation is None or attestation.confirmation not in (None, *attestation.second_runs):
        raise CheckFailed(f"{file} is not in the ledger in {folder}.", "Ask the custodian why.")
    return replace(found, attestation=attestation, checkpoint=audited.checkpoint)


def read_keys(path: files.StrPath) -> KeyFile:
    return KeyFile.parse(files.read(path), str(path))


def match_image(found: Verification, image: str) -> Verification:
    """11. The image has the attested config digest, and its layers are those that the config names."""
    from harness.sandbox.archive import is_archive, read_archive

    attestation = found.attestation
    if is_archive(image):
        archive = read_archive(image)
        digest = archive.digest
        if digest == attestation.image.reference and not archive.layers_match():
            raise CheckFailed(f"{image} has the attested config but other layers.", "Do not rely on it.")
    else:
        from harness.sandbox.engine import connect
        from harness.sandbox.images import digest_of

        # An engine checks layers against the config when it takes an image in.
        digest = digest_of(connect(), image)
    if digest != attestation.image.reference:
        raise CheckFailed(
            f"{image} is not the image that was evaluated: it is {digest}, not {attestation.image.reference}.",
            "Ask the team for the evaluated image.",
        )
    return replace(found, image=image)
