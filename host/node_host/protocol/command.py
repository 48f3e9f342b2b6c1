"""What a session needs of a command, to spread it over frames and to run it again."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

Piece = tuple[bytes, int]  # the part of a request, or of its results, in one frame; and its items


class Memory(Protocol):
    """How to save and restore a node under one configuration."""

    def save(self) -> "Command": ...

    def restore(self, saved: bytes) -> "Command":
        """`saved` is the `results` of a save. The command must work on a node just reset."""


class Command(ABC):
    """A run of items, such as words or trials, that may be cut between any two of them."""

    size: int  # items; at least 1
    bits_out = 0  # of results for each item
    trial_bits = 0  # of readings and labels in each item
    memory: Memory | None = None  # set by a command that configures the node
    results: bytes | None = None  # once done: what one unlimited frame would have returned

    @property
    @abstractmethod
    def fingerprint(self) -> bytes:
        """Equal for equal commands, however they are cut."""

    @abstractmethod
    def encode(self, start: int, most: int, room: int) -> Piece | None:
        """Up to `most` items from `start` on, in `room` bytes, or None if not even one fits."""

    @abstractmethod
    def describe(self, start: int, items: int) -> str:
        """A piece in words, for the trace."""

    @abstractmethod
    def describe_results(self, results: bytes, items: int) -> str: ...

    def result_bytes(self, items: int) -> int:
        return (items * self.bits_out + 7) // 8

    def join(self, parts: Sequence[Piece]) -> bytes:
        """Put together the results of every piece."""
        if len(parts) == 1 or not self.bits_out:
            return parts[0][0]
        joined = 0
        for results, items in reversed(parts):
            bits = items * self.bits_out
            joined = joined << bits | int.from_bytes(results, "little") & (1 << bits) - 1
        return joined.to_bytes(self.result_bytes(self.size), "little")
