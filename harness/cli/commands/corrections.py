"""Commands."""


def rescore() -> None:
    """Not built yet."""
    raise NotImplementedError
