"""`rescore`: results on a corrected holdout, from the answers that earlier runs stored."""

from collections.abc import Callable
from pathlib import Path

from harness import files
from harness.custody import rescoring
from harness.custody.rescorable import EarlierResult
from harness.custody.rescoring import Rescored
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.report.corrections import rescore_plan_text
from harness.text import clean_reason
from harness.trust.statements import MAX_REASON


@guarded
def rescore(
    holdout: str,
    *,
    reason: str,
    out: files.StrPath | None = None,
    confirm: Callable[[str], None] | None = None,
    workspace: Where = None,
) -> Rescored:
    """Sign results on a holdout's current edition from stored answers, at no cost to any organisation.

    Each organisation with no run on this edition gets one, from its latest scored run that was not withdrawn.

    Args:
        holdout: The holdout's name.
        reason: Why the holdout was corrected. It is published in each result, so it should quote no fixture.
        out: A folder for each rescored attestation and its proof.
        confirm: Called with what will be signed and spent, before anything is. It raises to stop that.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        The new results, and the reason for each that can't be rescored.

    Raises:
        BadInput: The reason is empty or too long, or the holdout can't be opened.
        Refused: The holdout is retired or a pilot's copy, or its unreserved bits can't pay for every result.
    """
    reason = clean_reason(reason, MAX_REASON)

    def ask(edition: int, results: list[EarlierResult]) -> None:
        if confirm:
            confirm(rescore_plan_text(holdout, edition, results, reason))

    return rescoring.rescore(Workspace.of(workspace), holdout, reason, Path(out) if out else None, ask)
