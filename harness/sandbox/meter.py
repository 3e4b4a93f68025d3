"""Progress lines for moving a large image. They come before the charge, and depend on the image alone."""

import logging

from harness.sandbox.compression import GIB

_log = logging.getLogger(__name__)


class Meter:
    """Logs a line for each GiB or, if that is more, for each tenth of the total."""

    def __init__(self, doing: str) -> None:
        self._doing, self._shown = doing, 0

    def show(self, done: int, total: int = 0) -> None:
        if done - self._shown >= max(GIB, total // 10):
            self._shown = done
            _log.warning(
                "%s: %.1f%s GiB.", self._doing, done / GIB, f" of {total / GIB:.1f}" if total else ""
            )
