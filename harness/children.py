"""What a process that the harness starts may inherit."""

import os

_SECRET = ("HARNESS_PASSPHRASE", "HARNESS_NEW_PASSPHRASE")


def environment_for_child() -> dict[str, str]:
    """Unlike the harness, a child is dumpable, so any process of this user can read its variables."""
    return {name: value for name, value in os.environ.items() if name not in _SECRET}
