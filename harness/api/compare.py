"""`compare`: any number of run records or predictions files, or of attestations."""

from collections.abc import Sequence

from harness import files
from harness.fixtures.columns import ColumnMap
from harness.public.compare_files import Comparable, PredictionOptions, compare_opened, open_all
from harness.public.comparison import ReleaseComparison, RunComparison
from harness.public.comparison_group import GroupComparison


def compare(
    a: Comparable | Sequence[Comparable],
    b: Comparable | None = None,
    *more: Comparable,
    key: files.StrPath | None = None,
    fixtures: files.StrPath | None = None,
    task: str | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> RunComparison | ReleaseComparison | GroupComparison:
    """Test whether results on the same fixtures differ. It costs no bits: `sign_comparison` does.

    Args:
        a: A run record, a predictions file, an attestation or a signed comparison. It may be a file, or what
            `run`, `score`, `evaluate`, `attest`, `verify` or `sign_comparison` returned, or a list of those.
        b: Another. Attestations and signed comparisons go only with each other.
        *more: Any others. The tests are corrected for the number of pairs.
        key: The custodian's public key file. Without it, signed files are marked as unverified.
        fixtures: The fixtures that the predictions answer. Default: the task's public set.
        task: The task of the predictions. Default: that of another result or of `fixtures`, or else
            `verdict`.
        encoding: The text encoding of the input files. Default: it is detected.
        columns: Which columns hold which fields, where the input files use other names.

    Returns:
        For two results, a `RunComparison` of records or predictions, or a `ReleaseComparison` of attestations.
        For more, or with a signed comparison, a `GroupComparison`.

    Raises:
        BadInput: The results can't be compared, such as runs of different tasks or holdouts.
        CheckFailed: A signed file does not verify under `key`.
    """
    opened = open_all([a, *([] if b is None else [b]), *more], key)
    return compare_opened(opened, PredictionOptions(fixtures, task, encoding, columns))
