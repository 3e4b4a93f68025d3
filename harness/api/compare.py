"""`compare`: two run records or predictions files, or two attestations."""

from harness import files
from harness.fixtures.columns import ColumnMap
from harness.public.compare_files import compare_files
from harness.public.comparison import ReleaseComparison, RunComparison


def compare(
    a: files.StrPath,
    b: files.StrPath,
    *,
    key: files.StrPath | None = None,
    fixtures: files.StrPath | None = None,
    task: str | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
) -> RunComparison | ReleaseComparison:
    """Compare two runs, and test whether they differ.

    Args:
        a: A run record, a predictions file or an attestation.
        b: Another. An attestation can be compared only with an attestation.
        key: The custodian's public key file. Without it, attestations are marked as unverified.
        fixtures: The fixtures that the predictions answer. Default: the task's public set.
        task: The task of the predictions. Default: that of the other file or of `fixtures`, or else
            `verdict`.
        encoding: The text encoding of the input files. Default: it is detected.
        columns: Which columns hold which fields, where the input files use other names.

    Returns:
        A `RunComparison` of records or predictions, or a `ReleaseComparison` of attestations.

    Raises:
        BadInput: The two can't be compared, such as runs of different tasks or holdouts.
        CheckFailed: An attestation does not verify under `key`.
    """
    return compare_files(a, b, key, fixtures, task, encoding, columns)
