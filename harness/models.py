"""What every model shares."""

from typing import Any

import msgspec


def to_builtins(value: object) -> Any:
    """A model, or anything that holds models, as the dicts, lists and scalars of its JSON."""
    return msgspec.to_builtins(value, enc_hook=str)
