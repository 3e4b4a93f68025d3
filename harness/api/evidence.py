"""What is for a holdout's custodians alone: the exact figures behind its releases, and its fixtures."""

from harness.custody.editions import open_for_export
from harness.custody.exact import Exact, exact_figures
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.files import StrPath
from harness.fixtures import write
from harness.fixtures.export import WrittenSet, write_sets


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


@guarded
def export_holdout(holdout: str, *, out: StrPath, blind: bool = False, workspace: Where = None) -> WrittenSet:
    """Write a holdout's fixtures in the clear, with the custodian's own columns, to correct and reseal.

    Args:
        holdout: The holdout's name.
        out: A new file, whose name ends in .jsonl, .json, .csv, .tsv or .xlsx. Only its owner can read it.
        blind: Shuffle the fixtures, leave out their labels, and add empty columns for a reviewer's.
        workspace: A `Workspace` or its folder. Default: HARNESS_WORKSPACE, then the current folder.

    Returns:
        What was written.

    Raises:
        BadInput: The holdout can't be opened, or `out` exists.
        Refused: These keys are not those of a custodian of the holdout.
    """
    write.check_target(out)
    return write_sets((out, open_for_export(Workspace.of(workspace), holdout)), blind=blind)[0]
