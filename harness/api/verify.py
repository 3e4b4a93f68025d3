"""The `verify` command."""

from harness import files, verification
from harness.verification import Verification


def verify(
    file: files.StrPath,
    *,
    key: files.StrPath,
    image: files.StrPath | None = None,
    ledger: files.StrPath | None = None,
) -> Verification:
    """Check one attestation with the custodian's public key.

    Args:
        file: The attestation. A ledger proof that lies beside it is checked too.
        key: The custodian's `signing.pub`.
        image: A tag, a digest or an archive, which must be the image that was evaluated.
        ledger: A published folder. It is audited and must hold the result, and the attestation's `fate`
            then says what has become of it.

    Returns:
        What was proven.

    Raises:
        CheckFailed: A step of verification failed.
    """
    keys = verification.read_keys(key)
    found = verification.verify_file(file, keys)
    if ledger is not None:
        found = verification.find_in_ledger(found, file, ledger, keys)
    return found if image is None else verification.match_image(found, str(image))
