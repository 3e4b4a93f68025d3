"""Evaluate a container on secret data, and sign a result that leaks a bounded number of bits.

Each command of the command line is one function here. They load on first use, to keep start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.errors import BadInput, CheckFailed, HarnessError, NotReady, Refused
from harness.version import VERSION as __version__

__all__ = ["BadInput", "CheckFailed", "HarnessError", "NotReady", "Refused", "__version__"]

_HOMES: dict[str, str] = {}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'harness' has no attribute {name!r}")
        return getattr(import_module(f"harness.{_HOMES[name]}"), name)
