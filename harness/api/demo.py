"""`demo`: every step from a public run to the leaderboard, on sample data."""

from harness import files
from harness.kit.demo import Demo, Narrator, run_demo


def demo(out: files.StrPath | None = None, *, narrate: Narrator = lambda _: None) -> Demo:
    """Seal the sample holdout, evaluate sample verifiers on it, and publish and audit a leaderboard.

    With no Docker engine, it only runs the baseline verifier on the public set.

    Args:
        out: A new folder for the workspace. Default: a temporary one, which is not removed afterwards.
        narrate: Called with the text that describes each step.

    Returns:
        The public figures, and the paths of what was made.
    """
    return run_demo(out, narrate)
