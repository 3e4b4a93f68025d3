"""`verify`: check one attestation with one public key. It needs no workspace, and no engine but for a tag."""

from dataclasses import dataclass

from harness import files, published
from harness.errors import CheckFailed
from harness.trust.attestation import Verified, verify_attestation, verify_proof
from harness.trust.bundle import Bundle
from harness.trust.checkpoint import Checkpoint, Proof
from harness.trust.keyfile import KeyFile


@dataclass(frozen=True)
class Verification:
    attestation: Verified
    checkpoint: Checkpoint | None
    """The audited ledger's, or else the ledger proof's if one lay beside the file."""
    image: str | None
    """The image that was matched, if one was given."""


def verify(
    file: files.StrPath,
    *,
    key: files.StrPath,
    image: files.StrPath | None = None,
    ledger: files.StrPath | None = None,
) -> Verification:
    """Return what was proven, or raise CheckFailed.

    `image` is a tag, a digest or an archive. `ledger` is a published folder: it is audited and must hold
    the result, and the attestation's `fate` then says what has become of it.
    """
    keys = read_keys(key)
    attestation = verify_attestation(Bundle.parse(files.read(file)), keys)
    proof = published.proof_path(file)
    checkpoint = verify_proof(attestation, Proof.parse(files.read(proof))) if proof.exists() else None
    if ledger is not None:
        from harness.trust.audit import audit_ledger

        audited = audit_ledger(published.read(ledger), keys)
        found = audited.with_fate(attestation)
        if found is None:
            raise CheckFailed(f"{file} is not in the ledger in {ledger}.", "Ask the custodian why.")
        attestation, checkpoint = found, audited.checkpoint
    if image is not None:
        _match_image(attestation, str(image))
    return Verification(attestation, checkpoint, None if image is None else str(image))


def read_keys(path: files.StrPath) -> KeyFile:
    return KeyFile.parse(files.read(path), str(path))


def _match_image(attestation: Verified, image: str) -> None:
    """11. The image has the attested config digest, and its layers are those that the config names."""
    from harness.sandbox.archive import is_archive, read_archive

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
