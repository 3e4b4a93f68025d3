"""`compare --sign`: the exact paired test on stored evidence, as a signed statement."""

from collections.abc import Sequence
from pathlib import Path

from harness import files
from harness.custody import comparing
from harness.custody.comparing import SignedComparison
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace


@guarded
def sign_comparison(
    results: Sequence[files.StrPath], *, out: files.StrPath, workspace: Where = None
) -> SignedComparison:
    """Test results on one edition against each other, and sign only which is better, worse or unclear.

    The holdout pays for each pair that has not been tested before, or a pilot does from its grant. A pair is
    tested once, so a comparison that was already made is handed back free.

    Args:
        results: The attestations of 2 to 50 scored runs, which this workspace ran.
        out: Where to write the signed comparison. Its ledger proof is written beside it.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The findings for each pair, the signed statement, and what it cost.

    Raises:
        BadInput: A file is not a scored result in this ledger, or the results are on different boards.
        Refused: Evidence is missing, a result was withdrawn or not better, or no budget can pay. Nothing was
            charged.
    """
    paths = [results] if isinstance(results, str | Path) else list(results)
    return comparing.sign(Workspace.of(workspace), paths, Path(out))
