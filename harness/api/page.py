"""`report`: one result, or a choice among several, as one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

from harness import files
from harness.errors import BadInput
from harness.public.compare_files import Comparable, PredictionOptions, compare_group, open_all
from harness.public.record import Record
from harness.public.saved import UNVERIFIED
from harness.report import html, pages
from harness.report.choosing import group_page
from harness.trust.attestation import Attestation, Verified


def write_report(
    file: Comparable | Sequence[Comparable],
    *more: Comparable,
    out: files.StrPath,
    key: files.StrPath | None = None,
) -> Path:
    """Write a result as one self-contained HTML page, or several as a page for choosing among them.

    Args:
        file: A run record, an attestation or a signed comparison. It may be a file, or what `run`, `score`,
            `evaluate`, `attest`, `verify` or `sign_comparison` returned, or a list of those.
        *more: Other results on the same fixtures, and signed comparisons of them. The page then says who is
            clearly better, what is unclear, and what the evidence does not show.
        out: Where to write the page.
        key: The custodian's public key file. Without it, signed files are marked as unverified.

    Returns:
        The page's path.

    Raises:
        BadInput: A file is of another kind, or the results can't be compared.
        CheckFailed: A signed file does not verify under `key`.
    """
    files.check_writable(out, replacing=html.MARKER)
    opened = open_all([file, *more], key)
    if unknown := [each.file for each in opened if each.content is None]:
        raise BadInput(
            f"{unknown[0]} is neither a run record nor an attestation.",
            "Make a record with `harness run --out FILE` or `harness score --out FILE`.",
        )
    match [each.content for each in opened]:
        case [Record() as record]:
            page = pages.run_page(record)
        case [Attestation() as one]:
            page = pages.attestation_page(one, warning=None if isinstance(one, Verified) else UNVERIFIED)
        case _:
            page = group_page(compare_group(opened, PredictionOptions()))
    files.save(out, page, replacing=html.MARKER)
    return Path(out)
