"""A serial line in virtual time, with the C node at its far end. A seed fixes all that it does."""

import math
from collections import deque
from random import Random

from node_host.links.noise import Chance, Noise
from node_host.links.virtual import VirtualBoard
from node_host.protocol.channel import BITS_A_BYTE
from node_sim.scenario.link import Link


class SimulatedLine:
    url = "sim"

    def __init__(self, settings: Link, seed: str) -> None:
        random = Random(seed)
        self.baud = settings.baud
        self.board = VirtualBoard(settings.buffer)
        self._settings = settings
        self._byte_seconds = BITS_A_BYTE / settings.baud
        self._down, self._up = Noise(settings, random), Noise(settings, random)
        self._outages = Chance(settings.outage_rate, random)
        self._resets = Chance(settings.reset_rate, random)
        self._eventful = bool(settings.outage_rate or settings.reset_rate or settings.reset_at)
        self._frames = 0
        self._now = 0.0
        self._wire_free_at = 0.0
        self._deaf_until = settings.boot_seconds
        self._node_free_at = 0.0  # until then it computes or sends, and arrivals wait in its buffer
        self._waiting: deque[tuple[float, int]] = deque()  # when each chunk is read, and its size
        self._replies: deque[tuple[float, bytes]] = deque()

    def now(self) -> float:
        return self._now

    def wait_until(self, time: float) -> None:
        self._now = max(self._now, time)

    def write(self, data: bytes) -> None:
        settings = self._settings
        start = max(self._now, self._wire_free_at)
        self._wire_free_at = start + len(data) * self._byte_seconds
        start += settings.latency
        if self._eventful:
            self._befall(start)
        if start < self._deaf_until:
            return
        data = self._down.damage(data)
        if start < self._node_free_at:
            data = self._buffer(data, start)
        reply = self.board.exchange(data)
        if reply:
            began = max(self._wire_free_at + settings.latency, self._node_free_at)
            self._node_free_at = began + settings.compute_seconds + len(reply) * self._byte_seconds
            self._replies.append((self._node_free_at + settings.latency, self._up.damage(reply)))

    def read(self, wanted: int, deadline: float) -> bytes:
        if self._replies and self._replies[0][0] <= deadline:
            deadline, data = self._replies.popleft()
        else:
            data = b""
        self._now = max(self._now, deadline)
        return data

    def reopen(self) -> None:
        """A simulated line falls silent, but never vanishes."""

    def close(self) -> None:
        """It holds nothing to release."""

    def _befall(self, time: float) -> None:
        """Start the outage or the reset, if any, that meets this frame."""
        settings = self._settings
        self._frames += 1
        if list(self._outages.strikes(1)) and time >= self._deaf_until:
            self._deaf_until = time + settings.outage_seconds
        if list(self._resets.strikes(1)) or self._frames in settings.reset_at:
            self.board.reset()
            self._deaf_until = max(self._deaf_until, time + settings.boot_seconds)

    def _buffer(self, data: bytes, start: float) -> bytes:
        """Return `data` without the bytes that find the busy node's buffer full."""
        while self._waiting and self._waiting[0][0] <= start:
            self._waiting.popleft()
        room = max(0, self._settings.buffer - sum(size for _, size in self._waiting))
        early = min(len(data), math.floor((self._node_free_at - start) / self._byte_seconds))
        kept = min(early, room)
        self._waiting.append((self._node_free_at, kept))
        return data[:kept] + data[early:]
