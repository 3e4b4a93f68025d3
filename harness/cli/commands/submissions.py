"""Commands."""


def submit() -> None:
    """Not built yet."""
    raise NotImplementedError
