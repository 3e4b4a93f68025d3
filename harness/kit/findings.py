"""What one of `doctor`'s checks found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    """The result of one check. `detail` says what was seen and, unless it is fine, what to do."""

    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
