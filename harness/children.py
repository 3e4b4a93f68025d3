"""What a process that the harness starts may inherit."""

import os


def environment_for_child() -> dict[str, str]:
    """Unlike the harness, a child is dumpable, so any process of this user can read its variables."""
    return {name: value for name, value in os.environ.items() if name != "HARNESS_PASSPHRASE"}
