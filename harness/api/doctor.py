"""`doctor`: is this machine fit to run a holdout?"""

from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.kit.diagnosis import Diagnosis, diagnose


@guarded
def doctor(*, workspace: Where = None) -> Diagnosis:
    """Check that this machine is fit to run a holdout, and remove abandoned containers.

    In a workspace it also checks the keys, each ciphertext, the ledger, and whether that is behind. Locked
    keys are opened only if the workspace has a passphrase at hand.

    Args:
        workspace: The workspace or its folder. Default: the same as on the command line.

    Returns:
        What each check found. A failed check is reported there, and raises nothing.
    """
    return diagnose(Workspace.of(workspace))
