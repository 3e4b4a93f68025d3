"""Commands."""


def backup() -> None:
    """Not built yet."""
    raise NotImplementedError


def restore() -> None:
    """Not built yet."""
    raise NotImplementedError


def passphrase() -> None:
    """Not built yet."""
    raise NotImplementedError
