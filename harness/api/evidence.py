"""`evidence`: the exact figures behind the releases, for the holdout's custodians alone."""

from harness.custody.exact import Exact, exact_figures
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace


@guarded
def evidence(holdout: str, *, edition: int | None = None, workspace: Where = None) -> Exact:
    """Work out the exact scores of one edition's runs, and find labels that may be wrong.

    The disclosure bound does not cover these figures, so pass none of them to an evaluated team.

    Args:
        holdout: The holdout's name.
        edition: The edition whose runs to read. Default: the latest.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        Each run's exact score, and the fixtures that every verifier got wrong.

    Raises:
        Refused: These keys are not those of a custodian of the holdout.
    """
    return exact_figures(Workspace.of(workspace), holdout, edition)
