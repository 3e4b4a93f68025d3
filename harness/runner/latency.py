"""How long each reply took: from when the verifier could begin on its request, to the reply. No I/O.

With several requests in flight, only the verifier knows when it began on each. The replies' order and
spacing show most of it.
"""

from collections.abc import Sequence

BURST_S = 0.005
BURST_SHARE = 0.05
"""A reply belongs to the last one's batch if the gap is under BURST_S, and under this share of the batch's time."""


class Latency:
    def __init__(self, *, sequential: bool) -> None:
        self._sequential, self._concurrent = sequential, False
        self._sent: dict[int, float] = {}
        self._last_reply = self._batch_began = self._batch_s = 0.0

    def sent(self, requests: Sequence[int], now: float) -> None:
        if not self._sent:
            self._last_reply, self._batch_s = now, 0.0
        self._sent |= dict.fromkeys(requests, now)

    def of(self, replies: Sequence[int], now: float) -> list[float]:
        """The seconds for each of these replies, which arrived together."""
        sent = [self._sent.pop(request) for request in replies]
        gap, self._last_reply = now - self._last_reply, now
        if self._sequential:
            return [gap / len(replies)] * len(replies)
        # A reply that overtakes another shows a verifier that begins on each request as it comes.
        self._concurrent |= next(iter(self._sent), max(replies)) < max(replies)
        if self._concurrent:
            return [now - each for each in sent]
        if gap >= min(BURST_S, BURST_SHARE * self._batch_s):
            self._batch_began, self._batch_s = now - gap, gap
        return [now - max(each, self._batch_began) for each in sent]
