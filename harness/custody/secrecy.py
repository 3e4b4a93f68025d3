"""Keeping plaintext inside this process."""

import resource
import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from harness.errors import HarnessError, NotReady

_PR_SET_DUMPABLE = 4
P = ParamSpec("P")
R = TypeVar("R")


def forbid_dumps() -> None:
    """For the rest of this process: no core dump, and no debugger attached by an unprivileged user."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    if sys.platform == "linux":
        import ctypes

        # A piped core_pattern ignores the limit, but not this.
        if ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *map(ctypes.c_ulong, (0, 0, 0, 0))):
            raise NotReady(
                "This process could not be made non-dumpable.", "Run it outside the present sandbox."
            )


def guarded(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that handles keys or a holdout: its errors carry no frames, causes or foreign messages."""

    @wraps(function)
    def guard(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except HarnessError as error:
            failure: BaseException = type(error)(error.cause, error.next_step)
        except Exception as error:
            failure = NotReady.unexpected(error)
        except KeyboardInterrupt:
            failure = KeyboardInterrupt()
        # Raised out here, it has no link to the frames that held the plaintext.
        del args, kwargs
        raise failure

    return guard
