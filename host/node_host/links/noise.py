"""What a bad wire does to bytes."""

import math
from collections.abc import Iterator
from random import Random

from node_sim.scenario.link import Link


class Chance:
    """An event that strikes each of a stream of places with the same probability.

    It draws the gaps between events, so the cost follows their number and not that of the places.
    """

    def __init__(self, rate: float, random: Random) -> None:
        self._log_miss = math.log1p(-rate) if rate < 1 else -math.inf
        self._random = random
        self._next = self._gap() if rate else math.inf

    def strikes(self, places: int) -> Iterator[int]:
        """Yield which of the next `places` are struck, in rising order."""
        while self._next < places:
            yield int(self._next)
            self._next += 1 + self._gap()
        self._next -= places

    def _gap(self) -> float:
        return math.log1p(-self._random.random()) / self._log_miss // 1


class Noise:
    """One direction of a line."""

    def __init__(self, settings: Link, random: Random) -> None:
        rates = (
            settings.bit_error_rate,
            settings.burst_rate,
            settings.byte_duplicate_rate,
            settings.byte_loss_rate,
        )
        self._clean = not any(rates)
        self._flips, self._bursts, self._duplicates, self._losses = (
            Chance(rate, random) for rate in rates
        )
        self._burst_bytes = settings.burst_bytes
        self._random = random

    def damage(self, data: bytes) -> bytes:
        if self._clean:
            return data
        out = bytearray(data)
        for bit in self._flips.strikes(8 * len(out)):
            out[bit // 8] ^= 1 << bit % 8
        for start in self._bursts.strikes(len(out)):
            length = min(self._burst_bytes, len(out) - start)
            out[start : start + length] = self._random.randbytes(length)
        for place in reversed(list(self._duplicates.strikes(len(out)))):
            out.insert(place, out[place])
        for place in reversed(list(self._losses.strikes(len(out)))):
            del out[place]
        return bytes(out)
