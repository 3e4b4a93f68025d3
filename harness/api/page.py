"""`report`: a run record or an attestation as one self-contained page."""

from pathlib import Path

from harness import files
from harness.errors import BadInput
from harness.public.record import Record
from harness.public.saved import UNVERIFIED, read_saved
from harness.report import html, pages
from harness.trust.attestation import Verified


def write_report(file: files.StrPath, *, out: files.StrPath, key: files.StrPath | None = None) -> Path:
    """Write a run record or an attestation as one self-contained HTML page.

    Args:
        file: A run record or an attestation.
        out: Where to write the page.
        key: The custodian's public key file. Without it, an attestation is marked as unverified.

    Returns:
        The page's path.

    Raises:
        BadInput: The file is neither a run record nor an attestation.
        CheckFailed: The attestation does not verify under `key`.
    """
    files.check_writable(out, replacing=html.MARKER)
    saved = read_saved(file, key)
    if saved is None:
        raise BadInput(
            f"{file} is neither a run record nor an attestation.",
            "Make a record with `harness run --out FILE` or `harness score --out FILE`.",
        )
    if isinstance(saved, Record):
        page = pages.run_page(saved)
    else:
        page = pages.attestation_page(saved, warning=None if isinstance(saved, Verified) else UNVERIFIED)
    files.save(out, page, replacing=html.MARKER)
    return Path(out)
